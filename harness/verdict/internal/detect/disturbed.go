package detect

import (
	"slices"

	"github.com/settle-harness/settle/harness/trace"
)

// Disturbed is what has been done to the operator in the open scenario.
type Disturbed struct {
	// Last is the latest disturbance that has fired, or nil.
	Last *trace.Injection
	// Held counts the watches that are held back now. Nothing can be judged meanwhile.
	Held int
	// Fresh means that the cluster has not come to rest since Last, and Restarted that the operator has started since.
	Fresh, Restarted bool
}

func (v *View) followInjection(in *trace.Injection) {
	d := &v.Scenario.Disturbed
	switch in.Phase {
	case trace.Armed:
		return
	case trace.Held:
		d.Held++
	case trace.Released:
		d.Held--
		v.Operator.stirred(v.Now)
		clear(v.Scenario.Refusals) // A write from a stale cache that was refused has done no harm. Any other comes again.
	case trace.Fired:
		v.Operator.cued(&trace.Write{Awaited: in.Awaited}, v.Now)
	}
	d.Last, d.Fresh, d.Restarted = in, true, false
	v.Timers.prompted()
}

// excuseStale passes over a refusal after a lag, unless it recurs: the reconcile may have begun on what was stale.
func (v *View) excuseStale(request *trace.Request) {
	d := v.Scenario.Disturbed
	if !d.Fresh || d.Last.Kind.Part() != trace.Lag {
		return
	}
	if r := v.Scenario.Refusals[refusalKey{refusedObject(request.Object), request.Subresource}]; r != nil && !v.recurs(r) {
		r.passed = true
	}
}

// beginsAnew reports whether the event is a disturbance, after which the operator has to do some work over.
func (e *Event) beginsAnew() bool { return e.Injection != nil && e.Injection.Phase != trace.Armed }

// MayRecover reports whether the operator has a timer or a retry pending that may undo what a disturbance has done.
func (v *View) MayRecover() bool {
	return len(v.Timers.sleepers())+len(v.Operator.names(func(c *controller) bool { return c.mayRetry })) > 0
}

// Blame returns a finding as that of the latest disturbance, if it is of a class that only says what the harm was.
func (d Disturbed) Blame(f Finding) Finding {
	harms := []trace.Class{trace.NotReady, trace.Leak, trace.StuckDeletion, trace.RejectedWrite, trace.DataLoss, trace.UserValueLost, trace.BrokenCRD}
	if d.Last == nil || d.Last.Kind.Class() == "" || f.Warning || f.Asserted || !slices.Contains(harms, f.Class) {
		return f
	}
	f.Class, f.Summary = d.Last.Kind.Class(), f.Summary+", but only when disturbed"
	f.Evidence = append([]string{"the last disturbance: " + d.Last.Text}, f.Evidence...)
	return f
}
