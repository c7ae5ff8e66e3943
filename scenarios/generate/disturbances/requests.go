package disturbances

import (
	"net/http"
	"slices"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/internal/lists"
)

const (
	// killsInARow is how often one case kills the operator. It starts from what is stored each time, so a row of
	// kills does what each would do alone.
	killsInARow = 24
	// errorsInARow keeps the backoff short, which doubles with each error.
	errorsInARow = 4
	// writesAlike is how many writes with one verb and kind are disturbed by default.
	writesAlike = 6
)

// crashes kills after each write. To be killed before one leaves the cluster as being killed after the last does,
// so only the first is tried by default.
func crashes(l Lesson) []Case {
	after, before := l.writes(trace.KillAfter), l.writes(trace.KillBefore)
	if l.Again || len(after) == 0 {
		return nil
	}
	kept, alike := prune(after, writesAlike)
	return slices.Concat(
		l.during("Crashes", slices.Concat(before[:1], kept)).chunks(killsInARow),
		spare(l.during("Crashes", alike).chunks(killsInARow)),
		spare(l.during("Crashes before writes", before[1:]).chunks(killsInARow)))
}

// failures fails each write in each way, and each live read. The retry after one error would cover up for an
// earlier one that was dropped, so the last write also fails alone, and in an exhaustive exploration each does.
func failures(l Lesson) (cases []Case) {
	failed := l.writes(trace.FailRequest)
	if l.Again || len(failed) == 0 {
		return nil
	}
	for i := range failed {
		failed[i].Code = http.StatusInternalServerError
	}
	updates := func(d trace.Disturbance) bool {
		return d.Operation == trace.UpdateObject || d.Operation == trace.UpdateStatus
	}
	conflicts := slices.DeleteFunc(l.writes(trace.Conflict), func(d trace.Disturbance) bool { return !updates(d) })
	var groups [][]Case
	var singles []Case
	for _, way := range []Case{
		l.during("Errors", failed), l.during("Lost answers", l.writes(trace.LoseAnswer)), l.during("Conflicts", conflicts), l.during("Failed reads", l.failedReads()),
	} {
		singles = append(singles, spare(way.chunks(1))...)
		way.Disturbances, _ = prune(way.Disturbances, writesAlike/2)
		groups = append(groups, way.chunks(errorsInARow))
	}
	if len(failed) > 1 {
		cases = append(cases, l.during("An error at the end", failed[len(failed)-1:]))
	}
	return slices.Concat(cases, inTurns(groups), singles)
}

// failedReads fails the first live read of each object.
func (l Lesson) failedReads() (all []trace.Disturbance) {
	for _, access := range lists.Unique(l.Accesses) {
		d := trace.Disturbance{Kind: trace.FailRequest, Operation: access.Operation, Object: access.Object, Occurrence: 1, Code: http.StatusInternalServerError}
		if access.Operation == trace.ListObjects {
			d.Object = allOf(access.Object)
		}
		if access.Operation == trace.ReadObject || access.Operation == trace.ListObjects {
			all = append(all, d)
		}
	}
	return lists.Unique(all)
}

func allOf(ref trace.Ref) trace.Ref { return trace.Ref{Kind: trace.Plural(ref.Kind)} }
