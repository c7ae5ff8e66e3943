package detect

import (
	"cmp"
	"strings"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/internal/words"
)

// Readiness finds not-ready in a component that is not as the profile says it should be, and in a process
// that ends. If a panic has ended it, that is the finding.
type Readiness struct{ Base }

// Observe reports a process that has ended unasked.
func (*Readiness) Observe(v *View, e *Event) Report {
	p := e.Process
	if p == nil || p.Exit == "" {
		return Report{}
	}
	f := crashFinding(v, p)
	report := Report{Halt: "the operator is not running"}
	// An operator that cannot even start is more likely set up wrongly than at fault.
	starting := v.Step != nil && v.Step.Kind == trace.Start
	if !starting {
		report.Findings = []Finding{f}
	}
	if starting || v.Masks.Known(f) {
		report.Inconclusive = report.Halt + ": " + p.Exit
	}
	return report
}

func crashFinding(v *View, p *trace.Process) Finding {
	if crash := v.Logs.panics.crashOf(p.Name); crash != nil {
		f := panicFinding(v, crash, nil)
		f.Summary += ", which ended the process: " + p.Exit
		return f
	}
	f := NewFinding(trace.NotReady, processRef(p.Name), "ended unasked: %s", p.Exit)
	lastWords := v.Logs.best(func(e *loggedError) bool {
		return e.source == p.Name && !e.Returned() && v.Now-e.last <= v.Thresholds.Still
	})
	f.Cause, f.Evidence = cmp.Or(lastWords.cause(), p.Exit), p.LogTail
	return f
}

// Check holds the step open for components that are not as they should be.
func (*Readiness) Check(v *View, m Moment) (report Report) {
	for _, w := range m.Sample.Waiting {
		if w.Inferred == nil {
			report.Holds = append(report.Holds, awaiting(v, trace.Component(w.Component), &w, errorOf(v, &w)))
		}
	}
	return report
}

// awaiting returns the hold for a component that is not as it should be, with the error behind that, if any.
func awaiting(v *View, component trace.Ref, w *trace.Waiting, e *loggedError) Hold {
	f := NewFinding(trace.NotReady, component, "%s after %s", w.Why, words.Brief(v.Now-v.Step.At))
	f.Cause, f.Evidence, f.IfKnown = e.cause(), e.evidence(), Excuse{Degrades: true}
	return Hold{Reason: component.Name + " " + w.Why, Since: v.Step.LastChange, Finding: f, Rank: RankWaiting}
}

// errorOf returns the error that is most likely to keep a component from being ready, or nil.
func errorOf(v *View, w *trace.Waiting) *loggedError {
	// A returned error that still stands is found as the controller's, if there are metrics.
	stands := func(e *loggedError) bool {
		overcome := e.Returned() && !e.Terminal() && !retryIsDue(v, e)
		return !e.lostRace() && !overcome
	}
	namesake := func(e *loggedError) bool { return e.Controller != "" && strings.EqualFold(e.Controller, w.Component) }
	return v.Logs.best(
		func(e *loggedError) bool { return stands(e) && namesake(e) },
		func(e *loggedError) bool { return stands(e) && e.about(w.Target) },
		func(e *loggedError) bool { return stands(e) && e.anonymous() && e.last >= v.Step.At },
	)
}
