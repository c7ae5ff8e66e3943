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

// Controllers is the controllers of one cluster.
type Controllers []Controller

// Observe passes a version of an object to each.
func (all Controllers) Observe(resource catalog.Resource, object string, deleted bool) {
	for _, c := range all {
		c.Observe(resource, object, deleted)
	}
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
