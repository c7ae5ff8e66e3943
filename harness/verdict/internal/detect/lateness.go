package detect

import (
	"fmt"
	"time"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/internal/words"
)

// Lateness finds over-budget in a step that came to rest too late.
type Lateness struct {
	Base

	// last is the scenario's latest step that was no probe, or nil.
	last *timing
}

type timing struct {
	step          string
	took, starved time.Duration
}

// Observe judges an expectation about the time that the last action took.
func (l *Lateness) Observe(_ *View, e *Event) Report {
	if e.Scenario != nil {
		l.last = nil
	}
	if e.Expectation == nil || e.Expectation.Within == nil || l.last == nil {
		return Report{}
	}
	return l.last.against(*e.Expectation.Within)
}

// Conclude judges a step that has come to rest by its own bound.
func (l *Lateness) Conclude(v *View, o Outcome) Report {
	if v.Step.Kind != trace.Probe {
		l.last = &timing{step: v.Step.Text, took: o.Took, starved: o.Starved}
	}
	if !o.Inspected {
		return Report{}
	}
	return timing{step: v.Step.Text, took: o.Took - o.Stalled, starved: o.Starved}.against(v.Step.Bound)
}

// against compares with a bound. Time in which the machine had no CPU to give may be nobody's fault,
// so lateness that it could explain is inconclusive.
func (t timing) against(bound time.Duration) Report {
	switch {
	case t.took-t.starved > bound:
		return found(NewFinding(trace.OverBudget, trace.Ref{Kind: "Step", Name: t.step},
			"came to rest after %s; the bound is %s", words.Brief(t.took), bound))
	case t.took > bound:
		return Report{Inconclusive: fmt.Sprintf("%q took %s of %s allowed, but for %s of that the machine was short of CPU",
			t.step, words.Brief(t.took), bound, words.Brief(t.starved))}
	}
	return Report{}
}
