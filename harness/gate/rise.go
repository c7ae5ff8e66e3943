package gate

import (
	"maps"
	"slices"
	"strings"

	"github.com/settle-harness/settle/reports"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

// margin is how far a count may exceed the baseline's: by a share of it, and then some.
type margin struct{ percent, plus int }

func (m margin) exceeded(before, after int) bool {
	return after > before+before*m.percent/100+m.plus
}

// How many reconciles an operator takes, and so how many statuses it stores on the way, depends on
// timing. Its CRD writes hardly do, and a sum is steadier than its parts.
var measures = []struct {
	what      string
	of        func(verdict.Step) int
	step, sum margin
}{
	{"content changes", func(s verdict.Step) int { return s.Changes }, margin{100, 10}, margin{50, 20}},
	{"CRD changes", func(s verdict.Step) int { return s.CRDChanges }, margin{50, 2}, margin{50, 4}},
}

// sample is one run of a step.
type sample struct {
	verdict.Step

	scenario string
}

// rises compares the calmest run of each step with the baseline's busiest. It also returns the
// number of steps that both reports have.
func rises(baseline, current *reports.Report) ([]reports.Rise, int) {
	before, after := comparableSteps(baseline), comparableSteps(current)
	maps.DeleteFunc(after, func(route string, _ []sample) bool { return before[route] == nil })
	var found []reports.Rise
	for _, m := range measures {
		order := func(a, b sample) int { return m.of(a.Step) - m.of(b.Step) }
		var steep []reports.Rise
		sum := reports.Rise{What: m.what}
		for _, route := range slices.Sorted(maps.Keys(after)) {
			calmest := slices.MinFunc(after[route], order)
			was, is := m.of(slices.MaxFunc(before[route], order).Step), m.of(calmest.Step)
			sum.Before += was
			sum.After += is
			if m.step.exceeded(was, is) {
				steep = append(steep, reports.Rise{What: m.what, Scenario: calmest.scenario, Step: calmest.Text, Before: was, After: is})
			}
		}
		if len(steep) == 0 && m.sum.exceeded(sum.Before, sum.After) {
			steep = []reports.Rise{sum}
		}
		found = append(found, steep...)
	}
	return found, len(after)
}

// comparableSteps groups the steps whose counts do not depend on timing by the route that led to
// them: a first install does more than a second.
func comparableSteps(r *reports.Report) map[string][]sample {
	steps := map[string][]sample{}
	for _, s := range r.Scenarios {
		var route strings.Builder
		for i, step := range s.Steps {
			// Probes fall to whichever scenario reaches a state first, so they are no part of a route.
			if step.Kind == trace.Probe {
				continue
			}
			route.WriteString(step.Text + "\n")
			// Only a transition is known to begin and end at rest, with no work handed on.
			if step.Transition != "" && step.Status == verdict.Pass && !s.Disturbed(i) && len(s.Disturbances) == 0 {
				steps[route.String()] = append(steps[route.String()], sample{step, s.Name})
			}
		}
	}
	return steps
}
