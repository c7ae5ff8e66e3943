package verdict

import (
	"slices"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/detect"
)

// check asks every detector about a sample, and combines their holds.
func (j *Judge) check(sample *trace.Sample) {
	var all detect.Report
	if j.view.Scenario.Disturbed.Held > 0 {
		j.step.progress = j.step.evidence(sample)
		j.step.progress.Reason = "a watch of the operator's is held back"
		return
	}
	moment := detect.Moment{Sample: sample, Overdue: j.step.overdue()}
	for _, d := range j.detectors {
		report := d.Check(j.view, moment)
		j.take(&report)
		all.Holds, all.MoreToCome = append(all.Holds, report.Holds...), all.MoreToCome || report.MoreToCome
	}
	if j.step.progress.Done {
		return // A detector has called a halt.
	}
	all.Holds = j.dropExcused(j.dropKnown(sample, j.dropAbsent(sample, all.Holds)))
	if j.haltAtUndeclared(sample, all.Holds) {
		return
	}
	j.reportRipe(all.Holds)
	j.step.advance(sample, &all)
}

// dropKnown reports the holds that are known findings. It drops them, and those that they excuse.
func (j *Judge) dropKnown(sample *trace.Sample, holds []detect.Hold) (left []detect.Hold) {
	v := j.view
	var excusing []detect.Hold
	still := v.Now-v.Step.LastChange >= v.Thresholds.Still
	for _, h := range holds {
		switch {
		case h.Rank == detect.RankNone:
			left = append(left, h)
		case j.scenario.accountsFor(v, h.Finding):
		case !j.maskable(h):
			left = append(left, h)
		default:
			j.report(h.Finding)
			// Unrest that is known is ignored from now on, and is the cause of nothing else.
			if still && h.Rank != detect.RankUnrest {
				excusing = append(excusing, h)
			}
		}
	}
	return slices.DeleteFunc(left, func(h detect.Hold) bool {
		excused := slices.ContainsFunc(excusing, func(known detect.Hold) bool { return known.Excuses(h) })
		// An edit is applied as far as it can be without the operand, as it is where that is declared absent.
		onlyOperands := excused && v.Step.Edits != "" && !slices.ContainsFunc(excusing, func(known detect.Hold) bool { return !j.operands.Cause(v, sample, known) })
		j.step.excuse(detect.Excuse{Degrades: excused && !onlyOperands && h.Rank != detect.RankSpinning})
		return excused
	})
}

// maskable reports whether a hold is a known finding that has had its time to clear by itself.
func (j *Judge) maskable(h detect.Hold) bool {
	f, isNew := j.scenario.resolve(h.Finding)
	return f.excused() && (!isNew || j.view.Now-h.Since >= j.view.Thresholds.MaskAfter)
}

// reportRipe turns the ripe holds of the top rank into findings.
func (j *Judge) reportRipe(holds []detect.Hold) {
	stuck := j.step.stuck()
	ripe := func(h detect.Hold) bool { return h.Ripe == detect.Now || h.Ripe == detect.WhenStuck && stuck }
	top := detect.RankNone
	for _, h := range holds {
		if ripe(h) {
			top = max(top, h.Rank)
		}
	}
	if top == detect.RankNone {
		return
	}
	for _, h := range holds {
		if h.Rank == top && (ripe(h) || h.Ripe == detect.WithOthers) {
			j.report(h.Finding)
		}
	}
}
