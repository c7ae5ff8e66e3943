package detect

import (
	"maps"
	"slices"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/world"
	"github.com/settle-harness/settle/internal/words"
)

// Loops finds the objects that change too often in one step: fight, churn, recreate-loop and
// over-budget, and in a probe not-idempotent.
type Loops struct {
	Base

	objects map[trace.Ref]*history
	// suspects holds the objects that have changed often and lately.
	suspects map[trace.Ref]*history
	probes   probes
}

// Observe keeps a history of each object that the operator changes.
func (l *Loops) Observe(v *View, e *Event) Report {
	l.probes.observe(v, e)
	switch {
	case e.Role == Charged && !world.Dying(e.Change) && !judgedAsRebuild(v, e):
		l.charge(v, e)
	case e.Role == Foreign && e.Change.Op == trace.Updated:
		if h := l.objects[e.Change.Object]; h != nil {
			h.remember(e.Change.Fields)
			h.rolledOut = h.rolledOut || world.StatusOnly(e.Change.Fields)
		}
	case e.Step != nil, e.beginsAnew():
		l.objects, l.suspects = map[trace.Ref]*history{}, map[trace.Ref]*history{}
	case e.End != nil:
		return l.end(v, e)
	}
	return Report{}
}

func (l *Loops) charge(v *View, e *Event) {
	ref := e.Change.Object
	h := l.objects[ref]
	if h == nil || !h.reported && v.outOfWindow(h.first) {
		h = &history{first: v.Now, last: v.Now, reconcilesBefore: v.Operator.reconciles()}
		l.objects[ref] = h
	}
	h.charge(v, e)
	if e.Change.Op != trace.Deleted && h.changes >= v.Thresholds.MinReturns {
		l.suspects[ref] = h
	}
}

// Check reports the loops that are certain by now. It holds the step open for an object that is past
// the bound and must be seen to rest.
func (l *Loops) Check(v *View, m Moment) (report Report) {
	t, bound := &v.Thresholds, v.Step.ChangeBound
	if v.Step.Kind == trace.Observe {
		maps.DeleteFunc(l.objects, func(_ trace.Ref, h *history) bool { return !h.reported && v.outOfWindow(h.last) })
	}
	var pastBound []trace.Ref
	for ref, h := range l.suspects {
		if h.reported {
			continue
		}
		active, seen := h.active(v, t.Still), unfinished
		if m.Overdue && active {
			seen = cutOff
		}
		// One reconcile may write a status many times. That is a loop only if reconciles keep coming.
		fewReconciles := v.Operator.metered() && v.Operator.reconciles()-h.reconcilesBefore <= t.LoopFactor*bound
		tooEarly := fewReconciles && !h.beyondStatus && !m.Overdue
		if class := h.loop(v, seen); class != "" && !tooEarly {
			report.Findings = append(report.Findings, l.report(v, class, ref, h))
			continue
		}
		report.MoreToCome = report.MoreToCome || h.active(v, t.JustNow)
		switch {
		case !active:
			delete(l.suspects, ref) // Its next change brings it back.
		case h.counted-h.stages() > bound:
			pastBound = append(pastBound, ref)
		}
	}
	slices.SortFunc(report.Findings, func(a, b Finding) int { return a.Object.Compare(b.Object) })
	if len(pastBound) > 0 {
		last := slices.MaxFunc(pastBound, trace.Ref.Compare)
		report.Holds = []Hold{{Reason: last.String() + " is past the change bound"}}
	}
	return report
}

// end judges what has passed the bound and has not been reported.
func (l *Loops) end(v *View, e *Event) (report Report) {
	over := map[trace.Ref]*history{}
	for ref, h := range l.objects {
		if !h.reported && h.counted > v.Step.ChangeBound {
			over[ref] = h
		}
	}
	settled, failed := e.End.Settled, e.Failed
	for _, ref := range world.SortedRefs(over) {
		h, seen := over[ref], unfinished
		stoppedByFailure := failed && !settled && !e.End.Unawaited
		if stoppedByFailure && h.active(v, v.Thresholds.Still) {
			seen = cutOff
		}
		class := h.loop(v, seen)
		switch {
		case class != "" && (h.beyondStatus || !settled):
		case settled && v.Step.Kind != trace.Observe && h.counted-h.stages() > v.Step.ChangeBound:
			class = trace.OverBudget
		default:
			continue
		}
		f := l.report(v, class, ref, h)
		report.Findings, failed = append(report.Findings, f), failed || !v.Masks.Known(f)
	}
	return report
}

// report returns the finding on a history. A known loop is forgotten, so that the object's other
// fields are counted afresh.
func (l *Loops) report(v *View, class trace.Class, ref trace.Ref, h *history) Finding {
	f := loopFinding(v, class, ref, h)
	h.reported, f.IfKnown.Loop = true, class != trace.OverBudget
	if f.IfKnown.Loop && v.Masks.Known(f) {
		delete(l.objects, ref)
		delete(l.suspects, ref)
	}
	return f
}

func loopFinding(v *View, class trace.Class, ref trace.Ref, h *history) Finding {
	times, span := words.Count(h.changes, "time"), words.Brief(h.last-h.first)
	var f Finding
	switch class {
	case trace.Fight:
		f = NewFinding(class, ref, "changed %s in %s and keeps returning to earlier content", times, span)
	case trace.Churn:
		f = NewFinding(class, ref, "changed %s in %s and keeps taking new values", times, span)
	case trace.RecreateLoop:
		f = NewFinding(class, ref, "was created %s in %s, each time with a new UID", words.Count(h.creations, "time"), span)
	default:
		f = NewFinding(class, ref, "changed %s in %s before it came to rest; the bound is %d", times, span, v.Step.ChangeBound)
	}
	if class != trace.RecreateLoop {
		f.Fields = h.fields(2)
		if len(f.Fields) == 0 {
			f.Fields = h.fields(1)
		}
		f.Fields = h.markIncidental(f.Fields)
	}
	f.Writers, f.Period, f.Controllers = h.writers, h.period(), v.Operator.BusySince(h.last-2*h.period())
	return f
}

// Conclude reports whatever else a probe changed.
func (l *Loops) Conclude(v *View, o Outcome) Report {
	judged := o.Settled || o.Failed
	if v.Step.Kind != trace.Probe || !judged {
		return Report{}
	}
	changed := maps.Clone(l.objects)
	maps.DeleteFunc(changed, func(_ trace.Ref, h *history) bool { return h.reported })
	return l.probes.conclude(v, o, changed)
}
