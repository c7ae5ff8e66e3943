package matchers

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/settle-harness/settle/harness/internal/poll"
	"github.com/settle-harness/settle/harness/observe"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/reports"
)

// ErrInconclusive is wrapped by a matcher's error if the evidence supports neither a pass nor a failure.
var ErrInconclusive = errors.New("inconclusive")

var errStopped = errors.New("the recording has been stopped")

const (
	// delivery is the longest that the watches are given to deliver what came before a wait.
	delivery = 500 * time.Millisecond
	// unbounded is a number of changes that no test reaches.
	unbounded = 1 << 24
)

// outcome is how a wait ended.
type outcome struct {
	rested bool
	// findings are those that fail, since the last reset.
	findings []verdict.Finding
	// events is the recording's count at the end.
	events uint64
}

// idle opens the step between two waits, in which changes are counted but not judged.
func (r *Recording) idle() {
	r.observer.Append(trace.Event{Step: &trace.Step{Kind: trace.Observe, Text: "the test runs", MaxChanges: unbounded}})
}

// await waits for rest or a finding. With reuse set, the rest that the last wait found still counts
// if nothing has happened since.
func (r *Recording) await(step trace.Step, reuse bool) (outcome, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	reuse = reuse && r.last.rested
	pause := observe.Lull
	if reuse && r.options.Metrics == nil {
		pause = min(delivery, r.options.bounds().QuietFor)
	}
	if err := r.drain(pause); err != nil {
		return outcome{}, err
	}
	before := r.observer.State()
	unchanged := reuse && r.events.Load() == r.last.events && before.Pending == ""
	// The judge reports a cause once, so waiting on one that is known would only run out the clock.
	hopeless := !r.last.rested && len(r.last.findings) > 0
	if !unchanged && !hopeless && before.Inconclusive == "" {
		var err error
		if r.last.rested, err = r.rest(step); err != nil {
			return outcome{}, err
		}
		r.last.events = r.events.Load()
	}
	state := r.observer.State()
	r.last.findings = slices.DeleteFunc(state.Findings, func(f verdict.Finding) bool { return !f.Fails() })
	if state.Inconclusive != "" {
		return outcome{}, inconclusive(reports.Text(state.Inconclusive), r.last.findings)
	}
	return r.last, nil
}

// drain lets the test's last writes arrive, so that they fall before the wait.
func (r *Recording) drain(pause time.Duration) error {
	for began := time.Now(); time.Since(began) < delivery; {
		before := r.events.Load()
		if err := poll.Sleep(r.running, pause); err != nil || r.events.Load() == before {
			return err
		}
	}
	return nil
}

// rest makes one step, and reports whether it came to rest.
func (r *Recording) rest(step trace.Step) (bool, error) {
	step.Kind, step.Text = trace.Action, "the wait began"
	r.observer.Append(trace.Event{Step: &step})
	// The test may have written anything, so what is new since the last wait is no leak.
	r.observer.Append(trace.Event{Write: &trace.Write{Verb: trace.VerbUpdate, Object: trace.Unnamed(), Awaited: true}})
	defer r.idle()
	rested, err := r.observer.Rest(r.running, r.options.Metrics, r.causes.take())
	r.observer.Append(trace.Event{End: &trace.End{Settled: rested}})
	r.causes.take() // What changed during the wait was the answer.
	return rested, err
}

func inconclusive(why string, findings []verdict.Finding) error {
	return fmt.Errorf("%w: %s%s", ErrInconclusive, why, diagnosis(findings))
}

// diagnosis returns each finding as a paragraph to follow a sentence.
func diagnosis(findings []verdict.Finding) (text string) {
	for _, f := range verdict.Group(findings) {
		text += "\n\n" + reports.FormatFinding(f)
	}
	return text
}

func asRecording(matcher string, actual any) (*Recording, error) {
	if r, ok := actual.(*Recording); ok && r != nil {
		return r, nil
	}
	return nil, fmt.Errorf("%s expects the *matchers.Recording that Record returned, but got %T", matcher, actual)
}
