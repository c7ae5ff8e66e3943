// Package standin stands in for controllers that a test cluster lacks. Each stand-in looks at one
// version of an object and says what the real controller would write.
package standin

import (
	"context"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/rest"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	"github.com/settle-harness/settle/harness/cluster/catalog"
	"github.com/settle-harness/settle/harness/trace"
)

// Patch is a write that a stand-in wants made.
type Patch struct {
	Type        types.PatchType
	Body        string
	Subresource []string
}

// StandIn returns the patch that an object needs, if any.
type StandIn func(kind trace.Ref, object gjson.Result) (Patch, bool)

// Runner applies the patches of stand-ins.
type Runner struct {
	standIns []StandIn
	pending  atomic.Int32
	// ready is closed once client and ctx are set.
	ready  chan struct{}
	client dynamic.Interface
	ctx    context.Context //nolint:containedctx // Patches are sent whenever an object changes.
	slots  chan struct{}
}

// NewRunner returns a runner that holds its patches back until [Runner.Run].
func NewRunner(standIns ...StandIn) *Runner {
	return &Runner{standIns: standIns, ready: make(chan struct{}), slots: make(chan struct{}, 8)}
}

// Run lets the runner write, until ctx ends.
func (r *Runner) Run(ctx context.Context, config *rest.Config, _ *sync.WaitGroup) (err error) {
	r.ctx = ctx
	r.client, err = dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	close(r.ready)
	return nil
}

// Busy reports whether a patch has yet to be made.
func (r *Runner) Busy() bool { return r.pending.Load() > 0 }

// Observe takes every version of every object, as JSON.
func (r *Runner) Observe(resource catalog.Resource, text string, deleted bool) {
	if deleted {
		return
	}
	object := gjson.Parse(text)
	for _, standIn := range r.standIns {
		patch, needed := standIn(resource.Ref("", ""), object)
		if !needed || object.Get("metadata.deletionTimestamp").Exists() {
			continue
		}
		r.pending.Add(1)
		go r.send(resource, object.Get("metadata.namespace").Str, object.Get("metadata.name").Str, patch)
	}
}

func (r *Runner) send(resource catalog.Resource, namespace, name string, patch Patch) {
	defer r.pending.Add(-1)
	<-r.ready
	r.slots <- struct{}{}
	defer func() { <-r.slots }()
	// A patch names the version that it was made for. If that has passed, the next one gets its own.
	_ = retry.OnError(retry.DefaultBackoff, apierrors.IsInternalError, func() error {
		_, err := r.client.Resource(resource.GroupVersionResource).Namespace(namespace).Patch(r.ctx, name, patch.Type,
			[]byte(patch.Body), metav1.PatchOptions{FieldManager: trace.ControllerManager}, patch.Subresource...)
		return err
	})
}
