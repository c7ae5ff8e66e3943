package detect

import (
	"time"

	"github.com/settle-harness/settle/harness/trace"
)

// retriesInARow follows a plain client-go queue, whose metrics count a timer and a retry alike.
type retriesInARow struct {
	count       int
	first, last time.Duration
	// backingOff means that the gaps grow as a rate limiter's do, and that errors are logged in them.
	backingOff bool
}

// asErrors returns the queue's counters with its retries counted as errors, once it is seen to back off.
// Before is what it returned for the previous sample.
func (r *retriesInARow) asErrors(v *View, now, before trace.Controller) trace.Controller {
	now.Errors = before.Errors
	reconciles, retries := now.Reconciles-before.Reconciles, now.Timers-before.Timers
	switch {
	case retries > 0 && retries >= reconciles:
		r.add(v, retries)
		if r.backingOff {
			now.Errors += retries
		}
	case reconciles > 0 && before.Work == 0:
		// A retry is counted before its reconcile is, so one that was under way says nothing.
		*r = retriesInARow{}
	}
	return now
}

func (r *retriesInARow) add(v *View, retries int) {
	if r.count == 0 {
		r.first, r.last = v.Now, v.Now
	}
	// With gaps that double, the latest is about as long as all before it.
	gap, before := v.Now-r.last, r.last-r.first
	doubles := r.count >= 2*v.Thresholds.Recurring && 4*gap >= 3*before && gap >= v.Thresholds.StormHoldAfter
	r.backingOff = r.backingOff || doubles && v.Logs.erredSince(r.first+before/2)
	r.count, r.last = r.count+retries, v.Now
}
