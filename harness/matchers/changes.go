package matchers

import (
	"fmt"

	"github.com/onsi/gomega/types"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/internal/words"
)

// HaveChangedAtMost waits for rest, and succeeds if an object's content has changed at most so often
// since the [Recording] began or was reset. Its creation counts. Writes by the control plane, or
// through [AsTest], do not.
//
// The kind is "Kind", "Kind.group" or "CRD", and the name is "name" or "namespace/name". An object
// that neither exists nor has changed is an error, so that a typo cannot pass.
//
//	Expect(recording).To(HaveChangedAtMost(2, "Deployment", "default/web"))
func HaveChangedAtMost(times int, kind, name string) types.GomegaMatcher {
	return &changesMatcher{most: times, kind: kind, name: name}
}

type changesMatcher struct {
	most       int
	kind, name string

	object   trace.Ref
	changes  int
	findings []verdict.Finding
}

func (m *changesMatcher) Match(actual any) (bool, error) {
	r, err := asRecording("HaveChangedAtMost", actual)
	if err != nil {
		return false, err
	}
	end, err := r.await(trace.Step{}, true)
	if err != nil {
		return false, err
	}
	object, err := r.observer.Object(m.kind, m.name)
	if err != nil {
		return false, err
	}
	m.object, m.changes, m.findings = object.Ref, object.Changes, end.findings
	switch {
	case m.changes == 0 && !object.Exists:
		return false, fmt.Errorf("%s is not in the recording, so its changes cannot be counted", m.object)
	case m.changes <= m.most && !end.rested:
		return false, inconclusive("the cluster did not come to rest, so "+m.object.String()+" may change again", end.findings)
	}
	return m.changes <= m.most, nil
}

func (m *changesMatcher) FailureMessage(any) string {
	breach := verdict.Finding{
		Class: trace.OverBudget, Object: m.object, Summary: fmt.Sprintf("changed %s; the test allows %d", words.Count(m.changes, "time"), m.most),
		Fix: "make fewer, fuller writes; the test's own count too, unless its client's config comes from AsTest",
	}
	return fmt.Sprintf("Expected %s to have changed at most %s", m.object, words.Count(m.most, "time")) +
		diagnosis(append([]verdict.Finding{breach}, m.findings...))
}

func (m *changesMatcher) NegatedFailureMessage(any) string {
	return fmt.Sprintf("Expected %s to have changed more than %s, but it changed %s", m.object, words.Count(m.most, "time"), words.Count(m.changes, "time"))
}
