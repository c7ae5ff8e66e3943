package neighbours

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"

	"github.com/settle-harness/settle/harness/cluster/catalog"
	"github.com/settle-harness/settle/harness/trace"
)

// retryPeriod is how often a write is tried again that the cluster keeps refusing. In between it is no
// work in progress, since whatever refuses it, such as a dead webhook, may never stop.
const retryPeriod = time.Second

// Runner is the cluster.Controller that runs neighbours. It is busy from the moment that it is shown
// a change until the writes that follow from it have been answered.
type Runner struct {
	neighbours []Neighbour
	kinds      *catalog.Catalog
	client     dynamic.Interface
	wake       chan struct{}

	mu      sync.Mutex
	objects map[trace.Ref]object
	// readers maps an object to those whose rules have looked it up since it last changed.
	readers         map[trace.Ref]map[trace.Ref]bool
	queued, refused map[trace.Ref]bool
	working, paused bool
}

// NewRunner returns a runner that holds its writes back until [Runner.Run].
func NewRunner(kinds *catalog.Catalog, neighbours ...Neighbour) *Runner {
	return &Runner{
		neighbours: neighbours, kinds: kinds, wake: make(chan struct{}, 1), objects: map[trace.Ref]object{},
		readers: map[trace.Ref]map[trace.Ref]bool{}, queued: map[trace.Ref]bool{}, refused: map[trace.Ref]bool{},
	}
}

// Observe takes every version of every object, as JSON.
func (r *Runner) Observe(resource catalog.Resource, text string, deleted bool) {
	o := object{Result: gjson.Parse(text)}
	o.ref = resource.Ref(o.Get("metadata.namespace").Str, o.Get("metadata.name").Str)
	reconciled := !deleted && slices.ContainsFunc(r.neighbours, func(n Neighbour) bool {
		return slices.ContainsFunc(n.rules, func(each rule) bool { return each.applies(o) })
	})
	o.ref.Namespace, o.ref.Name = strings.Clone(o.ref.Namespace), strings.Clone(o.ref.Name)

	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.objects, o.ref)
	if reconciled || !deleted && o.ref.Is("", "Secret") {
		r.objects[o.ref] = object{Result: gjson.Parse(strings.Clone(text)), ref: o.ref} // The text may be part of a long list.
	}
	if reconciled {
		r.enqueue(o.ref)
	}
	for reader := range r.readers[o.ref] {
		r.enqueue(reader)
	}
	delete(r.readers, o.ref)
}

func (r *Runner) enqueue(ref trace.Ref) {
	r.queued[ref] = true
	r.signal()
}

func (r *Runner) signal() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// Busy reports whether a neighbour has work left.
func (r *Runner) Busy() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.working || len(r.queued) > 0 && !r.paused
}

// Pause keeps the neighbours from starting anything, so that they do not make again what a reset deletes.
func (r *Runner) Pause() (resume func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.paused = true
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.paused = false
		r.signal()
	}
}

// Run lets the neighbours write, until ctx ends.
func (r *Runner) Run(ctx context.Context, config *rest.Config, wg *sync.WaitGroup) (err error) {
	r.client, err = dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	wg.Go(func() {
		retries := time.NewTicker(retryPeriod)
		defer retries.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-retries.C:
				r.requeueRefused()
			case <-r.wake:
				r.work(ctx)
			}
		}
	})
	return nil
}

func (r *Runner) requeueRefused() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for ref := range r.refused {
		r.enqueue(ref)
	}
}

func (r *Runner) work(ctx context.Context) {
	for ref, ok := r.take(); ok; ref, ok = r.take() {
		err := r.reconcile(ctx, ref)
		r.mu.Lock()
		delete(r.refused, ref)
		if err != nil {
			r.refused[ref] = true
		}
		r.mu.Unlock()
	}
}

// take returns the next object to reconcile. The runner counts as working until there is none.
func (r *Runner) take() (next trace.Ref, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.working = len(r.queued) > 0 && !r.paused
	if !r.working {
		return next, false
	}
	for next = range r.queued {
		break
	}
	delete(r.queued, next)
	return next, true
}

// reconcile returns an error if a write is worth trying again.
func (r *Runner) reconcile(ctx context.Context, ref trace.Ref) (err error) {
	r.mu.Lock()
	o, exists := r.objects[ref]
	again := r.refused[ref]
	r.mu.Unlock()
	if !exists || o.Get("metadata.deletionTimestamp").Exists() {
		return nil
	}
	backoff := retry.DefaultBackoff
	if again {
		backoff.Steps = 1
	}
	for _, n := range r.neighbours {
		for _, each := range n.rules {
			if !each.applies(o) {
				continue
			}
			// A rule fails on an object that makes no sense, which stays so until it changes.
			w, invalid := each.next(o, r.lookupFor(ref))
			if w != nil && invalid == nil {
				err = errors.Join(err, retry.OnError(backoff, apierrors.IsInternalError, func() error { return r.send(ctx, n.manager, w) }))
			}
		}
	}
	return err
}

func (r *Runner) lookupFor(reader trace.Ref) lookup {
	return func(ref trace.Ref) object {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.readers[ref] == nil {
			r.readers[ref] = map[trace.Ref]bool{}
		}
		r.readers[ref][reader] = true
		return object{Result: r.objects[ref].Result, ref: ref}
	}
}

func (r *Runner) send(ctx context.Context, manager string, w *write) (err error) {
	resource, _ := r.kinds.Kind(w.target.Group, w.target.Kind)
	client := r.client.Resource(resource.GroupVersionResource).Namespace(w.target.Namespace)
	if !w.creates {
		_, err = client.Patch(ctx, w.target.Name, types.JSONPatchType, w.body, metav1.PatchOptions{FieldManager: manager}, w.subresource...)
	} else {
		var created unstructured.Unstructured
		if err := created.UnmarshalJSON(w.body); err != nil {
			return err
		}
		_, err = client.Create(ctx, &created, metav1.CreateOptions{FieldManager: manager})
	}
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) {
		return nil // The change that came first has yet to be observed, and will be reconciled.
	}
	return err
}
