package verdict

import (
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/detect"
)

// dropAbsent drops the holds that only operands cause which the profile declares absent.
func (j *Judge) dropAbsent(sample *trace.Sample, holds []detect.Hold) []detect.Hold {
	holds, excused := j.operands.Excuse(j.view, sample, holds)
	for _, what := range excused.Unchecked {
		j.leaveUnchecked(what)
	}
	j.scenario.behind.absent(excused)
	j.step.excuse(detect.Excuse{Degrades: excused.Undeleted != ""})
	return holds
}

// haltAtUndeclared ends the step as inconclusive if it waits for nothing but operands that the profile
// does not declare. It reports whether it has.
func (j *Judge) haltAtUndeclared(sample *trace.Sample, holds []detect.Hold) bool {
	why := j.operands.Halt(j.view, sample, holds)
	j.take(&detect.Report{Inconclusive: why, Halt: why})
	return why != ""
}

// Dialled returns the Service or the Pod that a host name or an address stands for, or else the zero value.
func (j *Judge) Dialled(host string) trace.Ref {
	ref, ok := j.view.World.Dialled(host)
	if !ok {
		return trace.Ref{}
	}
	return ref
}
