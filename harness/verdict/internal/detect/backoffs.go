package detect

import (
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/internal/words"
)

// Backoffs finds not-ready in a controller that keeps failing.
type Backoffs struct{ Base }

// Check holds the step open for controllers that wait for a retry, which no queue shows.
func (*Backoffs) Check(v *View, m Moment) (report Report) {
	for _, name := range v.Operator.names(func(c *controller) bool { return awaitsRetry(v, c) }) {
		c := v.Operator.controllers[name]
		hold := Hold{Reason: "controller " + name + " waits to retry", Since: c.firstError}
		if c.erred {
			hold.Finding, hold.Rank, hold.Ripe = keepsFailing(v, c), RankFailing, nowIf(longOverdue(v, m, c.firstError), WhenStuck)
		}
		report.Holds = append(report.Holds, hold)
	}
	return report
}

func keepsFailing(v *View, c *controller) Finding {
	f := NewFinding(trace.NotReady, trace.Ref{Kind: "Controller", Name: c.Name},
		"keeps failing, %s in %s, and only looks idle", words.Count(c.retries, "time"), words.Brief(v.Now-c.firstError))
	for _, r := range v.standing() {
		if v.recurs(r) {
			f.Evidence = append(f.Evidence, r.Message)
		}
	}
	f.Controllers, f.Evidence = []string{c.Name}, append(f.Evidence, v.Logs.lastError()...)
	return f
}
