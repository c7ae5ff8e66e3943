package detect

import (
	"maps"
	"slices"
	"time"

	"github.com/settle-harness/settle/harness/trace"
)

// Operator is what its metrics say of the operator since it was last started.
type Operator struct {
	// Idle means that the latest two samples show no work, and nothing happened between them.
	Idle bool
	// Cue is when the operator was last given something to do. Unanswered means that no reconcile has
	// finished since.
	Cue        time.Duration
	Unanswered bool

	controllers map[string]*controller
	// previous is the latest sample, or nil if something has happened since.
	previous *trace.Sample
	// workless counts the samples in which no controller had work.
	workless int
	// stillSince is when the cluster last changed.
	stillSince time.Duration
	// idles counts the samples that showed it idle.
	idles int
	looks looks
}

// controller is one controller's metrics and what they imply.
type controller struct {
	trace.Controller

	lastBusy time.Duration
	// retries counts errors and requeues in a row, which sets the backoff.
	retries               int
	firstError, lastRetry time.Duration
	// failed means that its latest reconciles all failed; erred that one of the latest retries was an error.
	failed, erred bool
	// errors counts those among the retries, and requeuesSince the requeues after the last of them.
	errors, requeuesSince int
	// mayRetry means that one of its latest reconciles asked for a retry, however long the backoff may be.
	mayRetry bool
	// spins counts reconciles without an error since the cluster last changed.
	spins int
	// laps counts all reconciles since the last change that is not ignored.
	laps int
	// terminalAt is when it last returned an error that is not retried.
	terminalAt time.Duration
	// plain is kept for a plain queue.
	plain retriesInARow
}

// beginStep forgets that a write went unanswered, unless the step before did not wait for that.
func (o *Operator) beginStep(now time.Duration, before trace.End) {
	o.Unanswered = o.Unanswered && before.Unawaited
	o.stirred(now)
}

func (o *Operator) cued(w *trace.Write, now time.Duration) {
	o.Cue, o.previous, o.Unanswered = now, nil, o.Unanswered || w.Awaited
	o.progressed()
}

func (o *Operator) stirred(now time.Duration) {
	o.stillSince, o.previous = now, nil
	for _, c := range o.controllers {
		c.spins = 0
	}
}

// progressed notes work that is not a turn of a known finding.
func (o *Operator) progressed() {
	for _, c := range o.controllers {
		c.laps = 0
	}
}

func (o *Operator) sampled(v *View, s *trace.Sample) {
	if o.controllers == nil {
		o.controllers = map[string]*controller{}
	}
	if s.Starting {
		o.Cue = v.Now
	}
	working := false
	for _, metrics := range s.Controllers {
		c := o.controllers[metrics.Name]
		if c == nil {
			c = &controller{}
			o.controllers[metrics.Name] = c
		}
		o.Unanswered = o.Unanswered && metrics.Reconciles <= c.Reconciles
		working = working || metrics.Work != 0
		if metrics.Plain {
			metrics = c.plain.asErrors(v, metrics, c.Controller)
		}
		c.sampled(metrics, v.Now, &v.Thresholds)
	}
	if !working && len(s.Controllers) > 0 {
		o.workless++
	}
	o.Idle, o.previous = !working && o.previous != nil && unchanged(o.previous, s), s
	if o.Idle {
		o.idles++
	}
}

// unchanged reports whether two samples show no activity at or between them.
func unchanged(a, b *trace.Sample) bool {
	return a.Busy == "" && b.Busy == "" && a.Traffic == b.Traffic && slices.Equal(a.Controllers, b.Controllers)
}

func (c *controller) sampled(m trace.Controller, now time.Duration, t *trace.Thresholds) {
	reconciles, errors, requeues := m.Reconciles-c.Reconciles, m.Errors-c.Errors, m.Requeues-c.Requeues
	if m.TerminalErrors > c.TerminalErrors {
		c.terminalAt = now
	}
	c.Controller = m
	if reconciles > 0 || m.Work > 0 {
		c.lastBusy = now
	}
	// The count of errors falls when one turns out to be terminal, and so is not retried.
	terminal, recovered := errors < 0, !c.failed && now-c.lastRetry > c.backoff(t)
	if terminal || recovered {
		c.retries, c.errors, c.erred, c.failed = 0, 0, false, false
	}
	c.countErrors(errors, requeues, now, t)
	if errors+requeues > 0 {
		c.retries, c.lastRetry = c.retries+errors+requeues, now
	}
	if reconciles > 0 {
		c.failed = errors >= reconciles || c.plain.backingOff
		c.mayRetry = c.failed || errors+requeues > 0
		c.spins, c.laps = c.spins+reconciles-errors, c.laps+reconciles
	}
}

// countErrors follows the errors among a row of retries. One or two that only requeues follow have been overcome.
func (c *controller) countErrors(errors, requeues int, now time.Duration, t *trace.Thresholds) {
	if errors <= 0 {
		c.requeuesSince += requeues
		c.erred = c.erred && (c.errors >= t.Recurring || c.requeuesSince < t.Recurring)
		return
	}
	if !c.erred {
		c.firstError, c.erred = now, true
	}
	c.errors, c.requeuesSince = c.errors+errors, 0
}

// backoff is twice the time by which the next retry is due.
func (c *controller) backoff(t *trace.Thresholds) time.Duration {
	return t.FirstRetry<<min(c.retries, 20) + 4*t.FirstRetry
}

// Circled reports whether every controller with work has made a whole reconcile since the last
// progress. The first to finish may have begun before it.
func (o *Operator) Circled() bool {
	return len(o.names(func(c *controller) bool { return c.Work > 0 && c.laps < 2 })) == 0
}

// BusySince returns the controllers that have had work since a time.
func (o *Operator) BusySince(at time.Duration) []string {
	return o.names(func(c *controller) bool { return c.lastBusy >= at && c.lastBusy > 0 })
}

// metered reports whether the metrics show any controller.
func (o *Operator) metered() bool { return len(o.controllers) > 0 }

// reconciles counts those that have finished.
func (o *Operator) reconciles() (total int) {
	for _, c := range o.controllers {
		total += c.Reconciles
	}
	return total
}

func (o *Operator) names(keep func(*controller) bool) []string {
	names := slices.Sorted(maps.Keys(o.controllers))
	return slices.DeleteFunc(names, func(name string) bool { return !keep(o.controllers[name]) })
}

func (o *Operator) failing() []string {
	return o.names(func(c *controller) bool { return c.failed })
}

// GivenUp reports whether nothing is left that could change the cluster: the operator has no work, no timer
// and no retry, and has left the cluster alone for so long that it seems to have no clock of its own either.
// An informer that resyncs often is such a clock, and usual beside plain queues.
func (v *View) GivenUp() bool {
	o, t := &v.Operator, &v.Thresholds
	mayWake := func(c *controller) bool { return c.Plain || awaitsRetry(v, c) }
	if !v.Isolated || t.GivenUpAfter == 0 || !o.Idle || o.previous == nil || !o.previous.Metered || len(o.names(mayWake)) > 0 || len(v.Timers.sleepers()) > 0 {
		return false
	}
	patience, since := max(t.GivenUpAfter, v.Bounds.QuietFor), max(v.Step.LastStir, o.Cue)
	if len(o.names(func(c *controller) bool { return c.terminalAt >= since })) > 0 {
		patience = t.StuckAfter
	}
	return v.Now-since >= patience && len(o.BusySince(v.Now-patience)) == 0
}

// awaitsRetry reports whether a controller has yet to retry a failed or requeued reconcile.
func awaitsRetry(v *View, c *controller) bool {
	// The count is the controller's, but a backoff is one object's: thirty conflicts may be thirty
	// first retries. An object's next gap is no longer than the time for which it has been failing.
	wait := v.Thresholds.RetryPatience
	if c.erred {
		wait += max(0, c.lastRetry-v.Step.LastStir)
	}
	return c.retries > 0 && (c.failed || v.Now-c.lastRetry <= min(wait, c.backoff(&v.Thresholds)))
}
