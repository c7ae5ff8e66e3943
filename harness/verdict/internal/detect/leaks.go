package detect

import (
	"slices"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/world"
)

// Leaks finds leak: an object that the same components did without earlier in the scenario, and that no
// edit of the user's accounts for.
type Leaks struct {
	Base

	// baselines holds, by the key of a set of components, what it had when it was first reached after each edit.
	baselines map[string][]baseline
	edits     edits
	// atStart holds what the operator has ever made before any component was installed.
	atStart map[trace.Ref]bool
}

// baseline is a state that the scenario has been in.
type baseline struct {
	state world.Snapshot
	// edits counts those that had been made, and standing holds those that had a say in the state.
	edits    int
	standing []*edit
}

// Observe follows the user's edits, and what the operator makes after each.
func (l *Leaks) Observe(v *View, e *Event) Report {
	if e.Scenario != nil {
		l.baselines = map[string][]baseline{}
	}
	l.edits.observe(v, e)
	return Report{}
}

func baselineKey(v *View) string {
	return trace.Intent{Installed: v.Step.Installed, Second: v.Step.Second}.Key()
}

// valid returns the earlier states of the step's components that no lapsed edit had a say in.
func (l *Leaks) valid(v *View) []baseline {
	return slices.DeleteFunc(slices.Clone(l.baselines[baselineKey(v)]), func(b baseline) bool {
		return slices.ContainsFunc(b.standing, func(e *edit) bool { return !e.stands(v) })
	})
}

// Inspect returns the leaked objects, without their dependents.
func (l *Leaks) Inspect(v *View, state world.Snapshot) (findings []Finding) {
	if v.Step.Upgrade || state == nil {
		return nil
	}
	extra := world.Snapshot{}
	for _, before := range l.valid(v) {
		for _, e := range state.Beyond(before.state) {
			mayStay := l.atStart[world.Display(e.Name)] || e.BySettle || e.Unknown || world.Kept(e.Name)
			if !mayStay && !l.edits.accountFor(v, e.Name, before.edits) {
				extra[e.Name] = e
			}
		}
	}
	for _, ref := range world.SortedRefs(extra) {
		if extra[extra[ref].Owner] == nil {
			findings = append(findings, leak(world.Display(ref)))
		}
	}
	return findings
}

func leak(ref trace.Ref) Finding {
	f := NewFinding(trace.Leak, ref, "is still there, although what it was made for is gone")
	f.Identity = world.Hashless(ref)
	return f
}

// Conclude remembers the state for the steps to come.
func (l *Leaks) Conclude(v *View, o Outcome) Report {
	l.edits.bind(v)
	if o.State == nil {
		return Report{}
	}
	if v.Step.Upgrade {
		clear(l.baselines)
	}
	if l.atStart == nil {
		l.atStart = map[trace.Ref]bool{}
	}
	if v.Step.Kind == trace.Start && v.Step.ComponentsOnly() {
		for ref := range o.State {
			l.atStart[world.Display(ref)] = true
		}
	}
	valid, made := l.valid(v), len(l.edits.all)
	if !slices.ContainsFunc(valid, func(b baseline) bool { return b.edits == made }) {
		valid = append(valid, baseline{state: o.State, edits: made, standing: l.edits.standing(v)})
	}
	l.baselines[baselineKey(v)] = valid
	return Report{}
}
