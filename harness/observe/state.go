package observe

import (
	"time"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

// State is the verdict so far on the open scenario, as of its latest sample.
type State struct {
	// At is the time in the trace.
	At       time.Duration
	Findings []verdict.Finding
	// Doubt says why the scenario cannot pass, or is empty.
	Doubt string
	// Activity is what has changed in the open step, the busiest first.
	Activity []verdict.Activity
	// Gaps and Unchecked say what may have been missed since the start, in order of appearance.
	Gaps      []trace.Gap
	Unchecked []string
}

// State returns a copy of what is known now.
func (o *Observer) State() (state State) {
	o.tape.Pause(func() {
		state = State{At: o.now, Activity: o.judge.Activity(), Unchecked: o.secrets.ScrubAll(o.judge.Unchecked())}
		for _, gap := range o.gaps {
			state.Gaps = append(state.Gaps, trace.Gap{Resource: gap.Resource, Reason: o.secrets.Scrub(gap.Reason)})
		}
		if current := o.judge.Current(); current != nil {
			clean := current.Scrubbed(o.secrets)
			state.Findings, state.Doubt = clean.Findings, clean.Doubt
		}
	})
	return state
}

// Sample has the judge look at the open step with the given evidence.
func (o *Observer) Sample(sample trace.Sample) (progress verdict.Progress) {
	o.Append(trace.Event{Sample: &sample})
	o.tape.Pause(func() { progress = o.judge.Progress() })
	return progress
}

// Changes returns how often an object has changed in the open scenario.
func (o *Observer) Changes(object trace.Ref) (changes int) {
	o.tape.Pause(func() {
		if o.judge.Current() != nil {
			changes = o.judge.Changes(object)
		}
	})
	return changes
}
