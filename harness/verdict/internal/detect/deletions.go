package detect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/world"
	"github.com/settle-harness/settle/internal/words"
)

// Deletions finds stuck-deletion, and whatever else the control plane never finishes.
type Deletions struct{ Base }

// Check holds the step open for what the control plane has yet to do.
func (*Deletions) Check(v *View, _ Moment) (report Report) {
	t := &v.Thresholds
	// None can become a finding until the cluster stops moving, and to look at each in every sample
	// would make a large uninstall quadratic.
	moving := v.Now-v.Step.LastStir < min(t.Still, v.Step.Bound/2)
	if moving && v.outstandingOver(t.Crowd) {
		return Report{Holds: []Hold{{Reason: fmt.Sprintf("the control plane has work left on more than %d objects", t.Crowd)}}}
	}
	for ref, o := range v.World.Outstanding(v.Scenario.At) {
		if !beyondGarbageCollector(v, ref, o) {
			report.Holds = append(report.Holds, outstanding(v, ref, o))
		}
	}
	slices.SortFunc(report.Holds, func(a, b Hold) int {
		return cmp.Or(int(b.Rank-a.Rank), a.Finding.Object.Compare(b.Finding.Object))
	})
	return report
}

// beyondGarbageCollector reports whether an orphan is cluster-scoped and has been left alone. The garbage
// collector cannot follow such an object to a namespaced owner. [Leaks] reports it.
func beyondGarbageCollector(v *View, ref trace.Ref, o *world.Object) bool {
	onlyOrphaned := !o.Terminating && o.Pending == ""
	mayNotKnowOwner := v.Now-v.newKindAt < v.Thresholds.CollectorLag
	return onlyOrphaned && !mayNotKnowOwner && ref.Namespace == "" && v.Now-max(o.Since, v.Step.LastStir) > v.Thresholds.Still
}

func outstanding(v *View, ref trace.Ref, o *world.Object) Hold {
	h, waited := Hold{Since: o.Since, Rank: RankPending}, words.Brief(v.Now-o.Since)
	switch {
	case o.Terminating:
		finalizers := cmp.Or(o.Fields["metadata.finalizers"], "[]")
		h.Reason = ref.String() + " is terminating"
		h.Finding = NewFinding(trace.StuckDeletion, ref, "is still terminating after %s", waited)
		h.Finding.Fields = []FieldValues{{Path: "metadata.finalizers", Values: []string{finalizers}}}
		h.OnKubernetes = waitsForOthers(finalizers) || strings.HasPrefix(finalizers, `["kubernetes.io/pv`)
		if !waitsForOthers(finalizers) {
			e := finalizerError(v, ref, o)
			h.Rank, h.Finding.Cause, h.Finding.Evidence = RankStuck, e.cause(), e.evidence()
			if p := panicIn(v, e); p != nil {
				h.Finding = panicFinding(v, p, nil)
			}
		}
	case o.Pending != "":
		h.Reason = ref.String() + " " + o.Pending
		h.Finding = NewFinding(trace.NotReady, ref, "%s after %s", o.Pending, waited)
	default:
		h.Reason, h.OnKubernetes = ref.String()+" waits for the garbage collector", true
		h.Finding = NewFinding(trace.Leak, ref, "has lost its owners and was not collected")
	}
	h.Finding.IfKnown = Excuse{Degrades: true}
	return h
}

// finalizerError returns the error that keeps an object's finalizer from finishing, or nil.
func finalizerError(v *View, ref trace.Ref, o *world.Object) *loggedError {
	// The error may have been logged just before the status that reports it was seen.
	current := func(e *loggedError) bool { return e.last >= min(v.Step.At, o.Since) && !e.lostRace() }
	return v.Logs.best(
		func(e *loggedError) bool { return current(e) && e.about(ref) && e.Returned() },
		func(e *loggedError) bool { return current(e) && e.about(ref) },
		func(e *loggedError) bool { return current(e) && e.mentions(ref.Name) },
		func(e *loggedError) bool { return current(e) && e.anonymous() && e.count >= v.Thresholds.Recurring },
	)
}

// waitsForOthers reports whether a terminating object only waits for its dependents or contents.
func waitsForOthers(finalizers string) bool {
	return slices.Contains([]string{`[]`, `["foregroundDeletion"]`, `["customresourcecleanup.apiextensions.k8s.io"]`}, finalizers)
}
