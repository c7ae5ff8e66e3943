package detect

import (
	"maps"
	"slices"
	"time"

	"github.com/settle-harness/settle/harness/trace"
)

// Terminals finds not-ready in a controller that has given up: its reconciles end in errors that are not retried.
type Terminals struct {
	Base

	errors, successes counters
	// since holds the controllers that have not succeeded since a terminal error, and when that was.
	since   map[string]time.Duration
	answers answers
}

// Observe follows the outcomes of reconciles.
func (d *Terminals) Observe(v *View, e *Event) Report {
	if e.Scenario != nil {
		d.answers = answers{}
	}
	if e.Scenario != nil || e.Process != nil {
		d.since = map[string]time.Duration{}
	}
	d.answers.follow(e)
	d.errors.follow(e, func(c trace.Controller) int { return c.TerminalErrors }, func(name string) {
		if _, ok := d.since[name]; !ok {
			d.since[name] = v.Now
		}
	})
	// A success within the same sample may have come later.
	succeeded := func(c trace.Controller) int { return c.Reconciles - c.Errors - c.TerminalErrors }
	d.successes.follow(e, succeeded, func(name string) { delete(d.since, name) })
	return Report{}
}

// Check holds the step open for each controller that has given up. An event may yet bring a reconcile that succeeds.
func (d *Terminals) Check(v *View, m Moment) (report Report) {
	if v.Step.Kind == trace.Observe {
		return report
	}
	for _, name := range slices.Sorted(maps.Keys(d.since)) {
		for _, e := range d.errorsOf(v, name) {
			// A component that it keeps from being ready is the better name for it.
			behind := func(w trace.Waiting) bool { return w.Inferred == nil && (e == nil || errorOf(v, &w) == e) }
			if slices.ContainsFunc(m.Sample.Waiting, behind) {
				continue
			}
			f := NewFinding(trace.NotReady, controllerRef(name), "has given up with a terminal error")
			f.Controllers, f.Cause, f.Evidence = []string{name}, e.cause(), e.evidence()
			f.IfKnown = Excuse{Degrades: true}
			hold := Hold{Reason: "controller " + name + " has given up", Since: d.since[name], Finding: f, Rank: RankFailing}
			if absentOperand.MatchString(f.Cause) {
				// A warning must excuse nothing else.
				hold.Finding.Warning, hold.Finding.Summary, hold.Finding.IfKnown, hold.Rank = true, f.Summary+"; "+noOperands, Excuse{}, RankPending
			}
			report.Holds = append(report.Holds, hold)
		}
	}
	return report
}

// errorsOf returns a controller's terminal errors that still matter. One that the log does not show is nil.
func (d *Terminals) errorsOf(v *View, name string) []*loggedError {
	recent := d.since[name] - v.Thresholds.Still
	errors := v.Logs.matching(func(e *loggedError) bool { return e.by(name) && e.Terminal() && e.last >= recent })
	if len(errors) == 0 {
		errors = append(errors, nil)
	}
	removing := len(v.Step.Off) > 0 || len(v.Step.Installed) == 0 && v.Step.Edits == ""
	return oneForEachCause(slices.DeleteFunc(errors, func(e *loggedError) bool {
		gone := removing
		if e != nil && e.Object.Kind != "" {
			gone = v.World.Object(e.Object) == nil
		}
		return gone || d.answers.explain(e)
	}))
}
