package cluster

import (
	"context"
	"slices"
	"sync"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"k8s.io/klog/v2"

	"github.com/settle-harness/settle/harness/cluster/catalog"
	"github.com/settle-harness/settle/harness/cluster/pods"
	"github.com/settle-harness/settle/harness/trace"
)

// Controller is a controller of Kubernetes, or a stand-in for one, that runs inside settle.
type Controller interface {
	// Observe takes every version of every object, as JSON. It does not block.
	Observe(resource catalog.Resource, object string, deleted bool)
	// Run starts the controller, whose goroutines are part of wg until ctx ends.
	Run(ctx context.Context, config *rest.Config, wg *sync.WaitGroup) error
	// Busy reports whether it has work that no object's state shows.
	Busy() bool
}

// Node is a [Controller] that runs workloads on a simulated node. It must be running.
type Node interface {
	// KeepPods replaces the rules for the Pods that run and those to come.
	KeepPods(pods.Rules)
	// KeepsPodsDown reports whether there is a Pod that a rule keeps from being ready.
	KeepsPodsDown() bool
	// Pause keeps it from beginning any work until the returned function is called.
	Pause() (resume func())
}

// Controllers is the controllers of one cluster.
type Controllers []Controller

// Observe passes a version of an object to each.
func (all Controllers) Observe(resource catalog.Resource, object string, deleted bool) {
	for _, c := range all {
		c.Observe(resource, object, deleted)
	}
}

// Node returns the simulated node, or nil.
func (all Controllers) Node() Node {
	for _, c := range all {
		if node, ok := c.(Node); ok {
			return node
		}
	}
	return nil
}

// Pause pauses the simulated node, if there is one.
func (all Controllers) Pause() (resume func()) {
	if node := all.Node(); node != nil {
		return node.Pause()
	}
	return func() {}
}

// Busy reports whether any is.
func (all Controllers) Busy() bool { return slices.ContainsFunc(all, Controller.Busy) }

// Run starts them, to write through config as the control plane. The returned function ends them and
// waits for them, and must be called even after an error.
func (all Controllers) Run(ctx context.Context, config *rest.Config) (stop func(), err error) {
	var wg sync.WaitGroup
	ctx, cancel := context.WithCancel(klog.NewContext(context.WithoutCancel(ctx), logr.Discard()))
	stop = func() {
		cancel()
		wg.Wait()
	}
	config = rest.CopyConfig(config)
	config.UserAgent = trace.ControllerManager
	// The garbage collector heeds no context, and would work off its whole queue before it ends.
	config.Wrap(transport.ContextCanceller(ctx, context.Canceled))
	for _, c := range all {
		if err := c.Run(ctx, config, &wg); err != nil {
			return stop, err
		}
	}
	return stop, nil
}
