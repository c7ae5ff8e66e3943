package verdict

import (
	"maps"
	"strings"
	"time"

	"github.com/settle-harness/settle/harness/trace"
)

// origin is who brought an object into the cluster.
type origin int

const (
	// byOthers covers the control plane and whatever was there before.
	byOthers origin = iota
	bySettle
	byOperator
)

// object is the latest known version of an object.
type object struct {
	uid    string
	origin origin
	// fields is replaced, never changed, so that end states can share it.
	fields      map[trace.Path]string
	owners      []string
	terminating bool
	pending     string
	// since is when it last changed.
	since time.Duration
	// foreignStatus means that the control plane keeps its status.
	foreignStatus bool
}

// world is the cluster as the trace shows it.
type world struct {
	objects map[trace.Ref]*object
	uids    map[string]trace.Ref
	// dependents maps a UID to the objects that it owns.
	dependents map[string]map[trace.Ref]bool
	// unsettled holds the objects on which the control plane has work left.
	unsettled map[trace.Ref]bool
	// written holds what the operator or settle has written to.
	written map[trace.Ref]bool
	made    int
}

func newWorld() world {
	return world{
		objects: map[trace.Ref]*object{}, uids: map[string]trace.Ref{}, dependents: map[string]map[trace.Ref]bool{},
		unsettled: map[trace.Ref]bool{}, written: map[trace.Ref]bool{},
	}
}

// apply folds a change in and returns the object, which for a deletion is its last version.
func (w *world) apply(c *trace.Change, now time.Duration) *object {
	o := w.objects[c.Object]
	if o != nil && (c.Op != trace.Updated || o.uid != c.UID) {
		w.remove(c.Object, o)
	}
	if c.Op == trace.Deleted {
		return o
	}
	if o = w.objects[c.Object]; o == nil {
		o = &object{uid: c.UID, origin: originOf(c), fields: make(map[trace.Path]string, len(c.Fields))}
		w.objects[c.Object], w.uids[c.UID] = o, c.Object
		if o.origin != byOthers {
			w.made++
		}
		for dependent := range w.dependents[c.UID] {
			w.review(dependent)
		}
	} else if len(c.Fields) > 0 {
		o.fields = maps.Clone(o.fields)
	}
	for _, f := range c.Fields {
		if f.To == "" {
			delete(o.fields, f.Path)
		} else {
			o.fields[f.Path] = f.To
		}
	}
	o.foreignStatus = o.foreignStatus || c.Actor == trace.ControlPlane && statusOnly(c.Fields)
	w.setOwners(c.Object, o, c.Owners)
	o.terminating, o.pending, o.since = c.Terminating, c.Pending, now
	w.review(c.Object)
	return o
}

func originOf(c *trace.Change) origin {
	switch {
	case c.Op != trace.Created || c.Actor == trace.ControlPlane || c.Actor == trace.Peer:
		return byOthers
	case c.Actor == trace.User || c.Actor == trace.Settle:
		return bySettle
	default:
		return byOperator
	}
}

func (w *world) remove(ref trace.Ref, o *object) {
	w.setOwners(ref, o, nil)
	delete(w.objects, ref)
	delete(w.uids, o.uid)
	delete(w.unsettled, ref)
	if o.origin != byOthers {
		w.made--
	}
	for dependent := range w.dependents[o.uid] {
		w.review(dependent)
	}
}

func (w *world) setOwners(ref trace.Ref, o *object, owners []string) {
	for _, uid := range o.owners {
		if delete(w.dependents[uid], ref); len(w.dependents[uid]) == 0 {
			delete(w.dependents, uid)
		}
	}
	o.owners = owners
	for _, uid := range owners {
		if w.dependents[uid] == nil {
			w.dependents[uid] = map[trace.Ref]bool{}
		}
		w.dependents[uid][ref] = true
	}
}

func (w *world) review(ref trace.Ref) {
	if o := w.objects[ref]; o.terminating || o.pending != "" || w.orphaned(o) {
		w.unsettled[ref] = true
	} else {
		delete(w.unsettled, ref)
	}
}

// orphaned reports whether the object has owners and all of them are gone.
func (w *world) orphaned(o *object) bool {
	for _, uid := range o.owners {
		if _, ok := w.uids[uid]; ok {
			return false
		}
	}
	return len(o.owners) > 0
}

// descends reports whether the object is one of the roots or is owned by one, however indirectly.
func (w *world) descends(ref trace.Ref, root func(trace.Ref) bool) bool {
	const maxDepth = 16 // Owner references can form cycles.
	for range maxDepth {
		o := w.objects[ref]
		if root(ref) {
			return true
		}
		if o == nil || len(o.owners) == 0 {
			break
		}
		ref = w.uids[o.owners[0]]
	}
	return false
}

func statusOnly(fields []trace.Field) bool {
	for _, f := range fields {
		if !f.Path.Under("status") {
			return false
		}
	}
	return len(fields) > 0
}

// heartbeat reports whether the change is leader election or a sign of life, not content.
func heartbeat(c *trace.Change) bool {
	if c.Object.Routine() {
		return true
	}
	return c.Op == trace.Updated && len(c.Fields) == 1 && c.Fields[0].Path == leaderAnnotation
}

const leaderAnnotation = "metadata.annotations[control-plane.alpha.kubernetes.io/leader]"

// dying reports whether the change is only a stage of the object's deletion.
func dying(c *trace.Change) bool {
	for _, f := range c.Fields {
		if !strings.HasPrefix(string(f.Path), "metadata.deletion") && !f.Path.Under("metadata.finalizers") {
			return false
		}
	}
	return c.Terminating
}

// timestamp reports whether a field's value is a date and time.
func timestamp(value string) bool {
	const layout = `"2006-01-02T15:04:05`
	return len(value) > len(layout) && value[0] == '"' && value[5] == '-' && value[8] == '-' && value[14] == ':' && value[17] == ':'
}
