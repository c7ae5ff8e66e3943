package detect

import (
	"cmp"
	"slices"
	"strings"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/internal/words"
)

// Backoffs finds not-ready in a controller that keeps failing, once for each error that it keeps meeting.
type Backoffs struct{ Base }

// Check holds the step open for controllers that wait for a retry, which no queue shows.
func (*Backoffs) Check(v *View, m Moment) (report Report) {
	for _, name := range v.Operator.names(func(c *controller) bool { return awaitsRetry(v, c) }) {
		c := v.Operator.controllers[name]
		hold := Hold{Reason: "controller " + name + " waits to retry", Since: c.firstError}
		if !c.erred {
			report.Holds = append(report.Holds, hold)
			continue
		}
		errors := retriedErrors(v, name)
		for _, e := range errors {
			count := c.retries
			if len(errors) > 1 {
				count, hold.Since = e.count, max(c.firstError, e.first)
			}
			f := NewFinding(trace.NotReady, controllerRef(name),
				"keeps failing, %s in %s, and only looks idle", words.Count(count, "time"), words.Brief(v.Now-hold.Since))
			f.Controllers, f.Cause, f.Evidence = []string{name}, e.cause(), append(refusalsBehind(v, e), e.evidence()...)
			if p := panicBehind(v, c, e); p != nil {
				f = panicFinding(v, p, nil)
			}
			hold.Finding, hold.Rank, hold.Ripe = f, RankFailing, nowIf(longOverdue(v, m, hold.Since), WhenStuck)
			report.Holds = append(report.Holds, hold)
		}
	}
	return report
}

// retriedErrors returns the errors that a failing controller keeps meeting. If the log shows none, that is one nil.
func retriedErrors(v *View, name string) []*loggedError {
	returned := func(e *loggedError) bool { return e.by(name) && e.Returned() && !e.Terminal() }
	errors := v.Logs.matching(func(e *loggedError) bool { return returned(e) && !e.lostRace() && retryIsDue(v, e) })
	if len(errors) > 0 {
		return oneForEachCause(errors)
	}
	// Another controller's error is never this one's.
	return []*loggedError{v.Logs.best(
		returned,
		func(e *loggedError) bool { return e.by(name) },
		func(e *loggedError) bool { return e.anonymous() && strings.Contains(e.Text, name) },
		(*loggedError).anonymous,
	)}
}

// retryIsDue reports whether an object that has failed may still be waiting for its retry. No success is logged.
func retryIsDue(v *View, e *loggedError) bool {
	t := &v.Thresholds
	wait := 2 * (e.last - e.first)
	// Events may have driven the backoff up faster than time did, unless the object has moved on since.
	if o := v.World.Object(e.Object); o != nil && o.Since <= e.last {
		wait = max(wait, t.FirstRetry<<min(e.count, 20))
	}
	return v.Now-e.last <= wait+t.RetryPatience
}

// oneForEachCause keeps the first of the errors with each text, in the order of the texts.
func oneForEachCause(errors []*loggedError) []*loggedError {
	slices.SortStableFunc(errors, func(a, b *loggedError) int { return cmp.Compare(a.cause(), b.cause()) })
	return slices.CompactFunc(errors, func(a, b *loggedError) bool { return a.cause() == b.cause() })
}

// refusalsBehind returns the messages of recurring refusals, for a failure that the log does not explain.
func refusalsBehind(v *View, e *loggedError) (messages []string) {
	if e != nil && !e.anonymous() {
		return nil
	}
	for _, r := range v.standing() {
		if v.recurs(r) {
			messages = append(messages, r.Message)
		}
	}
	return messages
}

// panicBehind returns the panic that a controller's error stands for, or nil.
func panicBehind(v *View, c *controller, e *loggedError) *loggedPanic {
	if e != nil && e.Returned() {
		return panicIn(v, e)
	}
	if c.Panics == 0 || c.Panics < c.Errors {
		return nil
	}
	own := v.Logs.panics.first(func(p *loggedPanic) bool {
		return p.controller == "" || v.controllerOf(p.source, p.controller) == c.Name
	})
	return cmp.Or(own, &loggedPanic{controller: c.Name})
}
