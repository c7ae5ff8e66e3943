package wait

import (
	"sync"
	"time"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

const (
	// margin is added to twice a known delay, for a timer that runs late.
	margin = 100 * time.Millisecond
	// briefPeriod is the longest of the shortest timers.
	briefPeriod = 150 * time.Millisecond
	// retryWindow is the longest first backoff that is waited for. Crossplane's is a second.
	retryWindow = 2200 * time.Millisecond
)

// Timers learns, over a run, which of an operator's timers are worth waiting for. The zero value knows
// none, and it is safe for concurrent use.
type Timers struct {
	mu sync.Mutex
	// outwaited holds the timers that have been given their whole window.
	outwaited map[timerKey]bool
	// lulls holds, for each cause, the longest time at rest after which the operator has changed something.
	lulls map[string]time.Duration
	// periods holds how long each controller sleeps, where it has been seen to wake.
	periods map[string]time.Duration
}

// timerKey is a controller's timer in answer to one cause. Its rate limiter is the same for all causes.
type timerKey struct {
	controller, cause string
	retry             bool
}

// Occasion is one wait for the timers.
type Occasion struct {
	// Causes name what the operator is answering, as in "+NAME" for an install. A timer may depend on each.
	Causes []string
	// Bounds gives the quiet window and the deadline. Timers longer than either are not waited for.
	Bounds trace.Bounds
	// FirstVisit means that the state is new, so that every short timer is to be seen to run.
	FirstVisit bool
	// Thorough gives every timer its whole window, whatever has been learned.
	Thorough bool
	// Trusted gives no timer its whole window only because the causes are new.
	Trusted bool
	// Brief is for the many states that differ little from a known one. Whether or not one is new, only the
	// shortest timers are seen to run.
	Brief bool
}

// Window is the longest wait for a timer. It is a little over the quiet window, so that a timer of just
// that length is not caught in one step and missed in the next.
func (o Occasion) Window() time.Duration {
	return min(o.Bounds.QuietFor, o.Bounds.SettleWithin) * 11 / 10
}

func (o Occasion) keys(timer verdict.Timer) (keys []timerKey) {
	if timer.Retry {
		return []timerKey{{controller: timer.Controller, retry: true}}
	}
	for _, cause := range o.Causes {
		keys = append(keys, timerKey{controller: timer.Controller, cause: cause})
	}
	return keys
}

// Run returns a goal that is reached when the given one is, and no timer is left that is worth waiting for.
func (t *Timers) Run(o Occasion, goal Goal) Goal {
	return func(p verdict.Progress) (bool, time.Duration) {
		reached, within := goal(p)
		if !p.AtRest {
			return reached, within
		}
		left := t.left(o, p)
		if left > 0 {
			return false, max(left, within)
		}
		return reached, within
	}
}

// left learns from a cluster at rest, and returns how much longer it must stay so.
func (t *Timers) left(o Occasion, p verdict.Progress) (left time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.outwaited == nil {
		t.outwaited, t.lulls, t.periods = map[timerKey]bool{}, map[string]time.Duration{}, map[string]time.Duration{}
	}
	var lull time.Duration
	for _, cause := range o.Causes {
		t.lulls[cause] = max(t.lulls[cause], p.LongestLull)
		lull = max(lull, t.lulls[cause])
	}
	for _, timer := range p.Timers {
		if timer.Fresh || o.Thorough {
			left = max(left, t.leftOf(o, p, timer, lull))
		}
	}
	return left
}

func (t *Timers) leftOf(o Occasion, p verdict.Progress, timer verdict.Timer, lull time.Duration) time.Duration {
	t.periods[timer.Controller] = max(t.periods[timer.Controller], timer.Period)
	window := o.Window()
	if timer.Retry {
		window = min(window, max(retryWindow, 2*lull))
	}
	whole, known := window-p.Quiet, true
	for _, key := range o.keys(timer) {
		t.outwaited[key] = t.outwaited[key] || whole <= 0
		known = known && t.outwaited[key]
	}
	if !known && (!o.Trusted || timer.Retry) || o.Thorough {
		return whole
	}
	switch {
	case timer.Ran || timer.Retry || o.Trusted:
	case o.Brief:
		lull = max(lull, briefPeriod)
	case o.FirstVisit:
		lull = max(lull, t.periods[timer.Controller])
	}
	if lull == 0 {
		return 0
	}
	return min(whole, 2*lull+margin-p.Lull)
}
