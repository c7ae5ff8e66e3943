package reports

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

// Rise is a count that is clearly above the baseline's.
type Rise struct {
	// What is "content changes" or "CRD changes".
	What string `json:"what"`
	// Scenario and Step are empty where only the sum over all compared steps rose clearly.
	Scenario string `json:"scenario,omitzero"`
	Step     string `json:"step,omitzero"`
	Before   int    `json:"before"`
	After    int    `json:"after"`
}

// String describes the rise in one line.
func (r Rise) String() string {
	where := "over all compared steps"
	if r.Step != "" {
		where = fmt.Sprintf(`at "%s" in "%s"`, r.Step, r.Scenario)
	}
	return fmt.Sprintf("%s rose from %d to %d %s", r.What, r.Before, r.After, where)
}

// margin is how far a count may exceed the baseline's: by a share of it, and then some.
type margin struct{ percent, plus int }

func (m margin) exceeded(before, after int) bool {
	return after > before+before*m.percent/100+m.plus
}

// How many passes an operator takes, and so how many statuses it stores on the way, depends on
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
func rises(baseline, current *Report) ([]Rise, int) {
	before, after := comparableSteps(baseline), comparableSteps(current)
	maps.DeleteFunc(after, func(route string, _ []sample) bool { return before[route] == nil })
	var found []Rise
	for _, m := range measures {
		order := func(a, b sample) int { return m.of(a.Step) - m.of(b.Step) }
		var steep []Rise
		sum := Rise{What: m.what}
		for _, route := range slices.Sorted(maps.Keys(after)) {
			calmest := slices.MinFunc(after[route], order)
			was, is := m.of(slices.MaxFunc(before[route], order).Step), m.of(calmest.Step)
			sum.Before += was
			sum.After += is
			if m.step.exceeded(was, is) {
				steep = append(steep, Rise{What: m.what, Scenario: calmest.scenario, Step: calmest.Text, Before: was, After: is})
			}
		}
		if len(steep) == 0 && m.sum.exceeded(sum.Before, sum.After) {
			steep = []Rise{sum}
		}
		found = append(found, steep...)
	}
	return found, len(after)
}

// comparableSteps groups the steps whose counts do not depend on timing by the route that led to
// them: a first install does more than a second.
func comparableSteps(r *Report) map[string][]sample {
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
			if step.Transition != "" && step.Status == verdict.Pass && !s.disturbed(i) {
				steps[route.String()] = append(steps[route.String()], sample{step, s.Name})
			}
		}
	}
	return steps
}

// disturbed reports whether a finding arose in step i, or is a loop that began no later.
func (s *Scenario) disturbed(i int) bool {
	return slices.ContainsFunc(s.Findings, func(f verdict.Finding) bool {
		begun := i+1 == len(s.Steps) || f.At < s.Steps[i+1].At
		return s.aroseIn(f, s.Steps[i]) || begun && f.Class.Info().Lasting
	})
}

// aroseIn reports whether a finding is charged to this step, and not to another with the same text.
func (s *Scenario) aroseIn(f verdict.Finding, step verdict.Step) bool {
	later := func(other verdict.Step) bool {
		return other.Text == step.Text && other.At > step.At && other.At <= f.At
	}
	return f.Step == step.Text && f.At >= step.At && !slices.ContainsFunc(s.Steps, later)
}
