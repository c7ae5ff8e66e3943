package detect

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/internal/words"
)

// Rejections finds rejected-write.
type Rejections struct{ Base }

// Check holds the step open for each refusal that a retry will not cure, and for any other that
// recurs while a controller fails.
func (*Rejections) Check(v *View, m Moment) (report Report) {
	failing := v.Operator.failing()
	for _, r := range v.standing() {
		// Without metrics, an error of the server's that keeps coming is all there is to see of a backoff.
		unseenBackoff := !v.Operator.metered() && !r.passed && r.Code >= http.StatusInternalServerError
		backedOff := v.recurs(r) && (len(failing) > 0 || unseenBackoff) && r.Code != http.StatusNotFound
		incurable := !r.passed && r.final()
		if !backedOff && !incurable {
			continue
		}
		f := NewFinding(trace.RejectedWrite, r.Object, "%s was refused %s and never succeeded",
			strings.TrimSpace(r.Verb+" "+r.Subresource), words.Count(r.count, "time"))
		f.Identity, f.IfKnown = refusedObject(r.Object), Excuse{Degrades: len(failing) > 0}
		f.Evidence, f.Controllers = []string{fmt.Sprintf("%d %s", r.Code, r.Message)}, failing
		if r.Manager != "" {
			f.Writers = []string{r.Manager}
		}
		report.Holds = append(report.Holds, Hold{
			Reason: "a write to " + r.Object.String() + " was refused", Since: r.first, Finding: f, Rank: RankRefused,
			Ripe: nowIf(r.final() && certain(v, r) || longOverdue(v, m, r.first), WhenStuck),
		})
	}
	return report
}

// certain reports whether a refusal has recurred for long, or the cluster has stopped changing. The
// same request gets the same answer from the same cluster.
func certain(v *View, r *refusal) bool {
	t, span := &v.Thresholds, r.last-r.first
	if v.recurs(r) && span >= t.RefusalSpan {
		return true
	}
	quiet := v.Now-max(r.first, v.Step.LastChange) >= t.RefusalQuiet && !v.outstandingOver(0)
	return quiet && (!r.passed || span >= t.RefusalQuiet)
}

// longOverdue reports whether the deadline has passed, and a failure has lasted for half of the time allowed.
func longOverdue(v *View, m Moment, since time.Duration) bool {
	return m.Overdue && v.Now-since >= v.Step.Bound/2
}
