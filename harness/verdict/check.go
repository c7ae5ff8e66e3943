package verdict

import (
	"errors"
	"iter"

	"github.com/settle-harness/settle/harness/trace"
)

// Recording is the verdict on one whole trace.
type Recording struct {
	// Header holds the rules that were applied.
	Header    trace.Header
	Scenarios []Scenario
	Unchecked []string
	// Truncated means that the trace's writer did not finish, so scenarios may be missing.
	Truncated bool
}

// Check judges a stored trace. Adjust, if not nil, may change the rules in its header first.
func Check(events iter.Seq2[*trace.Event, error], states *EndStates, adjust func(*trace.Header)) (Recording, error) {
	var r Recording
	judge := NewJudge(states)
	for e, err := range events {
		if errors.Is(err, trace.ErrTruncated) {
			r.Truncated = true
			break
		}
		if err != nil {
			return r, err
		}
		if e.Header != nil {
			if adjust != nil {
				adjust(e.Header)
			}
			r.Header = *e.Header
		}
		judge.Observe(e)
	}
	judge.Finish()
	r.Scenarios, r.Unchecked = judge.Scenarios(), judge.Unchecked()
	return r, nil
}
