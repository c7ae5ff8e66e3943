package envtest

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/settle-harness/settle/harness/cluster"
	"github.com/settle-harness/settle/harness/record"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/settle-harness/settle/harness/cluster/envtest/internal/embedded"
	"github.com/settle-harness/settle/harness/internal/proc"
)

// startTimeout is generous because a loaded CI machine is slow, not broken.
const startTimeout = 2 * time.Minute

// noEgress sends the API server's calls to Services, Pods and nodes to a socket that cannot exist. Nothing
// stands behind their addresses, so the calls fail at once, and with the same words in every run.
const (
	egressFile = "egress.yaml"
	noEgress   = `apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
- name: cluster
  connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: /dev/null/no-container-runs-on-envtest}}}
`
)

// controlPlane is etcd and an API server, started by envtest.
type controlPlane struct {
	config     *rest.Config
	kubeconfig string
	// signingKey is the key of service accounts' tokens, as PEM.
	signingKey []byte

	watchdog cluster.Watchdog
	dir      string
	servers  map[string]*server
	ports    []*proc.Port
}

type server struct {
	link string
	log  *record.Log
	pid  int
}

func startControlPlane(ctx context.Context, host cluster.Host) (_ *controlPlane, err error) {
	p := &controlPlane{watchdog: host.Watchdog, servers: map[string]*server{}}
	if p.dir, err = os.MkdirTemp(host.Dir, "plane-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			p.stop()
		}
	}()
	for _, name := range []string{embedded.Etcd, embedded.APIServer} {
		if err := p.prepare(ctx, name, host); err != nil {
			return nil, err
		}
	}
	if err := os.WriteFile(filepath.Join(p.dir, egressFile), []byte(noEgress), 0o600); err != nil {
		return nil, err
	}
	plane := p.configure()
	addFlags(plane.APIServer, host.APIServerFlags)

	// The API server has much to do before it first needs etcd, so both start at once.
	started := make(chan error, len(p.servers))
	for name, start := range map[string]func() error{embedded.Etcd: plane.Etcd.Start, embedded.APIServer: plane.APIServer.Start} {
		go func() {
			if err := start(); err != nil {
				started <- fmt.Errorf("start %s: %w; see %s", name, err, p.servers[name].log.Name())
				return
			}
			started <- nil
		}()
	}
	for range p.servers {
		select {
		case err = <-started:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
		if err != nil {
			return nil, p.blameFlags(err, host.APIServerFlags)
		}
	}
	for _, s := range p.servers {
		if s.pid, err = embedded.Pid(s.link); err != nil {
			return nil, err
		}
	}

	if p.signingKey, err = os.ReadFile(filepath.Join(p.dir, "sa-signer.key")); err != nil {
		return nil, err
	}
	admin, err := plane.AddUser(envtest.User{Name: "settle", Groups: []string{"system:masters"}}, nil)
	if err != nil {
		return nil, err
	}
	kubeconfig, err := admin.KubeConfig()
	if err != nil {
		return nil, err
	}
	p.config, p.kubeconfig = admin.Config(), filepath.Join(p.dir, "kubeconfig")
	return p, os.WriteFile(p.kubeconfig, kubeconfig, 0o600)
}

// prepare makes a server's link and log, and claims its port.
func (p *controlPlane) prepare(ctx context.Context, name string, host cluster.Host) (err error) {
	external := os.Getenv("TEST_ASSET_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_")))
	if assets := os.Getenv("KUBEBUILDER_ASSETS"); external == "" && assets != "" {
		external = filepath.Join(assets, name)
	}
	if external != "" {
		if external, err = filepath.Abs(external); err == nil {
			_, err = exec.LookPath(external)
		}
		if err != nil {
			return fmt.Errorf("KUBEBUILDER_ASSETS or TEST_ASSET_* selects no usable %s; unset it to use the embedded one: %w", name, err)
		}
	}
	s := &server{}
	if s.link, err = embedded.Link(p.dir, name, external); err != nil {
		return err
	}
	s.log, err = record.OpenLog(filepath.Join(host.LogDir, name+".log"), host.Secrets)
	if err != nil {
		return err
	}
	p.servers[name] = s
	port, err := proc.FreePort(ctx)
	if err != nil {
		return err
	}
	p.ports = append(p.ports, port)
	return nil
}

func (p *controlPlane) configure() *envtest.ControlPlane {
	etcdServer, apiServer := p.servers[embedded.Etcd], p.servers[embedded.APIServer]
	etcd := &envtest.Etcd{
		Path: etcdServer.link, Out: etcdServer.log, Err: etcdServer.log, StartTimeout: startTimeout,
		DataDir: filepath.Join(p.dir, "data"), URL: &url.URL{Scheme: "http", Host: p.ports[0].Address()},
	}
	etcd.Configure().Set("heartbeat-interval", "20").Set("election-timeout", "100").Set("log-level", "warn").
		Set("quota-backend-bytes", strconv.Itoa(8<<30))

	api := &envtest.APIServer{
		Path: apiServer.link, Out: apiServer.log, Err: apiServer.log, StartTimeout: startTimeout,
		CertDir: p.dir, EtcdURL: etcd.URL,
	}
	api.Address, api.Port = "127.0.0.1", strconv.Itoa(p.ports[1].Number)
	api.Configure().Enable(embedded.QuickStart).
		// A simulated Pod needs nothing that it refers to, and so no ServiceAccount either.
		Set("disable-admission-plugins", "ServiceAccount").
		Set("enable-aggregator-routing", "true").Set("egress-selector-config-file", filepath.Join(p.dir, egressFile)).
		Set("service-cluster-ip-range", "10.0.0.0/16").
		Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none").
		// The cache of a new kind answers 429 until it has filled, which costs every client a second.
		Set("watch-cache", "false").
		Set("enable-priority-and-fairness", "false").Set("profiling", "false")
	return &envtest.ControlPlane{Etcd: etcd, APIServer: api}
}

func (p *controlPlane) err() error {
	for name, s := range p.servers {
		if errors.Is(syscall.Kill(s.pid, 0), syscall.ESRCH) {
			return fmt.Errorf("%s has ended; see %s", name, s.log.Name())
		}
	}
	return nil
}

// stop kills the servers, which hold nothing worth a graceful shutdown.
func (p *controlPlane) stop() {
	var wg sync.WaitGroup
	for _, s := range p.servers {
		if pid, err := embedded.Pid(s.link); err == nil {
			p.watchdog.Kill(pid)
			wg.Go(func() { proc.AwaitExit(pid) })
		}
	}
	wg.Wait()
	for _, s := range p.servers {
		_ = s.log.Close()
	}
	for _, port := range p.ports {
		port.Release()
	}
	_ = os.RemoveAll(p.dir) // The watchdog removes whatever is left.
}
