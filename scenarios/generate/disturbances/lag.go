package disturbances

import (
	"fmt"
	"slices"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/internal/lists"
	"github.com/settle-harness/settle/scenarios"
)

// lag holds back the watches on the kinds that the step's own write, or the operator's writes, are about.
func lag(l Lesson) []Case {
	watched := trace.Access{Operation: trace.WatchObjects}
	cached := trace.Access{Operation: trace.ListObjects, Cached: true}
	var written []trace.Ref
	deletes := false
	for _, d := range l.writes("") {
		written, deletes = append(written, d.Object), deletes || d.Operation == trace.DeleteObject
	}
	if l.Again {
		// The uninstall and the install follow each other unseen, or the operator goes back to between them.
		last := len(l.Before) - 1
		hurried := l.Before[last]
		hurried.NoWait = true
		missed := Case{
			Name: fmt.Sprintf("Missed states around %q", hurried.Text()), Before: l.Before[:last], After: scenarios.Route{hurried, l.Action},
			Disturbances: l.onKinds(trace.MissStates, watched, l.Switched),
		}
		stale := l.after("A terminating resource in the first list", l.onKinds(trace.StaleTerminating, cached, l.Switched))
		return append(stale.chunks(1), missed)
	}
	all := l.during("Lag", l.onKinds(trace.HoldWatch, watched, written))
	// While the step's own write is held back the operator does nothing, so its kind cannot lag with the others.
	own := l.onKinds(trace.HoldWatch, watched, l.Switched)
	all.Disturbances = slices.DeleteFunc(all.Disturbances, func(d trace.Disturbance) bool { return slices.Contains(own, d) })
	stale := l.after("A stale first list", l.onKinds(trace.StaleList, cached, l.Switched))
	stale.Spare = !deletes || l.Action.Action == scenarios.Switch
	missed := l.during("Missed states", l.onKinds(trace.MissStates, watched, slices.Concat(l.Switched, written)))
	return slices.Concat([]Case{all}, stale.chunks(1), spare(all.chunks(1)), spare(missed.chunks(1)))
}

// onKinds returns a disturbance for each kind of the objects that an informer reads in the given way.
func (l Lesson) onKinds(kind trace.DisturbanceKind, way trace.Access, objects []trace.Ref) (all []trace.Disturbance) {
	for _, object := range objects {
		informed := slices.ContainsFunc(l.Informers, func(a trace.Access) bool {
			return a.Operation == way.Operation && a.Cached == way.Cached && a.Object.Kind == object.Kind
		})
		if informed {
			all = append(all, trace.Disturbance{Kind: kind, Object: allOf(object)})
		}
	}
	return lists.Unique(all)
}
