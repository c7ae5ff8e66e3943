package reports

import (
	"cmp"
	"slices"

	"github.com/settle-harness/settle/harness/verdict"
)

// Scenario is the verdict on a scenario and the trace that holds it.
type Scenario struct {
	verdict.Scenario

	Trace string `json:"trace,omitzero"`
}

// Transitions returns those that the scenario checked.
func (s *Scenario) Transitions() []string {
	return s.transitions(func(step verdict.Step) bool { return step.Unchecked == "" })
}

// MaskedTransitions returns those that the scenario made behind a known finding, and could not check.
func (s *Scenario) MaskedTransitions() []string {
	return s.transitions(func(step verdict.Step) bool { return step.Unchecked != "" })
}

func (s *Scenario) transitions(include func(verdict.Step) bool) (transitions []string) {
	for _, step := range s.Steps {
		if step.Transition != "" && include(step) {
			transitions = append(transitions, step.Transition)
		}
	}
	return transitions
}

func (s *Scenario) reason() string {
	return cmp.Or(s.Doubt, s.Aborted, "it did not reach a verdict")
}

// WhyInconclusive returns the name of a scenario that has no verdict, and the reason.
func (s *Scenario) WhyInconclusive() string { return s.Name + ": " + s.reason() }

// Disturbed reports whether a finding arose in step i, or is a loop that began no later. Warnings disturb nothing.
func (s *Scenario) Disturbed(i int) bool {
	return slices.ContainsFunc(s.Findings, func(f verdict.Finding) bool {
		begun := i+1 == len(s.Steps) || f.At < s.Steps[i+1].At
		return !f.Warning && (s.aroseIn(f, s.Steps[i]) || begun && f.Class.Info().Lasting)
	})
}

// aroseIn reports whether a finding is charged to this step, and not to another with the same text.
func (s *Scenario) aroseIn(f verdict.Finding, step verdict.Step) bool {
	later := func(other verdict.Step) bool {
		return other.Text == step.Text && other.At > step.At && other.At <= f.At
	}
	return f.Step == step.Text && f.At >= step.At && !slices.ContainsFunc(s.Steps, later)
}

// Worse returns the graver of two statuses.
func Worse(a, b verdict.Status) verdict.Status {
	order := []verdict.Status{verdict.Pass, verdict.Inconclusive, verdict.Fail}
	if slices.Index(order, b) > slices.Index(order, a) {
		return b
	}
	return a
}
