// Package detect holds the detectors, one for each family of classes, and the [View] of a trace that
// they read.
//
// A detector keeps its own state, changes nothing else, and never calls another. It answers with a
// [Report], and the judge decides what to make of it. A new class takes a row in the trace's table of
// classes, a detector, and a line in [All].
package detect

import (
	"time"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/world"
)

// All returns new detectors for one trace, in the order in which they are asked. The first hold is
// the one that a waiting step names.
func All() []Detector {
	return []Detector{
		&Growth{},
		&Rejections{},
		&Deletions{},
		&Panics{},
		&Backoffs{},
		&Terminals{},
		&Storms{},
		&NoOpUpdates{},
		&Readiness{},
		&Inferences{},
		&Silences{},
		&Rebuilds{},
		&Loops{},
		&Sightings{},
		&Lateness{},
		&Repairs{},
		&Peers{},
		&Leaks{},
		&Instances{},
		&UserObjects{},
		&BrokenCRDs{},
		&Unmanaged{},
		&Expectations{},
	}
}

// Detector looks for one family of classes.
type Detector interface {
	// Observe takes each event of a scenario, after the view has. A detector resets itself on a
	// Scenario or a Step. Every Step gets an End.
	Observe(v *View, e *Event) Report
	// Check is called at each sample of a step that is not yet done.
	Check(v *View, m Moment) Report
	// Inspect returns what is wrong with a cluster at rest. It changes nothing, because it is also
	// asked before the step has ended. The state is nil if it cannot be compared with another.
	Inspect(v *View, state world.Snapshot) []Finding
	// Conclude is called last for each step.
	Conclude(v *View, o Outcome) Report
}

// Base does nothing. A detector embeds it and adds the methods that it needs.
type Base struct{}

// Observe implements [Detector].
func (Base) Observe(*View, *Event) Report { return Report{} }

// Check implements [Detector].
func (Base) Check(*View, Moment) Report { return Report{} }

// Inspect implements [Detector].
func (Base) Inspect(*View, world.Snapshot) []Finding { return nil }

// Conclude implements [Detector].
func (Base) Conclude(*View, Outcome) Report { return Report{} }

// Moment is one sample of an open step.
type Moment struct {
	Sample *trace.Sample
	// Overdue means that the deadline has passed and the cluster is not at rest.
	Overdue bool
}

// Outcome is how a step ended.
type Outcome struct {
	// Settled means that the cluster came to rest, and Failed that the step has a failing finding.
	Settled, Failed bool
	// Inspected means that [Detector.Inspect] was called on State for the verdict.
	Inspected bool
	State     world.Snapshot
	// Took is the time to come to rest. Settle itself did not run for Stalled of it, and some process
	// waited for a CPU for Starved.
	Took, Stalled, Starved time.Duration
}

// Report is a detector's answer.
type Report struct {
	// Findings are certain.
	Findings []Finding
	// Holds keep the step open. Only [Detector.Check] may give them.
	Holds []Hold
	// MoreToCome asks that a step that has failed stay open a little longer, for further findings.
	MoreToCome bool
	// Inconclusive says why the scenario cannot pass, and Failure why it fails without a finding.
	Inconclusive, Failure string
	// Halt says why it is useless to wait any longer.
	Halt string
	// ProbeAgain means that a probe can be judged only by another, and Stages are what probes turned out to
	// have done in place of a timer.
	ProbeAgain bool
	Stages     []Stage
}

func found(findings ...Finding) Report { return Report{Findings: findings} }
