package detect

import (
	"slices"
	"strings"

	"github.com/settle-harness/settle/harness/trace"
)

// Leniency is what becomes of the holds of a step whose input may be to blame.
type Leniency struct {
	Holds []Hold
	// Trouble is the failure that has been let pass, and Findings what is left to say of it.
	Trouble  string
	Findings []Finding
}

// Excuse drops the failures that follow an edit which was expected to be refused, or which settle has made up: then
// the operator has answered it, or the scenario is only there to find out. It turns those that follow a second instance
// into collisions.
func (r *Replies) Excuse(v *View, s *trace.Scenario, holds []Hold) Leniency {
	answer, step := r.answer(v), v.Step
	madeUp := s.Part == trace.Edits && len(r.history.Paths) > 0
	freshInstall := s.Part == trace.Edits && s.Purpose != trace.Test && step.Edits != ""
	expected := step.Edit.Refusable || r.expected && len(r.refused) > 0
	beside := step.HasBoth() && step.AddsSecond()
	lenient := expected || freshInstall || madeUp && (s.Purpose != trace.Test || answer.text != "")
	if !lenient && !beside {
		return Leniency{Holds: holds}
	}
	failure := slices.IndexFunc(holds, func(h Hold) bool { return h.fails(v) })
	patience := v.Thresholds.Still
	if failure < 0 && !answer.explicit {
		// Readiness may only be late.
		patience = min(v.Thresholds.StuckAfter, step.Bound/2)
		if len(v.Timers.sleepers()) > 0 {
			patience = max(patience, min(v.Bounds.QuietFor, step.Bound/2)+v.Thresholds.Still)
		}
	}
	if beside {
		return r.collide(v, holds, failure, v.Now-step.LastStir >= max(patience, v.Thresholds.RefusalQuiet))
	}
	// A failing operator may go on changing its status, and then the cluster is never still.
	due := v.Now-step.LastStir >= patience || failure >= 0 && v.Now-max(step.At, holds[failure].Since) >= v.Thresholds.StuckAfter
	var l Leniency
	for _, h := range holds {
		class := h.Finding.Class
		switch {
		case class != trace.NotReady && class != trace.RejectedWrite:
			l.Holds = append(l.Holds, h)
		case !due || h.Rank == RankFailing && !h.fails(v):
			l.Holds = append(l.Holds, Hold{Reason: h.Reason, Since: h.Since})
		default:
			l.Trouble += strings.TrimSpace(h.Reason+" "+h.Finding.Cause) + "; "
			if class == trace.RejectedWrite && madeUp && !expected && answer.text != "" {
				f := h.Finding
				f.Warning, f.Summary = true, f.Summary+"; the operator passes that on as its answer to the edit"
				l.Findings = append(l.Findings, f)
			}
		}
	}
	if answer.unready && !answer.explicit && !due && !v.World.HasUnreadyPod() {
		l.Holds = append(l.Holds, Hold{Reason: r.object.String() + " is not ready since the edit"})
	}
	if l.Trouble = strings.TrimSuffix(l.Trouble, "; "); l.Trouble != "" {
		l.Holds = slices.DeleteFunc(l.Holds, func(h Hold) bool { return h.Rank == RankNone }) // They wait for what will not come.
	}
	return l
}

// fails reports whether the hold is for a refused write, or for a controller whose latest reconciles have failed.
func (h Hold) fails(v *View) bool {
	c := v.Operator.controllers[h.Finding.Object.Name]
	recovered := c != nil && !c.failed && c.terminalAt < v.Step.At
	return h.Rank == RankRefused || h.Rank == RankFailing && !recovered
}

// collide says what a failure means that follows a second instance.
func (r *Replies) collide(v *View, holds []Hold, failure int, due bool) (l Leniency) {
	if failure < 0 && !r.declinesSecond(v) {
		return Leniency{Holds: holds}
	}
	for _, h := range holds {
		switch class := h.Finding.Class; {
		case class != trace.NotReady && class != trace.RejectedWrite:
			l.Holds = append(l.Holds, h)
		case !due:
			l.Holds = append(l.Holds, Hold{Reason: h.Reason, Since: h.Since})
		default:
			l.Trouble = h.Reason
		}
	}
	if l.Trouble == "" || r.declinesSecond(v) {
		return l
	}
	f := holds[failure].Finding
	// Two resources that ask for one name or one port are the user's mistake.
	asksForIt := func(name string) bool { return strings.Contains(f.Cause, name) }
	if slices.ContainsFunc(namesInSpec(r.object, v.World.Object(r.object)), asksForIt) || strings.Contains(f.Cause, "already allocated") {
		return l
	}
	f.Class, f.Summary, f.IfKnown = trace.Collision, f.Summary+", beside another instance", Excuse{Degrades: true}
	l.Findings = []Finding{f}
	return l
}

// declinesSecond reports whether the operator has said that it does not take the second instance. An error about an
// object that the first one owns is no such answer.
func (r *Replies) declinesSecond(v *View) bool {
	answer := r.answer(v)
	passedOn := strings.Contains(answer.text, "already owned by") || strings.Contains(answer.text, "\" is invalid") || strings.Contains(answer.text, "\" already exists")
	return answer.explicit && !passedOn
}

// Contested turns a loop that begins with a second instance, on an object that the first one had, into a collision.
func Contested(v *View, f Finding) Finding {
	loops := f.Class == trace.Fight || f.Class == trace.Churn || f.Class == trace.RecreateLoop
	if !loops || v.Step == nil || !v.Step.HasBoth() || !v.Scenario.beforeBoth[f.Object] {
		return f
	}
	f.Class, f.Summary = trace.Collision, f.Summary+", now that there are two instances"
	return f
}
