package verdict

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/internal/words"
)

const (
	// maskAfter is how long a hold that would be a known finding is given to clear by itself.
	maskAfter = 2 * time.Second
	// stallAfter is a pause between samples that means settle itself was not running.
	stallAfter = 2 * time.Second
	// stuckAfter is how long nothing must have moved for lateness to be called a failure.
	stuckAfter = 5 * time.Second
)

// Progress is the state of the open step, as of its latest sample.
type Progress struct {
	// AtRest means that every piece of evidence says that the cluster has settled.
	AtRest bool
	// Done means that waiting longer is useless: there is a finding, or time has run out.
	Done bool
	// Reason says what the step is waiting for.
	Reason string
	// Quiet is the time since the operator last changed anything or was given something to do.
	Quiet time.Duration
}

// Progress returns the state of the open step.
func (j *Judge) Progress() Progress {
	if j.step == nil {
		return Progress{Done: true}
	}
	return j.step.progress
}

// rank orders the holds by how much they explain: a refused write explains a failing controller,
// which explains a component that is not ready. Only the top rank is reported.
type rank int

const (
	rankNone rank = iota
	rankPending
	rankWaiting
	rankSpinning
	rankStorm
	rankFailing
	rankStuck
	rankRefused
	rankUnrest
)

// hold is a reason why the step has not settled.
type hold struct {
	reason string
	since  time.Duration
	// finding is what the hold becomes if it lasts to the deadline, or as soon as it is due.
	// A hold of rankNone has none.
	finding  Finding
	rank     rank
	due      bool
	onMasked func()
}

func (j *Judge) observeWrite(w *trace.Write) {
	j.world.written[w.Object] = true
	j.scenario.census.wrote(w)
	j.operator.cue, j.operator.previous = j.now, nil
	j.operator.unseen = j.operator.unseen || w.Awaited
	j.operator.progressed()
	j.step.laps, j.step.rested, j.step.progress.AtRest = 0, false, false
}

func (j *Judge) observeSample(s *trace.Sample) {
	step := j.step
	if pause := j.now - step.lastSample; pause > stallAfter {
		step.stalled += pause
	}
	step.lastSample = j.now
	if !step.rested {
		step.Starved += s.Starved
	}
	if s.Traffic != step.traffic || s.Busy != "" {
		step.lastTraffic, step.traffic = j.now, s.Traffic
	}
	idle := j.operator.observe(s, j.now)
	if step.progress.Done {
		return
	}
	elapsed := j.now - step.At - step.stalled
	overdue := elapsed > step.Bound && !step.rested && step.Kind != trace.Observe

	if step.Kind == trace.Observe {
		j.forgetOld()
	}
	suspect, overBound := j.findLoops(overdue)
	holds := j.unmasked(slices.Concat(j.growth(), j.rejections(), j.deletions(), j.backoffs(), j.storms(), j.spinning(), j.waiting(s)))
	if overBound != nil {
		holds = append(holds, hold{reason: overBound.String() + " is past the change bound"})
	}
	// Lateness is the operator's failure only if it has stopped trying, or hangs with CPU to spare.
	hung := j.now-step.lastTraffic >= stuckAfter && step.Starved < elapsed/4
	j.reportHolds(holds, overdue, idle || hung || j.circling())

	p := Progress{Quiet: j.quiet(), Reason: j.unrest(s, holds, idle)}
	switch {
	case step.failing && step.Kind != trace.Observe:
		p.Done = !suspect || j.now-step.failedAt > grace
	case p.Reason == "":
		p.AtRest = true
		if !step.rested {
			step.rested, step.Took = true, j.now-step.At
			if j.needsWindow(s) {
				step.Took = max(step.lastChange, j.operator.cue) - step.At
			}
		}
	default:
		p.Done = step.Kind != trace.Observe && elapsed > 2*step.Bound+j.bounds.QuietFor
	}
	step.progress = p
}

func (j *Judge) quiet() time.Duration { return j.now - max(j.step.lastChange, j.operator.cue) }

// circling reports whether the operator is busy only with known loops: that they have gone round
// many times without changing anything else shows that the rest of the work is done.
func (j *Judge) circling() bool {
	return j.step.laps > 2*j.step.maxChanges && j.quiet() >= time.Second && j.operator.circled()
}

// needsWindow reports whether there is no evidence that the operator has reacted.
func (j *Judge) needsWindow(s *trace.Sample) bool { return !s.Metered || j.operator.unseen }

// unrest says why the cluster is not at rest, or returns "".
func (j *Judge) unrest(s *trace.Sample, holds []hold, idle bool) string {
	quiet, circling := j.quiet(), j.circling()
	switch {
	case len(holds) > 0:
		return holds[0].reason
	case s.Busy != "" && !circling:
		return s.Busy
	case !idle && !circling:
		return "the operator is busy: " + cmp.Or(strings.Join(j.operator.busySince(j.now), ", "), "requests or events are arriving")
	case j.needsWindow(s) && quiet < j.bounds.QuietFor:
		return "no reconcile is known to have run, so the cluster must stay quiet for " + j.bounds.QuietFor.String()
	}
	return ""
}

// unmasked drops the holds that known findings account for, and those that they explain.
func (j *Judge) unmasked(holds []hold) []hold {
	excused := rankNone
	holds = slices.DeleteFunc(holds, func(h hold) bool {
		if h.rank == rankNone || j.known(h.finding) == (Known{}) {
			return false
		}
		if _, ok := j.recorded(h.finding); !ok && j.now-h.since < maskAfter {
			return false
		}
		j.report(h.finding)
		if h.onMasked != nil {
			h.onMasked()
		}
		if h.rank != rankUnrest && j.now-j.step.lastChange >= time.Second {
			excused = max(excused, h.rank)
		}
		return true
	})
	return slices.DeleteFunc(holds, func(h hold) bool {
		explained := h.rank != rankNone && h.rank < excused && explains(excused, h.rank)
		j.step.degraded = j.step.degraded || explained && h.rank != rankSpinning
		return explained
	})
}

// explains reports whether a known finding of one rank accounts for a hold of a lower one.
func explains(known, other rank) bool {
	if known == rankStorm || other == rankStorm || other == rankSpinning {
		return known == rankStorm && other == rankSpinning
	}
	return known >= rankFailing && other <= rankFailing
}

// reportHolds turns the holds that are due, and at the deadline those that have stopped moving,
// into findings.
func (j *Judge) reportHolds(holds []hold, overdue, stopped bool) {
	stuck := overdue && stopped && j.now-j.step.lastStir >= min(stuckAfter, j.step.Bound/2)
	ripe := func(h hold) bool {
		switch h.rank { //nolint:exhaustive // The other ranks wait for a cluster that has stopped moving.
		case rankNone:
			return false
		case rankStorm, rankSpinning:
			return h.due
		case rankUnrest:
			return overdue
		case rankRefused, rankFailing:
			return h.due || stuck || overdue && j.now-h.since >= j.step.Bound/2
		}
		return stuck
	}
	top := rankNone
	for _, h := range holds {
		if ripe(h) {
			top = max(top, h.rank)
		}
	}
	for _, h := range holds {
		if top != rankNone && h.rank == top && (ripe(h) || top == rankStorm && j.now-h.since >= stormAfter/2) {
			j.report(h.finding)
		}
	}
}

// waiting holds the step open for components that are not as they should be.
func (j *Judge) waiting(s *trace.Sample) (holds []hold) {
	for _, w := range s.Waiting {
		f := newFinding(trace.NotReady, trace.Ref{Kind: "Component", Name: w.Component}, "%s after %s", w.Why, words.Brief(j.now-j.step.At))
		if j.operator.lastErrorLine != "" {
			f.Evidence = []string{j.operator.lastErrorLine}
		}
		holds = append(holds, hold{
			reason: w.Component + " " + w.Why, since: j.step.lastChange, finding: f, rank: rankWaiting,
			onMasked: func() { j.step.degraded = true },
		})
	}
	return holds
}
