package verdict

import (
	"maps"
	"slices"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/detect"
	"github.com/settle-harness/settle/harness/verdict/internal/world"
	"github.com/settle-harness/settle/internal/lists"
)

// footprints collects what the operator does in each action of a scenario.
type footprints struct {
	open      trace.Footprint
	created   []trace.Ref
	informers []trace.Access
}

// observe returns the footprint of an action that has just come to rest, or nil.
func (f *footprints) observe(v *detect.View, e *detect.Event) *trace.Footprint {
	switch a, r := e.Access, e.Request; {
	case e.Step != nil:
		f.open, f.created = trace.Footprint{Step: e.Step.Text}, nil
	case a != nil && (a.Cached || a.Operation == trace.WatchObjects):
		f.informers = lists.Unique(append(f.informers, *a))
	case a != nil:
		f.open.Accesses = append(f.open.Accesses, *a)
	case r != nil && r.Outcome == trace.Changed && !r.Object.Routine():
		f.open.Accesses = append(f.open.Accesses, trace.Access{Operation: trace.OperationOf(r.Verb, r.Subresource), Object: r.Object})
	case e.Write != nil && !e.Write.Plant:
		f.open.Switched = append(f.open.Switched, e.Write.Object)
	case e.Role == detect.Charged && e.Change.Op == trace.Created:
		f.created = append(f.created, e.Change.Object)
	case e.End != nil && e.End.Settled && v.Step.Kind == trace.Action:
		return f.close(v.World)
	}
	return nil
}

func (f *footprints) close(w *world.World) *trace.Footprint {
	done := f.open
	done.Informers = slices.Clone(f.informers)
	done.Accesses = slices.DeleteFunc(done.Accesses, func(a trace.Access) bool { return w.Object(a.Object) != nil && w.Object(a.Object).IsLock() })
	for _, ref := range slices.SortedFunc(slices.Values(lists.Unique(f.created)), trace.Ref.Compare) {
		o := w.Object(ref)
		holdsData := world.Kept(ref) && (!ref.Is("", "Namespace") || w.HoldsData(ref.Name))
		if o == nil || o.Origin != world.ByOperator || holdsData {
			continue
		}
		child := trace.Child{Object: ref}
		for _, path := range slices.Sorted(maps.Keys(o.Fields)) {
			child.Fields = append(child.Fields, trace.Field{Path: path, To: o.Fields[path]})
		}
		done.Made = append(done.Made, child)
	}
	return &done
}

// NamePattern returns a name that stands for what two runs called one object, with * where that is generated.
func NamePattern(a, b trace.Ref) (pattern string, same bool) { return world.NamePattern(a, b) }
