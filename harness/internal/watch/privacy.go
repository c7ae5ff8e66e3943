package watch

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/settle-harness/settle/harness/trace"
)

// privacy tells, on a cluster that others use too, the objects that concern a run from the rest:
// those that the operator or settle has written to, and their dependents.
type privacy struct {
	mu      sync.Mutex
	claimed map[trace.Ref]bool
	// creating holds a channel for each create in flight, which is closed once its object is claimed.
	creating map[chan struct{}]schema.GroupResource
}

func newPrivacy() *privacy {
	return &privacy{claimed: map[trace.Ref]bool{}, creating: map[chan struct{}]schema.GroupResource{}}
}

// Claim announces a write to an object, before it is sent. The returned function must be called with
// the object's name once the write is answered, since a create tells it no sooner.
func (w *Watcher) Claim(resource schema.GroupResource, ref trace.Ref) (answered func(name string)) {
	p := w.privacy
	if p == nil {
		return func(string) {}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if ref.Name != "" {
		p.claimed[ref] = true
		return func(string) {}
	}
	named := make(chan struct{})
	p.creating[named] = resource
	return func(name string) {
		p.mu.Lock()
		defer p.mu.Unlock()
		ref.Name = name
		p.claimed[ref] = true
		delete(p.creating, named)
		close(named)
	}
}

// concerns reports whether an object's content may be recorded. A watch can deliver an object before
// the answer to its create arrives, so it waits for those in flight.
func (p *privacy) concerns(ctx context.Context, resource schema.GroupResource, ref trace.Ref, owners gjson.Result) bool {
	if p == nil {
		return true
	}
	p.mu.Lock()
	creating := maps.Clone(p.creating)
	p.mu.Unlock()
	for named, of := range creating {
		if of == resource {
			select {
			case <-named:
			case <-ctx.Done():
			}
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if slices.ContainsFunc(owners.Array(), func(owner gjson.Result) bool {
		return p.claimed[referenced(owner, ref.Namespace)] || p.claimed[referenced(owner, "")]
	}) {
		p.claimed[ref] = true
	}
	return p.claimed[ref]
}

// concernsNow is like concerns for an object that is only mentioned.
func (p *privacy) concernsNow(ref trace.Ref) bool {
	if p == nil {
		return true
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.claimed[ref]
}

// referenced returns the object that an owner reference or an Event names.
func referenced(reference gjson.Result, namespace string) trace.Ref {
	kind := schema.FromAPIVersionAndKind(reference.Get("apiVersion").Str, reference.Get("kind").Str)
	return trace.Ref{Group: kind.Group, Kind: kind.Kind, Namespace: namespace, Name: reference.Get("name").Str}
}

// withoutContent returns as much of an unrelated object's change as owner references need: that it
// exists. It returns nil for an update.
func withoutContent(c *trace.Change) *trace.Change {
	if c.Op == trace.Updated {
		return nil
	}
	return &trace.Change{Op: c.Op, Object: c.Object, UID: c.UID, Actor: trace.Peer}
}
