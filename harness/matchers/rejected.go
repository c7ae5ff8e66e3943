package matchers

import (
	"errors"
	"slices"

	"github.com/onsi/gomega/types"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

// HaveNoRejectedWrites waits for rest, and succeeds unless the API server has refused a request of the
// operator for good since the [Recording] began or was reset. A conflict that a retry resolves is no
// rejection. It is an error if no request has gone through [Recording.Operator].
//
//	Expect(recording).To(HaveNoRejectedWrites())
func HaveNoRejectedWrites() types.GomegaMatcher { return &rejectedMatcher{} }

type rejectedMatcher struct{ rejected []verdict.Finding }

func (m *rejectedMatcher) Match(actual any) (bool, error) {
	r, err := asRecording("HaveNoRejectedWrites", actual)
	if err != nil {
		return false, err
	}
	end, err := r.await(trace.Step{}, true)
	m.rejected = slices.DeleteFunc(slices.Clone(end.findings), func(f verdict.Finding) bool { return f.Class != trace.RejectedWrite })
	switch {
	case err != nil || len(m.rejected) > 0:
		return false, err
	case r.observer.State().Requests == 0:
		return false, errors.New("no request of the operator was recorded: build its manager from recording.Operator(config)")
	case len(r.options.Scope.Kinds) > 0:
		return false, inconclusive("writes to kinds outside Options.Scope.Kinds are not recorded", nil)
	case !end.rested:
		return false, inconclusive("the cluster did not come to rest, so a write may yet be rejected", end.findings)
	}
	return true, nil
}

func (m *rejectedMatcher) FailureMessage(any) string {
	return "Expected no write to be rejected" + diagnosis(m.rejected)
}

func (m *rejectedMatcher) NegatedFailureMessage(any) string {
	return "Expected a write to be rejected, but the cluster came to rest and none was"
}
