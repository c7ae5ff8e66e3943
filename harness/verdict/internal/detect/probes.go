package detect

import (
	"maps"
	"slices"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/world"
	"github.com/settle-harness/settle/internal/words"
)

// probes finds not-idempotent in what a probe changed.
//
// A forced reconcile also stands in for a pending timer, and so may do the next stage of some work.
// Work ends, and a fault does not: such a probe is repeated until it changes nothing, or too often.
type probes struct {
	// sleepers are the controllers that had a timer pending when the first of a row of probes began.
	sleepers []string
	// rounds counts the probes in the row that changed something, and changed is what they changed.
	rounds  int
	changed map[trace.Ref]*history
	boots   boots
}

type objectField struct {
	object trace.Ref
	path   trace.Path
}

// Stage is what forced reconciles did in place of a timer. A route that had to wait for the timer lacks it.
type Stage struct {
	Object trace.Ref
	// Paths is empty if the object was created or deleted.
	Paths []trace.Path
}

func (p *probes) observe(v *View, e *Event) {
	p.boots.observe(e)
	switch {
	case e.Scenario != nil:
		*p = probes{boots: p.boots}
	case e.Step != nil && e.Step.Kind != trace.Probe:
		p.rounds, p.changed = 0, nil
	case e.Step != nil && p.rounds == 0:
		p.sleepers = v.Timers.sleepers()
	}
}

// conclude judges the objects that a probe has changed.
func (p *probes) conclude(v *View, o Outcome, changed map[trace.Ref]*history) (report Report) {
	var suspects []trace.Ref
	for _, ref := range world.SortedRefs(changed) {
		h := changed[ref]
		f := notIdempotent(ref, h)
		if f.Warning = p.boots.harmless(v, ref, h); f.Warning {
			f.Summary = "gets a new certificate or time when the operator starts"
		}
		if f.Warning || !p.mayBeStage(v, h) || v.Masks.Known(f) {
			report.Findings = append(report.Findings, f)
		} else {
			suspects = append(suspects, ref)
		}
	}
	failed := o.Failed || slices.ContainsFunc(report.Findings, func(f Finding) bool { return !v.Masks.Known(f) })
	switch {
	case len(suspects) == 0:
		p.endRow(v, &report)
	case failed || p.rounds >= v.Thresholds.LoopFactor*v.Step.ChangeBound || p.repeats(changed, suspects):
		for _, ref := range suspects {
			report.Findings = append(report.Findings, notIdempotent(ref, changed[ref]))
		}
		p.rounds, p.changed = 0, nil
	default:
		p.extendRow(changed, suspects)
		report.ProbeAgain = true
	}
	return report
}

// mayBeStage reports whether a timer could have made the change as one stage of its work. A new time, a
// way back, and a new value for a Secret's key are no progress.
func (p *probes) mayBeStage(v *View, h *history) bool {
	return len(p.sleepers) > 0 && h.returns == 0 && h.creations*h.deletions == 0 && (h.progressed || h.creations+h.deletions > 0) &&
		!h.rekeyed && v.Thresholds.KnowsHabits()
}

// repeats reports whether a field is back at a value that it had earlier in the row.
func (p *probes) repeats(changed map[trace.Ref]*history, refs []trace.Ref) bool {
	return slices.ContainsFunc(refs, func(ref trace.Ref) bool {
		return p.changed[ref] != nil && p.changed[ref].revisitedBy(changed[ref])
	})
}

func (p *probes) extendRow(changed map[trace.Ref]*history, refs []trace.Ref) {
	if p.rounds++; p.changed == nil {
		p.changed = map[trace.Ref]*history{}
	}
	for _, ref := range refs {
		if p.changed[ref] == nil {
			p.changed[ref] = changed[ref]
		} else {
			p.changed[ref].absorb(changed[ref])
		}
	}
}

// endRow settles what earlier probes changed, now that one has changed nothing. One change, by a controller
// that goes on sleeping, may as well be something that it does only when it starts.
func (p *probes) endRow(v *View, report *Report) {
	stillSleeping := v.Timers.sleepers()
	ranOut := slices.ContainsFunc(p.sleepers, func(name string) bool { return !slices.Contains(stillSleeping, name) })
	for _, ref := range world.SortedRefs(p.changed) {
		h := p.changed[ref]
		switch {
		case p.rounds == 1 && !ranOut:
			f := notIdempotent(ref, h)
			f.Summary, f.Warning = f.Summary+", but only once; a pending timer might have done the same", true
			report.Findings = append(report.Findings, f)
		case h.creations+h.deletions > 0:
			report.Stages = append(report.Stages, Stage{Object: ref})
		default:
			report.Stages = append(report.Stages, Stage{Object: ref, Paths: slices.Collect(maps.Keys(h.paths))})
		}
	}
	p.rounds, p.changed = 0, nil
}

func notIdempotent(ref trace.Ref, h *history) Finding {
	what := "changed " + words.Count(h.changes, "time")
	switch {
	case h.creations > 0 && h.deletions > 0:
		what = "was replaced"
	case h.creations > 0:
		what = "was created"
	case h.deletions > 0:
		what = "was deleted"
	}
	f := NewFinding(trace.NotIdempotent, ref, "%s when the operator reconciled a cluster at rest again", what)
	f.Fields, f.Writers = h.fields(1), h.writers
	return f
}
