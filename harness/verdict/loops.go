package verdict

import (
	"maps"
	"time"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/internal/words"
)

const (
	// minReturns tells a fight from a hand-off.
	minReturns = 3
	// A loop that never repeats itself is told from a long but finite run by going on: churnSlack
	// changes past the bound at least, or driftFactor times the bound for a status.
	churnSlack  = 6
	driftFactor = 10
	// grace is how long a failed step stays open for other objects that seem to loop as well.
	grace = 5 * time.Second
)

// classify names the loop that a history shows. With cut set, the object was still changing when
// time ran out, so there will be no more evidence.
func (h *history) classify(bound int, cut bool) (trace.Class, bool) {
	fightBound := bound
	if !h.beyondStatus && !cut {
		fightBound = 2 * bound
	}
	switch {
	case h.creations > minReturns && h.creations+h.deletions > bound:
		return trace.RecreateLoop, true
	case h.counted > fightBound && h.returns >= minReturns:
		return trace.Fight, true
	case h.counted > max(2*bound, bound+churnSlack), h.drifts > driftFactor*bound, cut && (h.uncaused > bound || h.changes > driftFactor*bound):
		return trace.Churn, true
	}
	return "", false
}

// active reports whether, at its pace so far, the object may be about to change again.
func (h *history) active(now, atLeast time.Duration) bool {
	return now-h.last < max(atLeast, min(3*h.longestGap, grace))
}

func (j *Judge) loopFinding(class trace.Class, ref trace.Ref, h *history) Finding {
	times, span := words.Count(h.changes, "time"), words.Brief(h.last-h.first)
	var f Finding
	switch class {
	case trace.Fight:
		f = newFinding(class, ref, "changed %s in %s and keeps returning to earlier content", times, span)
	case trace.Churn:
		f = newFinding(class, ref, "changed %s in %s and keeps taking new values", times, span)
	case trace.RecreateLoop:
		f = newFinding(class, ref, "was created %s in %s, each time with a new UID", words.Count(h.creations, "time"), span)
	default:
		f = newFinding(class, ref, "changed %s in %s before it came to rest; the bound is %d", times, span, j.step.maxChanges)
	}
	if class != trace.RecreateLoop {
		if f.Fields = h.fields(2); len(f.Fields) == 0 {
			f.Fields = h.fields(1)
		}
	}
	f.Writers, f.Period, f.Controllers = h.writers, h.period(), j.operator.busySince(h.last-2*h.period())
	return f
}

// reportLoop reports a history, and stops counting its fields if the finding is known.
func (j *Judge) reportLoop(class trace.Class, ref trace.Ref, h *history) {
	f := j.loopFinding(class, ref, h)
	h.reported = true
	if !j.report(f) || class == trace.OverBudget {
		return
	}
	paths := j.scenario.muted[ref]
	if paths == nil {
		paths = map[trace.Path]bool{}
		j.scenario.muted[ref] = paths
	}
	for _, field := range f.Fields {
		paths[field.Path] = true
	}
	delete(j.step.objects, ref)
	delete(j.step.suspects, ref)
}

// findLoops reports the loops that are certain by now. It returns an object that may be one, and
// whether some object is past the bound and must be seen to rest.
func (j *Judge) findLoops(overdue bool) (suspect bool, overBound *trace.Ref) {
	step := j.step
	for _, ref := range sortedRefs(step.suspects) {
		h := step.suspects[ref]
		if h.reported {
			continue
		}
		// One pass may write a status many times. That is a loop only if passes keep coming.
		passes, metered := j.operator.passes()
		fewPasses := metered && !h.beyondStatus && !overdue && passes-h.passesBefore <= 2*step.maxChanges
		if class, ok := h.classify(step.maxChanges, overdue && h.active(j.now, time.Second)); ok && !fewPasses {
			j.reportLoop(class, ref, h)
			continue
		}
		suspect = suspect || h.active(j.now, 100*time.Millisecond)
		switch {
		case h.counted > step.maxChanges && h.active(j.now, time.Second):
			overBound = &ref
		case !h.active(j.now, time.Second):
			delete(step.suspects, ref) // Its next change brings it back.
		}
	}
	return suspect, overBound
}

// forgetOld drops what has left the window of a step that only observes, and may never end.
func (j *Judge) forgetOld() {
	step := j.step
	maps.DeleteFunc(step.objects, func(_ trace.Ref, h *history) bool { return !h.reported && j.now-h.last > step.Bound })
	maps.DeleteFunc(step.arrivals, func(_ trace.Ref, a *arrivals) bool { return j.now-a.last > step.Bound })
}

// reportLoops judges, at the end of a step, what passed the bound and has not been reported.
func (j *Judge) reportLoops(end *trace.End) {
	step := j.step
	cut := !end.Settled && !end.Unawaited
	over := map[trace.Ref]*history{}
	for ref, h := range step.objects {
		if !h.reported && h.counted > step.maxChanges {
			over[ref] = h
		}
	}
	for _, ref := range sortedRefs(over) {
		h := over[ref]
		class, loops := h.classify(step.maxChanges, cut && step.failing && h.active(j.now, time.Second))
		switch {
		case loops && (h.beyondStatus || !end.Settled):
			j.reportLoop(class, ref, h)
		case end.Settled && step.Kind != trace.Observe:
			j.reportLoop(trace.OverBudget, ref, h)
		}
	}
}

// reportProbe reports whatever a forced reconcile changed.
func (j *Judge) reportProbe() {
	if j.step.Kind != trace.Probe {
		return
	}
	for _, ref := range sortedRefs(j.step.objects) {
		h := j.step.objects[ref]
		j.scenario.census.disturbed[stable(ref)] = true
		if h.reported {
			continue
		}
		what := "changed " + words.Count(h.changes, "time")
		switch {
		case h.creations > 0 && h.deletions > 0:
			what = "was replaced"
		case h.creations > 0:
			what = "was created"
		case h.deletions > 0:
			what = "was deleted"
		}
		f := newFinding(trace.NotIdempotent, ref, "%s when the operator reconciled a cluster at rest again", what)
		f.Fields, f.Writers = h.fields(1), h.writers
		j.report(f)
	}
}

// growth holds the step open while objects of one family keep arriving.
func (j *Judge) growth() (holds []hold) {
	many := maps.Clone(j.step.arrivals)
	maps.DeleteFunc(many, func(_ trace.Ref, a *arrivals) bool { return a.muted || a.count <= j.step.maxChanges })
	for _, ref := range sortedRefs(many) {
		a := many[ref]
		period := (a.last - a.first) / time.Duration(a.count)
		// One long pass over many objects is no growth, however slow.
		passes, metered := j.operator.passes()
		if j.now-a.last > min(3*period, grace) || metered && passes-a.passesBefore <= j.step.maxChanges {
			continue
		}
		ref.Name += "*"
		f := newFinding(trace.UnboundedGrowth, ref, "%s in %s, and more keep arriving", words.Count(a.count, "new object"), words.Brief(a.last-a.first))
		f.Period, f.Controllers = period, j.operator.busySince(a.last-2*period)
		holds = append(holds, hold{
			reason: "new objects keep arriving: " + ref.String(), since: a.first, finding: f, rank: rankUnrest,
			onMasked: func() { a.muted, j.step.degraded = true, true },
		})
	}
	return holds
}
