package verdict

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/internal/words"
)

// crowd is the number of outstanding objects beyond which they are not told apart while the cluster moves.
const crowd = 100

// outstanding yields what this scenario changed and the control plane has work left on.
func (j *Judge) outstanding() iter.Seq2[trace.Ref, *object] {
	return func(yield func(trace.Ref, *object) bool) {
		for ref := range j.world.unsettled {
			if o := j.world.objects[ref]; o.since >= j.scenario.At && j.concerns(ref) && !yield(ref, o) {
				return
			}
		}
	}
}

// outstandingOver reports whether more than so many objects are outstanding.
func (j *Judge) outstandingOver(count int) bool {
	for range j.outstanding() {
		if count--; count < 0 {
			return true
		}
	}
	return false
}

// deletions holds the step open for what the control plane has yet to do.
func (j *Judge) deletions() (holds []hold) {
	// None can become a finding until the cluster stops moving, and to look at each in every sample
	// would make a large uninstall quadratic.
	if j.now-j.step.lastStir < min(time.Second, j.step.Bound/2) && j.outstandingOver(crowd) {
		return []hold{{reason: fmt.Sprintf("the control plane has work left on more than %d objects", crowd)}}
	}
	for ref, o := range j.outstanding() {
		finalizers := cmp.Or(o.fields["metadata.finalizers"], "[]")
		h := hold{since: o.since, rank: rankPending, onMasked: func() { j.step.degraded = true }}
		switch {
		case o.terminating:
			h.reason = ref.String() + " is terminating"
			h.finding = newFinding(trace.StuckDeletion, ref, "is still terminating after %s", words.Brief(j.now-o.since))
			h.finding.Fields = []FieldValues{{Path: "metadata.finalizers", Values: []string{finalizers}}}
			if !waitsForOthers(finalizers) {
				h.rank = rankStuck
			}
		case o.pending != "":
			h.reason = ref.String() + " " + o.pending
			h.finding = newFinding(trace.NotReady, ref, "%s after %s", o.pending, words.Brief(j.now-o.since))
		case ref.Namespace == "" && j.now-o.since > time.Second && j.now-j.step.lastStir > time.Second:
			continue // The collector cannot follow a cluster-scoped object to a namespaced owner; the census will tell.
		default:
			h.reason = ref.String() + " waits for the garbage collector"
			h.finding = newFinding(trace.Leak, ref, "has lost its owners and was not collected")
		}
		holds = append(holds, h)
	}
	slices.SortFunc(holds, func(a, b hold) int {
		return cmp.Or(int(b.rank-a.rank), a.finding.Object.Compare(b.finding.Object))
	})
	return holds
}

// waitsForOthers reports whether a terminating object only waits for its dependents or contents.
func waitsForOthers(finalizers string) bool {
	return slices.Contains([]string{`[]`, `["foregroundDeletion"]`, `["customresourcecleanup.apiextensions.k8s.io"]`}, finalizers)
}
