package detect

import (
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/world"
	"github.com/settle-harness/settle/internal/lists"
	"github.com/settle-harness/settle/internal/words"
)

// Rebuilds finds the recreate-loop of an operator that makes children again while settle deletes their
// owner in the foreground.
//
// A correct operator does so too, for as long as its cache has not shown it the deletion. So a rebuild is
// a finding only if the process that made it started after the deletion began, or if it goes on and on.
type Rebuilds struct {
	Base

	// starts counts those of the operator in this step.
	starts int
	owners map[trace.Ref]*doomedOwner
	// lost holds the objects that have been deleted in this step, by [world.Alias].
	lost    map[trace.Ref]bool
	finding Rebuilding
}

// Rebuilding is what is known of children that are rebuilt in the open step.
type Rebuilding int

// The degrees of knowledge.
const (
	NotRebuilding Rebuilding = iota
	// MaybeRebuilding means that a child has been rebuilt several times, which a stale cache may explain.
	MaybeRebuilding
	// IsRebuilding means that it has been reported.
	IsRebuilding
)

// doomedOwner is an object that has begun to terminate in this step.
type doomedOwner struct {
	// starts is the number of the operator's starts before then.
	starts int
	// rebuilt counts, for each child, how often it was made again.
	rebuilt  map[trace.Ref]int
	writers  []string
	reported bool
}

// State returns what is known so far.
func (r *Rebuilds) State() Rebuilding { return r.finding }

// Observe counts the children that come back under an owner that is terminating.
func (r *Rebuilds) Observe(v *View, e *Event) Report {
	switch c := e.Change; {
	case e.Step != nil:
		*r = Rebuilds{owners: map[trace.Ref]*doomedOwner{}, lost: map[trace.Ref]bool{}}
	case v.Step == nil || !v.Step.Foreground:
	case e.Process != nil && e.Process.Exit == "":
		r.starts++
	case c == nil || e.Object == nil:
	case c.Op == trace.Deleted:
		r.lost[world.Alias(c.Object, e.Object)] = true
	case c.Terminating && r.owners[c.Object] == nil:
		r.owners[c.Object] = &doomedOwner{starts: r.starts, rebuilt: map[trace.Ref]int{}}
	case c.Op == trace.Created && e.Role == Charged:
		return r.created(v, e)
	}
	return Report{}
}

func (r *Rebuilds) created(v *View, e *Event) Report {
	child := world.Alias(e.Change.Object, e.Object)
	ref, doomed := v.World.TerminatingOwner(e.Object)
	owner := r.owners[ref]
	if !doomed || owner == nil || owner.reported || !r.lost[child] {
		return Report{}
	}
	owner.rebuilt[child]++
	if e.Change.Writer != "" {
		owner.writers = lists.Unique(append(owner.writers, e.Change.Writer))
	}
	t, times := &v.Thresholds, owner.rebuilt[child]
	if times >= t.MinReturns {
		r.finding = max(r.finding, MaybeRebuilding)
	}
	informed, endless := r.starts > owner.starts, times > t.DriftFactor*v.Step.ChangeBound
	if !informed && !endless {
		return Report{}
	}
	owner.reported, r.finding = true, IsRebuilding
	f := NewFinding(trace.RecreateLoop, ref, "has its children made again while it is deleted in the foreground")
	f.Writers = owner.writers
	children := world.SortedRefs(owner.rebuilt)
	for _, child := range children[:min(len(children), shownValues)] {
		f.Evidence = append(f.Evidence, child.String()+" was made again "+words.Count(owner.rebuilt[child], "time"))
	}
	if informed {
		f.Evidence = append(f.Evidence, "the last by a process that started after the deletion began, so no stale cache explains it")
	}
	return found(f)
}

// judgedAsRebuild reports whether a change is to a child that [Rebuilds] judges, or to the status in which
// its owner reports on it.
func judgedAsRebuild(v *View, e *Event) bool {
	if !v.Step.Foreground {
		return false
	}
	_, doomed := v.World.TerminatingOwner(e.Object)
	return doomed || e.Change.Terminating && world.StatusOnly(e.Change.Fields)
}
