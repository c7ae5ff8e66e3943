package verdict

import (
	"maps"
	"slices"
	"time"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/internal/words"
)

const (
	// firstRetry is controller-runtime's first backoff, which doubles with each failure.
	firstRetry = 5 * time.Millisecond
	// retryPatience is the wait for a retry, beyond the time for which errors have come in a still cluster.
	retryPatience = 2 * time.Second
	// minSpin is the fewest reconciles a second that count as a storm, however few the objects.
	minSpin = 20
)

// operatorState is what the metrics say of the operator.
type operatorState struct {
	controllers map[string]*controller
	// previous is the sample before the latest, or nil if something happened in between.
	previous *trace.Sample
	// cue is when the operator was last given something to do, and unseen whether no reconcile
	// has finished since.
	cue    time.Duration
	unseen bool
	// still is when the cluster last changed; controllers count their reconciles from there.
	still         time.Duration
	lastErrorLine string
}

// controller is one controller's metrics and what they imply.
type controller struct {
	trace.Controller

	lastBusy time.Duration
	// retries counts errors and requeues in a row, which sets the backoff.
	retries               int
	firstError, lastRetry time.Duration
	// failed means that its latest passes all failed; erred that one of the latest retries was an error.
	failed, erred bool
	// spins counts passes without an error since the cluster last changed.
	spins int
	// laps counts all passes since the last change that no known loop explains.
	laps int
}

// beginStep forgets that a write went unanswered, unless the step before did not wait for that.
func (o *operatorState) beginStep(now time.Duration, unawaited bool) {
	o.unseen = o.unseen && unawaited
	o.stirred(now)
}

func (o *operatorState) stirred(now time.Duration) {
	o.still, o.previous = now, nil
	for _, c := range o.controllers {
		c.spins = 0
	}
}

// observe takes a sample and reports whether it shows the operator idle, as the one before did.
func (o *operatorState) observe(s *trace.Sample, now time.Duration) (idle bool) {
	if o.controllers == nil {
		o.controllers = map[string]*controller{}
	}
	idle = o.previous != nil && o.previous.Busy == "" && s.Busy == "" && o.previous.Traffic == s.Traffic &&
		slices.Equal(o.previous.Controllers, s.Controllers)
	for _, metrics := range s.Controllers {
		c := o.controllers[metrics.Name]
		if c == nil {
			c = &controller{}
			o.controllers[metrics.Name] = c
		}
		if c.observe(metrics, now) {
			o.unseen = false
		}
		idle = idle && metrics.Work == 0
	}
	o.previous = s
	return idle
}

func (c *controller) observe(m trace.Controller, now time.Duration) (reconciled bool) {
	passes, errors, requeues := m.Reconciles-c.Reconciles, m.Errors-c.Errors, m.Requeues-c.Requeues
	c.Controller = m
	if passes > 0 || m.Work > 0 {
		c.lastBusy = now
	}
	// The count of errors falls when one turns out to be terminal, and so is not retried.
	if errors < 0 || !c.failed && now-c.lastRetry > c.backoff() {
		c.retries, c.erred, c.failed = 0, false, false
	}
	if errors > 0 && !c.erred {
		c.firstError, c.erred = now, true
	}
	if errors+requeues > 0 {
		c.retries, c.lastRetry = c.retries+errors+requeues, now
	}
	if passes > 0 {
		c.failed = errors >= passes
		c.spins, c.laps = c.spins+passes-errors, c.laps+passes
	}
	return passes > 0
}

// backoff is twice the time by which the next retry is due.
func (c *controller) backoff() time.Duration {
	return firstRetry<<min(c.retries, 20) + 4*firstRetry
}

// progressed notes work that is not a turn of a known loop.
func (o *operatorState) progressed() {
	for _, c := range o.controllers {
		c.laps = 0
	}
}

// circled reports whether every controller with work has made a whole pass since the last progress.
// The first to finish may have begun before it.
func (o *operatorState) circled() bool {
	return len(o.names(func(c *controller) bool { return c.Work > 0 && c.laps < 2 })) == 0
}

// passes returns the number of finished reconciles, and whether the metrics tell.
func (o *operatorState) passes() (total int, known bool) {
	for _, c := range o.controllers {
		total += c.Reconciles
	}
	return total, len(o.controllers) > 0
}

func (o *operatorState) names(keep func(*controller) bool) []string {
	names := slices.Sorted(maps.Keys(o.controllers))
	return slices.DeleteFunc(names, func(name string) bool { return !keep(o.controllers[name]) })
}

func (o *operatorState) busySince(at time.Duration) []string {
	return o.names(func(c *controller) bool { return c.lastBusy >= at && c.lastBusy > 0 })
}

func (o *operatorState) failing() []string {
	return o.names(func(c *controller) bool { return c.failed })
}

func (j *Judge) observeProcess(p *trace.Process) {
	if p.Exit == "" {
		j.operator = operatorState{cue: j.now, still: j.now, unseen: p.Awaited}
		return
	}
	f := newFinding(trace.NotReady, trace.Ref{Kind: "Process", Name: p.Name}, "ended unasked: %s", p.Exit)
	f.Evidence = p.LogTail
	// An operator that cannot even start is more likely set up wrongly than at fault.
	if j.step != nil && j.step.Kind == trace.Start || j.report(f) {
		j.doubt("the operator is not running: " + p.Exit)
	}
	if j.step != nil {
		j.step.progress = Progress{Done: true, Reason: "the operator is not running"}
	}
}

// backoffs holds the step open for controllers that wait for a retry, which no queue shows.
func (j *Judge) backoffs() (holds []hold) {
	for _, name := range j.operator.names(func(c *controller) bool { return c.retries > 0 }) {
		c := j.operator.controllers[name]
		// The count is the controller's, but a backoff is one object's: thirty conflicts may be thirty
		// first retries. An object's next gap is no longer than the time for which it has been failing.
		wait := retryPatience
		if c.erred {
			wait += max(0, c.lastRetry-j.step.lastStir)
		}
		if !c.failed && j.now-c.lastRetry > min(wait, c.backoff()) {
			continue
		}
		h := hold{reason: "controller " + name + " waits to retry", since: c.firstError}
		if c.erred {
			h.finding = newFinding(trace.NotReady, trace.Ref{Kind: "Controller", Name: name},
				"keeps failing, %s in %s, and only looks idle", words.Count(c.retries, "time"), words.Brief(j.now-c.firstError))
			h.finding.Controllers, h.rank = []string{name}, rankFailing
			for _, r := range j.standing() {
				if r.count >= recurring {
					h.finding.Evidence = append(h.finding.Evidence, r.Message)
				}
			}
			if j.operator.lastErrorLine != "" {
				h.finding.Evidence = append(h.finding.Evidence, j.operator.lastErrorLine)
			}
		}
		holds = append(holds, h)
	}
	return holds
}

// spinning holds the step open for controllers that reconcile far more often than there are
// objects, although nothing changes.
func (j *Judge) spinning() (holds []hold) {
	span := j.now - j.operator.still
	limit := max(minSpin, j.bounds.MaxNoOpRate*float64(j.world.made)) * max(span, time.Second).Seconds()
	for _, name := range j.operator.names(func(c *controller) bool { return float64(c.spins) > limit }) {
		c := j.operator.controllers[name]
		if span < stormHoldAfter || j.now-c.lastBusy > stormHoldAfter {
			continue
		}
		f := newFinding(trace.WriteStorm, trace.Ref{Kind: "Controller", Name: name},
			"reconciled %s in %s although nothing changed", words.Count(c.spins, "time"), words.Brief(span))
		f.Controllers, f.Period = []string{name}, span/time.Duration(c.spins)
		holds = append(holds, hold{
			reason: "controller " + name + " keeps reconciling", since: j.operator.still, finding: f,
			due: span >= stormAfter+time.Second, rank: rankSpinning, onMasked: func() { j.step.laps += c.spins },
		})
	}
	return holds
}
