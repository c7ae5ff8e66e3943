// Package cluster provides the cluster that an operator is tested on: envtest, kind, or one that
// exists already.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/settle-harness/settle/harness/cluster/kind"
	"github.com/settle-harness/settle/harness/internal/proc"
	"github.com/settle-harness/settle/harness/trace"
)

// Backend is a way to get a cluster.
type Backend string

// The backends.
const (
	// Envtest is an API server and etcd, run from settle's own binary or from KUBEBUILDER_ASSETS.
	Envtest Backend = "envtest"
	// Kind is a kind cluster on the local Docker engine.
	Kind Backend = "kind"
	// Existing is a context of the user's kubeconfig.
	Existing Backend = "existing"
)

// Options selects a cluster. The zero value is envtest.
type Options struct {
	Backend Backend
	// Context names the kubeconfig context for [Existing]. It has no default.
	Context string
	// KindName is a kind cluster to reuse, or to create under that name, and KindImage its node image.
	KindName, KindImage string
	// WebhookHost is the address at which the API server reaches this machine. By default it is
	// loopback, or the Docker gateway on kind.
	WebhookHost string
	// Keep leaves a kind cluster running.
	Keep bool
}

// Validate checks that the options fit together, and that the context exists.
func (o Options) Validate() error {
	switch {
	case o.Backend != "" && o.Backend != Envtest && o.Backend != Kind && o.Backend != Existing:
		return fmt.Errorf("unknown backend %q: choose envtest, kind or existing", o.Backend)
	case (o.Backend == Existing) != (o.Context != ""):
		return errors.New("--backend existing and --context NAME go together: settle never uses the current context")
	case o.Backend != Kind && o.KindName+o.KindImage != "":
		return errors.New("--kind-name and --kind-image need --backend kind")
	case o.Backend == Existing:
		_, err := contextConfig(o.Context)
		return err
	}
	return nil
}

func contextConfig(name string) (*rest.Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.MigrationRules = nil
	kubeconfig, err := rules.Load()
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	if kubeconfig.Contexts[name] == nil {
		return nil, fmt.Errorf("the kubeconfig has no context %q", name)
	}
	return clientcmd.NewNonInteractiveClientConfig(*kubeconfig, name, &clientcmd.ConfigOverrides{}, rules).ClientConfig()
}

// Cluster is a running cluster.
type Cluster struct {
	Backend Backend
	// Config has an administrator's rights.
	Config *rest.Config
	// Own means that settle made the cluster, so that nothing in it belongs to anybody else.
	Own bool
	// WebhookHost is the address at which the API server reaches this machine.
	WebhookHost string
	// Kubeconfig is an administrator's kubeconfig file, if settle wrote one.
	Kubeconfig string

	keep  bool
	plane *controlPlane
	nodes *kind.Cluster
}

// Start starts or connects to a cluster. What it starts is in the watchdog's care, and its logs go to logDir.
func Start(ctx context.Context, o Options, watchdog *proc.Watchdog, logDir string) (*Cluster, error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	c := &Cluster{Backend: cmp.Or(o.Backend, Envtest), WebhookHost: o.WebhookHost, keep: o.Keep}
	var err error
	switch c.Backend {
	case Envtest:
		if c.plane, err = startControlPlane(ctx, watchdog, logDir); err == nil {
			c.Config, c.Kubeconfig, c.Own = c.plane.config, c.plane.kubeconfig, true
		}
	case Kind:
		err = c.startKind(ctx, o, watchdog, logDir)
	case Existing:
		c.Config, err = contextConfig(o.Context)
	}
	if err != nil {
		return nil, err
	}
	c.WebhookHost = cmp.Or(c.WebhookHost, "127.0.0.1")
	c.Config.QPS, c.Config.UserAgent, c.Config.WarningHandler = -1, trace.Manager, rest.NoWarnings{}
	c.Config.DisableCompression = c.Backend != Existing
	return c, nil
}

func (c *Cluster) startKind(ctx context.Context, o Options, watchdog *proc.Watchdog, logDir string) (err error) {
	log, err := os.Create(filepath.Join(logDir, "kind.log"))
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	options := kind.Options{Name: cmp.Or(o.KindName, kind.NewName()), Image: o.KindImage, Dir: watchdog.Dir, Log: log}
	// A name of the user's may be that of a cluster to reuse, which is not settle's to remove.
	guard := func() error { return watchdog.OnExit(kind.RemoveCommand(options.Name)) }
	if o.KindName == "" && !o.Keep {
		if err := guard(); err != nil {
			return err
		}
	}
	if c.nodes, err = kind.Start(ctx, options); err != nil {
		return err
	}
	c.Config, c.Kubeconfig, c.Own = c.nodes.Config(), c.nodes.Kubeconfig(), c.nodes.Created()
	if c.Own && !o.Keep {
		err = guard()
	}
	if err == nil && c.WebhookHost == "" {
		c.WebhookHost, err = c.nodes.HostAddress(ctx)
	}
	if err != nil {
		return errors.Join(err, c.nodes.Delete())
	}
	return nil
}

// ProvideImages loads local images into a kind cluster's nodes and, if the cluster is settle's own,
// lets their pause image stand in for others. Other backends need or take none.
func (c *Cluster) ProvideImages(ctx context.Context, local, standIns []string) error {
	if c.nodes == nil {
		return nil
	}
	if len(local) > 0 {
		if err := c.nodes.LoadImages(ctx, local...); err != nil {
			return err
		}
	}
	if len(standIns) == 0 || !c.Own {
		return nil
	}
	return c.nodes.StandInImages(ctx, standIns...)
}

// Name returns the name of a kind cluster.
func (c *Cluster) Name() string {
	if c.nodes == nil {
		return ""
	}
	return c.nodes.Name()
}

// Err returns an error once a process of the control plane has ended.
func (c *Cluster) Err() error {
	if c.plane == nil {
		return nil
	}
	return c.plane.err()
}

// ExportLogs saves the logs of a kind cluster. Those of envtest are written as it runs.
func (c *Cluster) ExportLogs(dir string) error {
	if c.nodes == nil {
		return nil
	}
	return c.nodes.ExportLogs(dir)
}

// Stop ends what Start started.
func (c *Cluster) Stop() error {
	switch {
	case c.plane != nil:
		c.plane.stop()
	case c.nodes != nil && !c.keep:
		return c.nodes.Delete()
	}
	return nil
}
