// Package manager does the job of kube-controller-manager for workloads, Services, accounts and volumes,
// with Kubernetes' own controllers and a simulated node.
package manager

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/settle-harness/settle/harness/cluster/catalog"
	"github.com/settle-harness/settle/harness/cluster/envtest/internal/node"
	"github.com/settle-harness/settle/harness/cluster/envtest/internal/queues"
	"github.com/settle-harness/settle/harness/cluster/pods"
)

// Manager runs the controllers.
type Manager struct {
	kinds      *catalog.Catalog
	signingKey []byte
	feeds      feeds
	queues     queues.Set
	node       node.Node
	quotas     quotas
}

// New returns a manager that knows the kinds in the catalog, and signs tokens with the API server's key.
func New(kinds *catalog.Catalog, signingKey []byte) *Manager {
	return &Manager{kinds: kinds, signingKey: signingKey, feeds: newFeeds()}
}

// Observe takes every version of every object, as JSON.
func (m *Manager) Observe(resource catalog.Resource, object string, deleted bool) {
	if f := m.feeds[resource.GroupResource()]; f != nil {
		f.observe(object, deleted)
	}
	m.quotas.observe(resource, object, deleted)
}

// Busy reports whether a controller has work.
func (m *Manager) Busy() bool { return m.queues.Busy() }

// Pause keeps the controllers from beginning anything until the returned function is called.
func (m *Manager) Pause() (resume func()) { return m.queues.Pause() }

// KeepPods replaces the rules of the node. The manager must be running.
func (m *Manager) KeepPods(rules pods.Rules) { m.node.KeepPods(rules) }

// KeepsPodsDown reports whether there is a Pod that a rule keeps from being ready.
func (m *Manager) KeepsPodsDown() bool { return m.node.KeepsPodsDown() }

// Run starts the controllers. They are part of wg until ctx ends.
func (m *Manager) Run(ctx context.Context, config *rest.Config, wg *sync.WaitGroup) error {
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	s := &starter{Manager: m, config: config, client: thriftyClient{client}, factory: m.feeds.factory()}
	for _, add := range []func(context.Context) error{s.workloads, s.services, s.accounts, s.volumes, s.budgets, s.quota} {
		if err := errors.Join(add(ctx), s.err); err != nil {
			return fmt.Errorf("start Kubernetes' controllers: %w", err)
		}
	}
	if err := m.node.Run(ctx, wg, client, s.factory, &m.queues); err != nil {
		return fmt.Errorf("start the simulated node: %w", err)
	}
	m.feeds.start()
	for _, run := range s.runs {
		wg.Go(func() { run(ctx, workers) })
	}
	return nil
}
