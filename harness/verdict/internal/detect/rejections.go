package detect

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/internal/words"
)

// Rejections finds rejected-write.
type Rejections struct {
	Base

	// raced holds what a webhook last denied because of a deletion that was under way.
	raced map[trace.Ref]bool
}

// deniedForDeletion matches a webhook's denial, which has no reason or cause to go by.
var deniedForDeletion = regexp.MustCompile(`^admission webhook .*\b(being deleted|being terminated|terminating)\b`)

// Observe notes the denials that the end of a deletion will cure.
func (d *Rejections) Observe(v *View, e *Event) Report {
	switch r := e.Request; {
	case e.Scenario != nil:
		d.raced = map[trace.Ref]bool{}
	case r != nil && r.Outcome == trace.Refused:
		d.raced[r.Object] = deniedForDeletion.MatchString(r.Message) && v.outstandingOver(0)
	}
	return Report{}
}

// Check holds the step open for each refusal that a retry will not cure, and for any other that
// recurs while a controller fails.
func (d *Rejections) Check(v *View, m Moment) (report Report) {
	failing := v.Operator.failing()
	for _, r := range v.standing() {
		// Without metrics, an error of the server's that keeps coming is all there is to see of a backoff.
		unseenBackoff := !v.Operator.metered() && !r.passed && r.Code >= http.StatusInternalServerError
		backedOff := v.recurs(r) && (len(failing) > 0 || unseenBackoff) && r.Code != http.StatusNotFound
		final := r.final() && !d.raced[r.Object]
		incurable := !r.passed && final
		if !backedOff && !incurable {
			continue
		}
		report.Holds = append(report.Holds, Hold{
			Reason: "a write to " + r.Object.String() + " was refused", Since: r.first, Finding: rejection(v, r, failing), Rank: RankRefused,
			Refusal: r.Message, Ripe: nowIf(final && certain(v, r) || longOverdue(v, m, r.first), WhenStuck),
		})
	}
	return report
}

func rejection(v *View, r *refusal, failing []string) Finding {
	f := NewFinding(trace.RejectedWrite, r.Object, "%s was refused %s and never succeeded",
		strings.TrimSpace(r.Verb+" "+r.Subresource), words.Count(r.count, "time"))
	f.Identity, f.Cause, f.Controllers = refusedObject(r.Object), r.Message, failingOver(v, r, failing)
	f.Evidence = append([]string{fmt.Sprintf("%d %s", r.Code, r.Message)}, webhookError(v, r).evidence()...)
	if r.Manager != "" {
		f.Writers = []string{r.Manager}
	}
	if p := r.panicked(v); p != nil {
		f = panicFinding(v, p, nil)
	}
	f.IfKnown = Excuse{Degrades: len(failing) > 0}
	return f
}

// failingOver returns those of the failing controllers that have logged a refusal, or all if none has.
func failingOver(v *View, r *refusal, failing []string) []string {
	quoting := slices.DeleteFunc(slices.Clone(failing), func(name string) bool {
		return v.Logs.best(func(e *loggedError) bool { return e.by(name) && strings.Contains(e.Error, r.Message) }) == nil
	})
	if len(quoting) == 0 {
		return failing
	}
	return quoting
}

// webhookError returns what the operator's webhooks logged when one of them refused a request or failed, or nil.
func webhookError(v *View, r *refusal) *loggedError {
	if !strings.Contains(r.Message, "webhook") {
		return nil
	}
	since := func(e *loggedError) bool { return e.Controller == "" && e.last >= r.first-v.Thresholds.Still }
	return v.Logs.best(
		func(e *loggedError) bool { return since(e) && e.Webhook && e.Object.Name == r.Object.Name },
		func(e *loggedError) bool { return since(e) && e.Webhook && e.Object.Name == "" },
		func(e *loggedError) bool {
			return since(e) && e.Error != "" && strings.HasSuffix(r.Message, ": "+e.Error)
		},
	)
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
