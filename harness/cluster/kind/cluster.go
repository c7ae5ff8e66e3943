// Package kind starts, reuses and deletes kind clusters on Docker or Podman.
//
// It never reads or writes the user's kubeconfig, and deletes only a cluster that it created.
package kind

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	kindcluster "sigs.k8s.io/kind/pkg/cluster"
	"sigs.k8s.io/kind/pkg/cluster/nodes"
)

// validName keeps NAME-control-plane within the 63 characters of a host name.
var validName = regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]{0,47}[a-z0-9])?$`)

// Options says which cluster to start. The zero value works.
type Options struct {
	// Name is the cluster to reuse, or to create if there is none. Empty means a fresh name.
	Name string
	// Image is a node image in the local engine. Empty means [LocalImage] when it is present,
	// else kind's stock image, which is the only one that Start pulls. A reused cluster ignores it.
	Image string
	// Dir is a private folder for the kubeconfig. Empty means a temporary one, which Delete removes.
	Dir string
	// Log receives progress, and the details of a failed boot. Nil discards them.
	Log io.Writer
}

// Cluster is a running kind cluster.
type Cluster struct {
	name       string
	engine     Engine
	provider   *kindcluster.Provider
	log        *logger
	nodes      []nodes.Node
	config     *rest.Config
	kubeconfig string
	tempDir    string
	created    bool
}

// NewName returns a cluster name that no other run uses.
func NewName() string {
	return "settle-" + strings.ToLower(rand.Text()[:10])
}

// Start creates a cluster of one node, or reuses the named one, and returns when pods can run in it.
// If it fails, or ctx ends first, it leaves no container that it created.
func Start(ctx context.Context, o Options) (*Cluster, error) {
	if o.Name == "" {
		o.Name = NewName()
	}
	if !validName.MatchString(o.Name) {
		return nil, fmt.Errorf("invalid kind cluster name %q: use up to 49 lower-case letters, digits, dots and hyphens, "+
			"with a letter or digit at each end", o.Name)
	}
	engine, err := ChooseEngine(ctx)
	if err == nil {
		err = engine.check(ctx)
	}
	if err != nil {
		return nil, err
	}

	log := newLogger(o.Log)
	c := &Cluster{
		name:     o.Name,
		engine:   engine,
		log:      log,
		provider: kindcluster.NewProvider(engine.provider(), kindcluster.ProviderWithLogger(log)),
	}
	if err := c.start(ctx, o); err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		} else if c.created {
			c.logBootFailure(ctx)
		}
		return nil, errors.Join(fmt.Errorf("start kind cluster %s: %w", c.name, err), c.Delete())
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context, o Options) error {
	if err := c.placeKubeconfig(o.Dir); err != nil {
		return err
	}
	existing, err := c.provider.ListNodes(c.name)
	if err != nil {
		return explain(err)
	}
	if len(existing) == 0 {
		err = c.create(ctx, o.Image)
	} else {
		err = c.checkRunning(ctx)
	}
	if err != nil {
		return err
	}
	if err := c.connect(); err != nil {
		return err
	}
	return waitUntilReady(ctx, c.config)
}

func (c *Cluster) placeKubeconfig(dir string) (err error) {
	if dir == "" {
		c.tempDir, err = os.MkdirTemp("", "settle-kind-")
		dir = c.tempDir
	} else {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return fmt.Errorf("make a folder for the kubeconfig: %w", err)
	}
	c.kubeconfig, err = filepath.Abs(filepath.Join(dir, c.name+".kubeconfig"))
	return err
}

func (c *Cluster) checkRunning(ctx context.Context) error {
	out, err := c.engine.run(ctx, "ps", "--filter", clusterFilter+c.name, "--filter", "status=exited", "--format", "{{.Names}}")
	if err != nil {
		return err
	}
	if stopped := strings.Fields(out); len(stopped) > 0 {
		return fmt.Errorf("it exists but is stopped: run `%s start %s`, or choose another name", c.engine, strings.Join(stopped, " "))
	}
	c.log.Infof("Reusing cluster %q", c.name)
	return nil
}

func (c *Cluster) connect() error {
	kubeconfig, err := c.provider.KubeConfig(c.name, false)
	if err != nil {
		return explain(err)
	}
	if c.config, err = clientcmd.RESTConfigFromKubeConfig([]byte(kubeconfig)); err != nil {
		return fmt.Errorf("read the kubeconfig: %w", err)
	}
	c.config.QPS = -1
	if err := os.WriteFile(c.kubeconfig, []byte(kubeconfig), 0o600); err != nil {
		return fmt.Errorf("write the kubeconfig: %w", err)
	}
	if c.nodes, err = c.provider.ListInternalNodes(c.name); err != nil {
		return explain(err)
	}
	return nil
}

// Name returns the cluster's name, as kind lists it.
func (c *Cluster) Name() string { return c.name }

// Config returns a copy of the administrator's client configuration. It has no client rate limit.
func (c *Cluster) Config() *rest.Config { return rest.CopyConfig(c.config) }

// Kubeconfig returns the path of the administrator's kubeconfig.
func (c *Cluster) Kubeconfig() string { return c.kubeconfig }

// Created reports whether Start created the cluster, as opposed to reusing it.
func (c *Cluster) Created() bool { return c.created }

// HostAddress returns the IPv4 address at which the API server reaches this host: the gateway of
// the cluster's network. If the engine runs in a virtual machine or without root, this host does not have that address.
func (c *Cluster) HostAddress(ctx context.Context) (string, error) {
	node := c.nodes[0].String()
	out, err := c.engine.run(ctx, "container", "inspect", "--format", "{{range .NetworkSettings.Networks}}{{.Gateway}} {{end}}", node)
	if err != nil {
		return "", fmt.Errorf("find the host's address: %w", err)
	}
	for gateway := range strings.FieldsSeq(out) {
		if address, err := netip.ParseAddr(gateway); err == nil && address.Is4() {
			return address.String(), nil
		}
	}
	return "", fmt.Errorf("find the host's address: the network of %s has no IPv4 gateway", node)
}
