package cluster

import (
	"context"
	"sync"

	"github.com/go-logr/logr"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"k8s.io/klog/v2"

	"github.com/settle-harness/settle/harness/cluster/catalog"
	"github.com/settle-harness/settle/harness/cluster/internal/embedded"
	"github.com/settle-harness/settle/harness/cluster/internal/standin"
	"github.com/settle-harness/settle/harness/trace"
)

// Controllers are those that a backend lacks. On envtest they are Kubernetes' garbage collector,
// namespace deletion and role aggregation, and stand-ins for workloads and OpenShift's CA injector.
// A kind cluster of settle's own gets only the injector, and anybody else's cluster nothing.
type Controllers struct {
	real     *embedded.Controllers
	standIns *standin.Runner
	stop     context.CancelFunc
	wg       sync.WaitGroup
}

// NewControllers returns the controllers for a cluster, not yet running. The certificate is the
// one to inject.
func (c *Cluster) NewControllers(kinds *catalog.Catalog, certificate []byte) *Controllers {
	controllers := &Controllers{standIns: standin.NewRunner(), stop: func() {}}
	switch {
	case c.Backend == Envtest:
		controllers.real = embedded.NewControllers(kinds)
		controllers.standIns = standin.NewRunner(standin.Workloads, standin.CAInjector(certificate))
	case c.Own:
		controllers.standIns = standin.NewRunner(standin.CAInjector(certificate))
	}
	return controllers
}

// Observe takes every version of every object, as JSON. It does not block.
func (c *Controllers) Observe(resource catalog.Resource, object string, deleted bool) {
	if c.real != nil {
		c.real.Observe(resource, object, deleted)
	}
	if !deleted {
		c.standIns.Observe(resource, object)
	}
}

// Run starts the controllers, which write through config until [Controllers.Stop].
func (c *Controllers) Run(ctx context.Context, config *rest.Config) error {
	ctx, c.stop = context.WithCancel(klog.NewContext(context.WithoutCancel(ctx), logr.Discard()))
	config = rest.CopyConfig(config)
	config.UserAgent = trace.ControllerManager
	// The garbage collector heeds no context, and would work off its whole queue before it ends.
	config.Wrap(transport.ContextCanceller(ctx, context.Canceled))
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	c.standIns.Run(ctx, client)
	if c.real == nil {
		return nil
	}
	return c.real.Run(ctx, config, &c.wg)
}

// Busy reports whether they have work that no object's state shows.
func (c *Controllers) Busy() bool { return c.standIns.Busy() || c.real != nil && c.real.Busy() }

// Stop ends the controllers and waits for them.
func (c *Controllers) Stop() {
	c.stop()
	c.wg.Wait()
}
