package detect

import (
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/world"
)

// Leaks finds leak: an object that the same components did without earlier in the scenario.
type Leaks struct {
	Base

	// states holds, by the key of a set of components, the objects that it had when it was first reached.
	states map[string]world.Snapshot
	// edited means that a step wrote to something that the operator or the setup made.
	edited bool
	// atStart holds what the operator has ever made before any component was installed.
	atStart map[trace.Ref]bool
}

// Observe notes the writes after which a leak cannot be told.
func (l *Leaks) Observe(v *View, e *Event) Report {
	switch {
	case e.Scenario != nil:
		l.states, l.edited = map[string]world.Snapshot{}, false
	case e.Write != nil && e.Write.Verb != trace.VerbSwitch:
		l.edited = l.edited || !v.Scenario.IsUsers(e.Write.Object)
	}
	return Report{}
}

// Inspect returns the leaked objects, without their dependents.
func (l *Leaks) Inspect(v *View, state world.Snapshot) (findings []Finding) {
	before := l.states[v.Step.Components().Key()]
	if before == nil || l.edited || v.Step.Upgrade || hasAppliedObject(v) {
		return nil
	}
	extra := world.Snapshot{}
	for _, e := range state.Beyond(before) {
		if !l.atStart[world.Display(e.Name)] && !e.BySettle && !e.Unknown && !world.Kept(e.Name) {
			extra[e.Name] = e
		}
	}
	for _, ref := range world.SortedRefs(extra) {
		if extra[extra[ref].Owner] == nil {
			findings = append(findings, leak(world.Display(ref)))
		}
	}
	return findings
}

// hasAppliedObject reports whether an object of a step's own exists. What the operator made for it
// cannot be told from a leak.
func hasAppliedObject(v *View) bool {
	for ref, o := range v.Scenario.users {
		if !o.planted && v.World.Object(ref) != nil {
			return true
		}
	}
	return false
}

func leak(ref trace.Ref) Finding {
	return NewFinding(trace.Leak, ref, "is still there, although what it was made for is gone")
}

// Conclude remembers the state for the steps to come.
func (l *Leaks) Conclude(v *View, o Outcome) Report {
	if o.State == nil {
		return Report{}
	}
	if v.Step.Upgrade {
		clear(l.states)
	}
	if l.atStart == nil {
		l.atStart = map[trace.Ref]bool{}
	}
	if v.Step.Kind == trace.Start && v.Step.ComponentsOnly() {
		for ref := range o.State {
			l.atStart[world.Display(ref)] = true
		}
	}
	if key := v.Step.Components().Key(); l.states[key] == nil {
		l.states[key] = o.State
	}
	return Report{}
}
