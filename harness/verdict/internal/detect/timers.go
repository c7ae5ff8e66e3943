package detect

import (
	"maps"
	"slices"
	"time"

	"github.com/settle-harness/settle/harness/trace"
)

// Timer is work that a controller has put off. Its metrics show that, but not until when.
type Timer struct {
	Controller string
	// Retry means that it is the backoff after an error, which may well have run out already.
	Retry bool
	// Fresh means that it was set in answer to the open step, or to one before it that did not wait.
	Fresh bool
	// Period is how long the controller last slept before a timer woke it, or 0 if none has. Ran means that
	// one has since the cluster last changed.
	Period time.Duration
	Ran    bool
}

// Timers follows the timers of the operator since it was last started.
//
// It counts those that are set, and takes one off for each burst of work that nothing prompted. Two
// reconciles of one object share a timer, so the count can be too high, but hardly too low.
type Timers struct {
	alarms map[string]*alarm
	// since is when the steps began that have not been waited for.
	since time.Duration
	burst burst
}

// alarm is the timers of one controller.
type alarm struct {
	counters trace.Controller

	// set counts the timers that may be pending, and setBefore those from before the current burst.
	set, setBefore int
	// requeued means that the latest reconciles all asked to be repeated at the rate limiter's pace.
	requeued         bool
	setAt, retriedAt time.Duration
	// active means that the controller has worked in the current burst; lastActive is when it last did before.
	active                 bool
	lastActive, activeTill time.Duration
	period                 time.Duration
	ran                    bool
}

// burst is the time from one idle sample to the next.
type burst struct {
	// begun means that there has been work, from beganAt on; prompted that somebody else acted before that.
	begun, prompted bool
	beganAt         time.Duration
	changed         bool
}

func (b *burst) begin(now time.Duration) {
	if !b.begun {
		b.begun, b.beganAt = true, now
	}
}

func (t *Timers) beginStep(now time.Duration, before trace.End) {
	if !before.Unawaited {
		t.since = now
	}
}

// prompted notes that somebody other than the operator has acted.
func (t *Timers) prompted() {
	t.burst.prompted = t.burst.prompted || !t.burst.begun
	t.disturb()
}

// changed notes a change by the operator.
func (t *Timers) changed(now time.Duration) {
	t.burst.begin(now)
	t.disturb()
}

func (t *Timers) disturb() {
	t.burst.changed = true
	for _, a := range t.alarms {
		a.ran = false
	}
}

func (t *Timers) sampled(s *trace.Sample, now time.Duration, idle bool) {
	if t.alarms == nil {
		t.alarms, t.burst.prompted = map[string]*alarm{}, true // The start prompts the first burst.
	}
	for _, counters := range s.Controllers {
		if t.alarms[counters.Name] == nil {
			t.alarms[counters.Name] = &alarm{}
		}
		if t.alarms[counters.Name].sampled(counters, now) {
			t.burst.begin(now)
		}
	}
	if idle {
		t.endBurst()
	}
}

// sampled takes the controller's counters, and reports whether they show work.
func (a *alarm) sampled(c trace.Controller, now time.Duration) (worked bool) {
	before := a.counters
	a.counters = c
	reconciles, requeues := c.Reconciles-before.Reconciles, c.Requeues-before.Requeues
	if reconciles > 0 {
		a.requeued = requeues >= reconciles
	}
	if c.Timers > before.Timers || reconciles > 0 && a.requeued {
		a.set, a.setAt = a.set+c.Timers-before.Timers, now
	}
	if requeues > 0 || c.Errors > before.Errors {
		a.retriedAt = now
	}
	worked = reconciles > 0 || c.Work > 0
	if worked {
		a.active, a.activeTill = true, now
	}
	return worked
}

// endBurst takes off the timers that began the burst. Once the cluster has changed, controllers wake each
// other, so the one that was first is known only if no other had a timer.
func (t *Timers) endBurst() {
	var woken []*alarm
	for _, a := range t.alarms {
		if a.active && a.setBefore > 0 {
			woken = append(woken, a)
		}
	}
	if t.burst.prompted || t.burst.changed && len(woken) > 1 {
		woken = nil
	}
	for _, a := range woken {
		a.set, a.period, a.ran = a.set-1, t.burst.beganAt-a.lastActive, !t.burst.changed
	}
	for _, a := range t.alarms {
		a.active, a.setBefore, a.lastActive = false, a.set, a.activeTill
	}
	t.burst = burst{}
}

// Pending returns the timers that may yet run, by the name of their controller.
func (t *Timers) Pending() (timers []Timer) {
	for _, name := range slices.Sorted(maps.Keys(t.alarms)) {
		a := t.alarms[name]
		if a.set > 0 || a.requeued {
			timers = append(timers, Timer{Controller: name, Fresh: a.setAt > t.since, Period: a.period, Ran: a.ran})
		}
		if a.retriedAt > t.since {
			timers = append(timers, Timer{Controller: name, Retry: true, Fresh: true})
		}
	}
	return timers
}

// sleepers names the controllers with a timer that is no retry.
func (t *Timers) sleepers() (names []string) {
	for _, timer := range t.Pending() {
		if !timer.Retry {
			names = append(names, timer.Controller)
		}
	}
	return names
}
