package detect

import (
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/internal/words"
)

// Readiness finds not-ready in a component that is not as it should be, and in a process that ends.
type Readiness struct{ Base }

// Observe reports a process that has ended unasked.
func (*Readiness) Observe(v *View, e *Event) Report {
	p := e.Process
	if p == nil || p.Exit == "" {
		return Report{}
	}
	f := NewFinding(trace.NotReady, trace.Ref{Kind: "Process", Name: p.Name}, "ended unasked: %s", p.Exit)
	f.Evidence = p.LogTail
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

// Check holds the step open for components that are not as they should be.
func (*Readiness) Check(v *View, m Moment) (report Report) {
	for _, w := range m.Sample.Waiting {
		f := NewFinding(trace.NotReady, trace.Ref{Kind: "Component", Name: w.Component}, "%s after %s", w.Why, words.Brief(v.Now-v.Step.At))
		f.Evidence, f.IfKnown = v.Logs.lastError(), Excuse{Degrades: true}
		report.Holds = append(report.Holds, Hold{Reason: w.Component + " " + w.Why, Since: v.Step.LastChange, Finding: f, Rank: RankWaiting})
	}
	return report
}
