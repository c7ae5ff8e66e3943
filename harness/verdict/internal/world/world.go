// Package world is the cluster as a trace shows it: the objects and their owners, and what makes
// two names, values or states the same although they differ from run to run. It blames nobody.
package world

import (
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/settle-harness/settle/harness/trace"
)

// Origin is who brought an object into the cluster.
type Origin int

// The origins.
const (
	// ByOthers covers the control plane, peers, and whatever was there before.
	ByOthers Origin = iota
	// BySettle covers a scenario's steps and settle's housekeeping.
	BySettle
	ByOperator
)

// Object is the latest known version of an object.
type Object struct {
	Origin Origin
	// Fields is replaced, never changed, so that snapshots can share it.
	Fields      map[trace.Path]string
	Terminating bool
	Pending     string
	// Since is when it last changed.
	Since time.Duration

	uid    string
	owners []string
	// layouts is replaced like Fields.
	layouts map[trace.Path]trace.Layout
	// shape is that of the fields with which the operator created it.
	shape Shape
	// foreignStatus means that the control plane or a peer keeps its status.
	foreignStatus bool
}

// Owned reports whether the object has an owner reference.
func (o *Object) Owned() bool { return len(o.owners) > 0 }

// World holds the objects that exist.
type World struct {
	// Shared means that others use the cluster too.
	Shared bool

	objects map[trace.Ref]*Object
	uids    map[string]trace.Ref
	// dependents maps a UID to the objects that it owns.
	dependents map[string]map[trace.Ref]bool
	// unsettled holds the objects on which the control plane has work left.
	unsettled map[trace.Ref]bool
	// written holds what the operator or settle has written to.
	written map[trace.Ref]bool
	made    int
}

// New returns an empty cluster.
func New() *World {
	return &World{
		objects: map[trace.Ref]*Object{}, uids: map[string]trace.Ref{}, dependents: map[string]map[trace.Ref]bool{},
		unsettled: map[trace.Ref]bool{}, written: map[trace.Ref]bool{},
	}
}

// Object returns an object, or nil if it does not exist.
func (w *World) Object(ref trace.Ref) *Object { return w.objects[ref] }

// Made counts the objects that the operator or settle has made.
func (w *World) Made() int { return w.made }

// Wrote notes a request to an object by the operator or by settle. That matters only on a shared cluster.
func (w *World) Wrote(ref trace.Ref) {
	if w.Shared {
		w.written[ref] = true
	}
}

// Concerns reports whether an object is the operator's business. On a cluster of settle's own,
// everything is.
func (w *World) Concerns(ref trace.Ref) bool {
	return !w.Shared || w.descends(ref, w.objects[ref], func(r trace.Ref, _ *Object) bool { return w.written[r] })
}

// Outstanding yields the objects that have changed since a time and are terminating, orphaned or
// waiting for the control plane.
func (w *World) Outstanding(since time.Duration) iter.Seq2[trace.Ref, *Object] {
	return func(yield func(trace.Ref, *Object) bool) {
		for ref := range w.unsettled {
			o := w.objects[ref]
			if o.Since < since || !w.Concerns(ref) {
				continue
			}
			if !yield(ref, o) {
				return
			}
		}
	}
}

// Apply folds a change in and returns the object. For a deletion that is its last version, or nil.
func (w *World) Apply(c *trace.Change, now time.Duration) *Object {
	o := w.objects[c.Object]
	continues := o != nil && c.Op == trace.Updated && o.uid == c.UID
	if o != nil && !continues {
		w.remove(c.Object, o)
	}
	switch {
	case c.Op == trace.Deleted:
		return o
	case !continues:
		o = w.add(c)
	case len(c.Fields) > 0:
		o.Fields = maps.Clone(o.Fields)
	}
	for _, f := range c.Fields {
		if f.To == "" {
			delete(o.Fields, f.Path)
		} else {
			o.Fields[f.Path] = f.To
		}
	}
	o.setLayouts(c.Layouts)
	byOthers := c.Actor == trace.ControlPlane || c.Actor == trace.Peer
	o.foreignStatus = o.foreignStatus || byOthers && StatusOnly(c.Fields)
	w.setOwners(c.Object, o, c.Owners)
	o.Terminating, o.Pending, o.Since = c.Terminating, c.Pending, now
	w.review(c.Object)
	return o
}

func (o *Object) setLayouts(changed []trace.Layout) {
	if len(changed) == 0 {
		return
	}
	layouts := make(map[trace.Path]trace.Layout, len(o.layouts)+len(changed))
	maps.Copy(layouts, o.layouts)
	for _, layout := range changed {
		layouts[layout.Path] = layout
	}
	o.layouts = layouts
}

func originOf(c *trace.Change) Origin {
	switch {
	case c.Op != trace.Created || c.Actor == trace.ControlPlane || c.Actor == trace.Peer:
		return ByOthers
	case c.Object.InEveryNamespace():
		return ByOthers // Whoever else creates it has only won a race with Kubernetes.
	case c.Actor == trace.User || c.Actor == trace.Settle:
		return BySettle
	default:
		return ByOperator
	}
}

func (w *World) add(c *trace.Change) *Object {
	o := &Object{uid: c.UID, Origin: originOf(c), Fields: make(map[trace.Path]string, len(c.Fields))}
	w.objects[c.Object], w.uids[c.UID] = o, c.Object
	if o.Origin != ByOthers {
		w.made++
	}
	if o.Origin == ByOperator {
		o.shape = shapeOf(c.Fields)
	}
	w.reviewDependents(c.UID)
	return o
}

func (w *World) remove(ref trace.Ref, o *Object) {
	w.forgetOwners(ref, o)
	delete(w.objects, ref)
	delete(w.uids, o.uid)
	delete(w.unsettled, ref)
	if o.Origin != ByOthers {
		w.made--
	}
	w.reviewDependents(o.uid)
}

func (w *World) forgetOwners(ref trace.Ref, o *Object) {
	for _, uid := range o.owners {
		delete(w.dependents[uid], ref)
		if len(w.dependents[uid]) == 0 {
			delete(w.dependents, uid)
		}
	}
}

func (w *World) setOwners(ref trace.Ref, o *Object, owners []string) {
	w.forgetOwners(ref, o)
	o.owners = owners
	for _, uid := range owners {
		if w.dependents[uid] == nil {
			w.dependents[uid] = map[trace.Ref]bool{}
		}
		w.dependents[uid][ref] = true
	}
}

func (w *World) reviewDependents(uid string) {
	for dependent := range w.dependents[uid] {
		w.review(dependent)
	}
}

func (w *World) review(ref trace.Ref) {
	if o := w.objects[ref]; o.Terminating || o.Pending != "" || w.orphaned(o) {
		w.unsettled[ref] = true
	} else {
		delete(w.unsettled, ref)
	}
}

// orphaned reports whether the object has owners and all of them are gone.
func (w *World) orphaned(o *Object) bool {
	for _, uid := range o.owners {
		if _, ok := w.uids[uid]; ok {
			return false
		}
	}
	return len(o.owners) > 0
}

// TerminatingOwner returns the first owner of an object that is terminating, if it has no live one.
func (w *World) TerminatingOwner(o *Object) (first trace.Ref, found bool) {
	for _, uid := range slices.Backward(o.owners) {
		ref, exists := w.uids[uid]
		switch {
		case !exists:
		case w.objects[ref].Terminating:
			first, found = ref, true
		default:
			return trace.Ref{}, false
		}
	}
	return first, found
}

// descends reports whether an object is a root or is owned by one, however indirectly. An object
// that is gone is nil.
func (w *World) descends(ref trace.Ref, o *Object, root func(trace.Ref, *Object) bool) bool {
	const maxDepth = 16 // Owner references can form cycles.
	for range maxDepth {
		if root(ref, o) {
			return true
		}
		if o == nil || len(o.owners) == 0 {
			break
		}
		ref = w.uids[o.owners[0]]
		o = w.objects[ref]
	}
	return false
}

// SortedRefs returns a map's keys in order, so that findings do not depend on map order.
func SortedRefs[V any](m map[trace.Ref]V) []trace.Ref {
	return slices.SortedFunc(maps.Keys(m), trace.Ref.Compare)
}

// KindOf returns the reference without its name.
func KindOf(ref trace.Ref) trace.Ref {
	ref.Name = ""
	return ref
}

// Kept reports whether objects of that kind hold users' data, and so rightly outlive a component.
func Kept(ref trace.Ref) bool {
	return ref.IsCRD() || ref.Is("", "Namespace") || ref.Is("", "PersistentVolumeClaim") || ref.Is("", "PersistentVolume")
}

// HoldsData reports whether a namespace has something in it that the operator cannot make again.
func (w *World) HoldsData(namespace string) bool {
	_, found := w.first(func(ref trace.Ref, o *Object) bool {
		return ref.Namespace == namespace && (o.Origin == BySettle || Kept(ref))
	})
	return found
}
