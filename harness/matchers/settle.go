package matchers

import (
	"errors"
	"time"

	"github.com/onsi/gomega/types"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

// Settle waits for the cluster of a [Recording] to come to rest, and succeeds if there has been no
// finding since the recording began or was reset. A loop fails as soon as it is certain.
//
//	Expect(recording).To(Settle(Within(30 * time.Second)))
func Settle(limits ...Limit) types.GomegaMatcher {
	m := &settleMatcher{}
	for _, limit := range limits {
		m.err = errors.Join(m.err, limit(&m.step))
	}
	return m
}

// Limit replaces one of the recording's bounds for one [Settle].
type Limit func(*trace.Step) error

// Within replaces [Options.SettleWithin]. The quiet window does not count towards it.
func Within(deadline time.Duration) Limit {
	return func(step *trace.Step) error {
		if step.Within = deadline; deadline <= 0 {
			return errors.New("the deadline given to Within must be above zero")
		}
		return nil
	}
}

// WithMaxChanges replaces [Options.MaxChanges].
func WithMaxChanges(changes int) Limit {
	return func(step *trace.Step) error {
		if step.MaxChanges = changes; changes <= 0 {
			return errors.New("the number given to WithMaxChanges must be above zero")
		}
		return nil
	}
}

type settleMatcher struct {
	step     trace.Step
	err      error
	findings []verdict.Finding
}

func (m *settleMatcher) Match(actual any) (bool, error) {
	r, err := asRecording("Settle", actual)
	if err = errors.Join(m.err, err); err != nil {
		return false, err
	}
	end, err := r.await(m.step, false)
	m.findings = end.findings
	return end.rested && len(end.findings) == 0, err
}

func (m *settleMatcher) FailureMessage(any) string {
	return "Expected the cluster to settle" + diagnosis(m.findings)
}

func (m *settleMatcher) NegatedFailureMessage(any) string {
	return "Expected the cluster not to settle, but it came to rest with no finding"
}
