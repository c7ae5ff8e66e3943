// Package existing connects to a cluster of the user's kubeconfig.
package existing

import (
	"context"
	"fmt"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/settle-harness/settle/harness/cluster"
)

// Provider is the backend [cluster.Existing].
type Provider struct{}

// Capabilities implements [cluster.Provider].
func (Provider) Capabilities(o cluster.Options) (cluster.Capabilities, error) {
	_, err := contextConfig(o.Context)
	return cluster.Capabilities{RunsPods: true, OutlivesSettle: true}, err
}

// Start implements [cluster.Provider].
func (Provider) Start(ctx context.Context, o cluster.Options, _ cluster.Host) (*cluster.Cluster, error) {
	config, err := contextConfig(o.Context)
	if err != nil {
		return nil, err
	}
	return &cluster.Cluster{
		Driver: cluster.Untouched{}, Config: config, WebhookHost: hostAddress(ctx, config),
		Access: "what the last scenario made is still in " + o.Context,
	}, nil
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
