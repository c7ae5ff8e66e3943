// Package envtest runs etcd and an API server on this machine, with Kubernetes' controllers and a
// simulated node. It is the only backend that links Kubernetes' servers.
//
// With the build tag noembed the servers are left out, and KUBEBUILDER_ASSETS must name them.
package envtest

import (
	"context"

	"github.com/settle-harness/settle/harness/cluster"
	"github.com/settle-harness/settle/harness/cluster/catalog"
	"github.com/settle-harness/settle/harness/cluster/envtest/internal/embedded"
	"github.com/settle-harness/settle/harness/cluster/envtest/internal/manager"
)

// Version returns the release of Kubernetes that is linked in.
func Version() string { return embedded.Version() }

// Provider is the backend [cluster.Envtest].
type Provider struct{}

// Capabilities implements [cluster.Provider].
func (Provider) Capabilities(cluster.Options) (cluster.Capabilities, error) {
	return cluster.Capabilities{Multiple: true, BackdatesCRDs: true}, nil
}

// Start implements [cluster.Provider].
func (Provider) Start(ctx context.Context, _ cluster.Options, host cluster.Host) (*cluster.Cluster, error) {
	plane, err := startControlPlane(ctx, host)
	if err != nil {
		return nil, err
	}
	plane.config.DisableCompression = true
	return &cluster.Cluster{
		Driver: driver{plane: plane}, Config: plane.config, Kubeconfig: plane.kubeconfig, Own: true,
		Access: "export KUBECONFIG=" + plane.kubeconfig,
	}, nil
}

type driver struct {
	cluster.Untouched

	plane *controlPlane
}

func (d driver) Controllers(kinds *catalog.Catalog) []cluster.Controller {
	return []cluster.Controller{embedded.NewControllers(kinds), manager.New(kinds, d.plane.signingKey)}
}

func (d driver) Err() error { return d.plane.err() }

func (d driver) Stop() error {
	d.plane.stop()
	return nil
}
