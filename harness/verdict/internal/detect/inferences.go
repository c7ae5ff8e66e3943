package detect

import (
	"slices"
	"time"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/world"
	"github.com/settle-harness/settle/internal/words"
)

// noOperands names the limit of settle's clusters.
const noOperands = "that may be settle's limit, since no operand runs here"

// Inferences finds not-ready in a component that has no `ready`, by the conditions of its target.
//
// No operand runs under settle, so a resource that waits for one is not the operator's fault. It is blamed
// only if there is a sign of another cause, or nothing to wait for. Otherwise it gets a warning.
type Inferences struct {
	Base

	// wasReady holds the components that were ready at rest, by intent. unattainable holds those that have been
	// waited for in vain. Both last as long as the trace.
	wasReady     map[readyIn]bool
	unattainable map[trace.Ref]bool

	// operands holds the objects that only something outside settle's clusters would bring to life.
	operands   map[trace.Ref]bool
	answers    answers
	complaints complaints
	// progress is when the operator last changed more than a status.
	progress time.Duration
	waiting  []trace.Waiting
}

type readyIn struct {
	component trace.Ref
	intent    string
}

// Observe follows what the operator makes.
func (d *Inferences) Observe(v *View, e *Event) Report {
	if d.wasReady == nil {
		d.wasReady, d.unattainable = map[readyIn]bool{}, map[trace.Ref]bool{}
	}
	switch c := e.Change; {
	case e.Scenario != nil:
		d.operands, d.answers = map[trace.Ref]bool{}, answers{}
	case e.Step != nil:
		d.waiting = nil
	case e.Sample != nil:
		d.waiting = e.Sample.Waiting
	case c != nil && c.Op == trace.Deleted:
		delete(d.operands, c.Object)
	case c != nil && c.Op == trace.Created && isOperand(c):
		d.operands[c.Object] = true
	}
	if e.Role == Charged && !world.StatusOnly(e.Change.Fields) {
		d.progress = v.Now
	}
	d.answers.follow(e)
	d.complaints.follow(v, e)
	return Report{}
}

// isOperand reports whether a new object is a workload, or anything of the operator's that is more than stored data.
func isOperand(c *trace.Change) bool {
	switch ref := c.Object; ref.Group {
	case "apps", "batch":
		return true
	case "rbac.authorization.k8s.io", "apiextensions.k8s.io", "admissionregistration.k8s.io", "coordination.k8s.io", "events.k8s.io":
		return false
	case "":
		return ref.Kind == "Pod" || ref.Kind == "Service" || ref.Kind == "PersistentVolumeClaim"
	}
	return c.Actor == trace.Operator
}

// Check holds the step open for each resource that is not ready. One that is not blamed gets a quiet window, once.
func (d *Inferences) Check(v *View, _ Moment) (report Report) {
	patient := v.Now-max(v.Step.At, d.progress) < patience(v)
	for _, w := range d.unready(v) {
		e := d.standingError(v, w.Target)
		hold := awaiting(v, w.Inferred.Component, &w, e)
		switch {
		case d.blames(v, &w, e):
			hold.Finding.Evidence = append(hold.Finding.Evidence, "read from "+w.Target.String()+", since the profile gives the component no `ready`")
			report.Holds = append(report.Holds, hold)
		case patient && !d.unattainable[w.Inferred.Component]:
			report.Holds = append(report.Holds, Hold{Reason: hold.Reason})
		}
	}
	return report
}

// patience is how long to wait for something that may rightly never happen.
func patience(v *View) time.Duration { return min(v.Bounds.QuietFor, v.Step.Bound/2) }

// Conclude warns of the resources that are not ready at rest, and remembers those that are.
func (d *Inferences) Conclude(v *View, o Outcome) (report Report) {
	if !o.Inspected {
		return report
	}
	for _, w := range d.waiting {
		if w.Inferred != nil && w.Inferred.Readiness == trace.Current {
			d.wasReady[readyIn{w.Inferred.Component, v.Step.Key()}] = true
			delete(d.unattainable, w.Inferred.Component)
		}
	}
	for _, w := range d.unready(v) {
		e := d.standingError(v, w.Target)
		if d.blames(v, &w, e) {
			continue // A known finding has excused it.
		}
		d.unattainable[w.Inferred.Component] = true
		f := NewFinding(trace.NotReady, w.Inferred.Component, "%s after %s; %s", w.Why, words.Brief(v.Now-v.Step.At), noOperands)
		f.Evidence = append(e.evidence(), "to have it checked, give the component a `ready` that can hold while no container runs")
		f.Warning, f.Cause = true, "no operand runs here"
		report.Findings = append(report.Findings, f)
	}
	return report
}

// unready returns the first component on each target that is not ready, unless that is the answer to an edit.
func (d *Inferences) unready(v *View) (all []trace.Waiting) {
	seen := map[trace.Ref]bool{}
	for _, w := range d.waiting {
		if w.Inferred == nil || seen[w.Target] || d.answers[w.Target] {
			continue
		}
		failing := w.Inferred.Readiness == trace.Unstated && keepsFailingOn(v, w.Target)
		if failing {
			w.Why = "cannot be reconciled"
		}
		if failing || w.Inferred.Unready() {
			all, seen[w.Target] = append(all, w), true
		}
	}
	return all
}

// keepsFailingOn reports whether a failing controller has an error about an object.
func keepsFailingOn(v *View, target trace.Ref) bool {
	return slices.ContainsFunc(v.Operator.failing(), func(name string) bool {
		return slices.ContainsFunc(retriedErrors(v, name), func(e *loggedError) bool { return e != nil && e.about(target) })
	})
}

// blames reports whether it is the operator's fault if a resource stays as it is.
func (d *Inferences) blames(v *View, w *trace.Waiting, e *loggedError) bool {
	switch {
	// A failing controller outranks this finding. If that is known, the step is behind its mask.
	case d.wasReady[readyIn{w.Inferred.Component, v.Step.Key()}] || len(v.Operator.failing()) > 0:
		return true
	case absentOperand.MatchString(e.cause()) || absentOperand.MatchString(w.Why):
		return false
	case e != nil && !d.complaints.passed(v, e), w.Inferred.Readiness == trace.Stalled:
		return true
	}
	return w.Inferred.Readiness == trace.InProgress && len(d.operands) == 0
}

// standingError returns an error about a resource that no progress has followed, or nil. An error that is
// retried is left to [Backoffs], where there are metrics. One that names no object must have come with each reconcile.
func (d *Inferences) standingError(v *View, target trace.Ref) *loggedError {
	stands := func(e *loggedError) bool {
		if e.Returned() && !e.Terminal() {
			return !v.Operator.metered() && !e.lostRace() && e.count >= v.Thresholds.Recurring && retryIsDue(v, e)
		}
		return !e.lostRace() && e.last >= d.progress
	}
	everyTime := max(2, min(v.Thresholds.Recurring, v.Operator.reconciles()))
	return v.Logs.best(
		func(e *loggedError) bool { return e.about(target) && stands(e) },
		func(e *loggedError) bool {
			return e.anonymous() && e.Object.Name == "" && e.count >= everyTime && stands(e)
		},
	)
}
