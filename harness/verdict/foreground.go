package verdict

import "github.com/settle-harness/settle/harness/verdict/internal/detect"

// Deletion is how the operator has answered a deletion in the foreground, as of the latest sample.
type Deletion struct {
	// Idle means that it has nothing to do but what is known, and Answered that it has finished a reconcile
	// since the deletion or its start.
	Idle, Answered bool
	// Suspect means that it has rebuilt a child several times, and Judged that this has become a finding.
	Suspect, Judged bool
}

// Deletion returns the state of the open step's deletion in the foreground.
func (j *Judge) Deletion() Deletion {
	o := &j.view.Operator
	deletion := Deletion{Idle: o.Idle || j.step.circling(), Answered: !o.Unanswered}
	for _, d := range j.detectors {
		if rebuilds, ok := d.(*detect.Rebuilds); ok {
			deletion.Suspect, deletion.Judged = rebuilds.State() == detect.MaybeRebuilding, rebuilds.State() == detect.IsRebuilding
		}
	}
	return deletion
}
