package detect

import (
	"maps"
	"time"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/world"
	"github.com/settle-harness/settle/internal/words"
)

// Storms finds write-storm: writes that change nothing, and reconciles with no cause. A short burst
// of either ends every normal install.
type Storms struct {
	Base

	runs map[trace.Ref]*noOps
}

// noOps is an unbroken run of writes to one object that changed nothing, with no change anywhere to
// explain them.
type noOps struct {
	count       int
	first, last time.Duration
	verb        string
	// blind means that the last was an update, which is sent without comparing.
	blind bool
}

// Observe follows the runs of writes without effect.
func (s *Storms) Observe(v *View, e *Event) Report {
	switch {
	case e.Step != nil, e.beginsAnew():
		s.runs = map[trace.Ref]*noOps{}
	case e.Role == Lap:
		// A known loop explains the applies and dry runs of the reconciles that it sets off, and no more.
		maps.DeleteFunc(s.runs, func(ref trace.Ref, run *noOps) bool { return !run.blind || ref == e.Change.Object })
	case e.Stirs():
		clear(s.runs)
	case e.Role == Rewrite:
		s.add(v, e.Change.Object, "update")
	case e.Request != nil && v.Step != nil && withoutEffect(e.Request):
		s.add(v, e.Request.Object, e.Request.Verb)
		s.runs[e.Request.Object].blind = e.Request.Verb == "update" && e.Request.Outcome == trace.NoOp
	}
	return Report{}
}

func withoutEffect(r *trace.Request) bool {
	return (r.Outcome == trace.NoOp || r.Outcome == trace.DryRun) && !r.Object.Routine()
}

// noOpGap is the longest pause between two writes that are still above the no-op rate.
func noOpGap(v *View) time.Duration {
	return time.Duration(float64(time.Second) / v.Bounds.MaxNoOpRate)
}

func (s *Storms) add(v *View, object trace.Ref, verb string) {
	run := s.runs[object]
	if run == nil || v.Now-run.last >= noOpGap(v) {
		run = &noOps{first: v.Now}
		s.runs[object] = run
	}
	run.count, run.last, run.verb = run.count+1, v.Now, verb
}

// Check holds the step open for each object above the no-op rate, and each controller that spins.
func (s *Storms) Check(v *View, _ Moment) Report {
	return Report{Holds: append(s.writes(v), spinning(v)...)}
}

func (s *Storms) writes(v *View) (holds []Hold) {
	t := &v.Thresholds
	maps.DeleteFunc(s.runs, func(_ trace.Ref, run *noOps) bool { return v.Now-run.last >= noOpGap(v) })
	above := maps.Clone(s.runs)
	maps.DeleteFunc(above, func(_ trace.Ref, run *noOps) bool { return run.last-run.first < t.StormHoldAfter })
	for _, ref := range world.SortedRefs(above) {
		run := above[ref]
		span := run.last - run.first
		f := NewFinding(trace.WriteStorm, ref, "got %s in %s that changed nothing", words.Count(run.count, run.verb+" request"), words.Brief(span))
		f.Period, f.Controllers = span/time.Duration(max(1, run.count-1)), v.Operator.BusySince(run.last-noOpGap(v))
		f.IfKnown = Excuse{Laps: run.count}
		ripe := NotYet
		if v.Now-run.first >= t.StormAfter/2 {
			ripe = WithOthers
		}
		holds = append(holds, Hold{
			Reason: "writes that change nothing keep reaching " + ref.String(), Since: run.first,
			Finding: f, Rank: RankStorm, Ripe: nowIf(span >= t.StormAfter, ripe),
		})
	}
	return holds
}

// spinning finds the controllers that reconcile far more often than there are objects, although nothing changes.
func spinning(v *View) (holds []Hold) {
	t, span := &v.Thresholds, v.Now-v.Operator.stillSince
	if span < t.StormHoldAfter {
		return nil
	}
	limit := max(float64(t.MinSpin), v.Bounds.MaxNoOpRate*float64(v.World.Made())) * max(span, time.Second).Seconds()
	spins := func(c *controller) bool { return float64(c.spins) > limit && v.Now-c.lastBusy <= t.StormHoldAfter }
	for _, name := range v.Operator.names(spins) {
		c := v.Operator.controllers[name]
		f := NewFinding(trace.WriteStorm, trace.Ref{Kind: "Controller", Name: name},
			"reconciled %s in %s although nothing changed", words.Count(c.spins, "time"), words.Brief(span))
		f.Controllers, f.Period, f.IfKnown = []string{name}, span/time.Duration(max(1, c.spins)), Excuse{Laps: c.spins}
		// A storm of writes names the object, so it is given time to be found first.
		holds = append(holds, Hold{
			Reason: "controller " + name + " keeps reconciling", Since: v.Operator.stillSince,
			Finding: f, Rank: RankSpinning, Ripe: nowIf(span >= t.StormAfter+t.Still, NotYet),
		})
	}
	return holds
}
