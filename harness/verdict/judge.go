// Package verdict turns a trace into findings. It knows no cluster and no clock: time is what
// the events say, so a recording judged again gives what it gave live.
//
// A [Judge] takes the events of one trace in order. It hands each to the detectors, masks the
// findings that are known, and combines what they wait for into the [Progress] of the step. Findings
// about one scenario appear on its [Scenario]; those that take several routes to see come from [EndStates].
package verdict

import (
	"cmp"
	"slices"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/detect"
	"github.com/settle-harness/settle/harness/verdict/internal/world"
)

// Judge follows one trace. It is not safe for concurrent use.
type Judge struct {
	view      *detect.View
	detectors []detect.Detector
	// event is the one being dispatched. It is kept here so that it is not allocated each time.
	event  detect.Event
	masks  masks
	states *EndStates

	operands detect.Operands

	scenario  *openScenario
	step      *openStep
	done      []Scenario
	unchecked []string
	// probeAgain is what the latest step that ended has asked for.
	probeAgain bool
}

// NewJudge returns a judge that adds the end states it sees to states.
func NewJudge(states *EndStates) *Judge {
	return &Judge{view: detect.NewView(), detectors: detect.All(), states: states}
}

// Observe takes the next event.
func (j *Judge) Observe(e *trace.Event) {
	j.view.Now = e.At
	needsStep := e.Sample != nil || e.Write != nil || e.Read != nil || e.End != nil
	switch {
	case e.Header != nil:
		j.masks, j.operands.Rules = newMasks(e.Header), e.Header.Operands
		j.view.Follow(e)
	case e.Unchecked != nil:
		j.leaveUnchecked(e.Unchecked.What)
	case e.Scenario != nil:
		j.beginScenario(e)
	case j.scenario == nil:
		j.observeBetweenScenarios(e)
	case needsStep && j.step == nil:
	case e.Step != nil:
		j.beginStep(e)
	case e.End != nil:
		j.endStep(*e.End)
	case e.Result != nil:
		j.endScenario(e.Result)
	default:
		j.dispatch(e)
	}
}

func (j *Judge) observeBetweenScenarios(e *trace.Event) {
	switch {
	case e.Change != nil:
		j.view.Follow(e)
	case e.Gap != nil:
		j.leaveUnchecked("changes of " + e.Gap.Resource + ": " + e.Gap.Reason)
	}
}

func (j *Judge) leaveUnchecked(what string) {
	if !slices.Contains(j.unchecked, what) {
		j.unchecked = append(j.unchecked, what)
	}
}

// dispatch hands an event of the open scenario to the view, the accounts and every detector.
func (j *Judge) dispatch(e *trace.Event) {
	j.event = j.view.Follow(e)
	j.scenario.observe(j.view, &j.event)
	if j.step != nil {
		j.event.Failed = j.step.failed
		j.step.observe(&j.event)
	}
	for _, what := range j.operands.Observe(j.view, &j.event) {
		j.leaveUnchecked(what)
	}
	for _, d := range j.detectors {
		report := d.Observe(j.view, &j.event)
		j.take(&report)
	}
	if e.Expectation != nil {
		j.scenario.judgeRefusal(e.Expectation)
		j.take(new(j.scenario.behind.judge(e.Expectation.None)))
	}
	if e.Sample != nil && !j.step.progress.Done {
		j.check(e.Sample)
	}
}

// take acts on all of a detector's report but its holds.
func (j *Judge) take(r *detect.Report) {
	for _, f := range r.Findings {
		j.report(f)
	}
	if r.Inconclusive != "" {
		j.scenario.inconclusive(r.Inconclusive)
	}
	if r.Failure != "" {
		j.scenario.Failure = cmp.Or(j.scenario.Failure, r.Failure)
	}
	j.probeAgain = j.probeAgain || r.ProbeAgain
	j.states.ignoreStages(r.Stages)
	if r.Halt != "" && j.step != nil {
		j.step.progress = Progress{Done: true, Reason: r.Halt}
	}
}

// report adds a finding to the scenario, once. If it is known, its excuse applies.
func (j *Judge) report(found detect.Finding) {
	if j.scenario.accountsFor(j.view, found) {
		return
	}
	if !j.scenario.Known(found) {
		found = detect.Contested(j.view, found)
	}
	f, isNew := j.scenario.add(j.view, found)
	if found.Family != nil {
		j.view.Grown = j.view.Grown.With(*found.Family)
		j.states.ignore(*found.Family)
	}
	switch {
	case j.step == nil:
	case f.excused():
		j.excuse(found)
	case isNew:
		j.step.fail(j.view.Now)
	}
}

// excuse lets the step and the scenario go on past a known finding.
func (j *Judge) excuse(f detect.Finding) {
	j.scenario.behind.excused(f)
	ignored := &j.view.Scenario.Ignored
	if f.Family != nil {
		ignored.Families = ignored.Families.With(*f.Family)
	}
	if f.IfKnown.Loop {
		fields := maskedFields(f.Fields)
		paths := make([]trace.Path, len(fields))
		for i, field := range fields {
			paths[i] = field.Path
		}
		ignored.AddLoop(f.Object, paths...)
	}
	j.step.excuse(f.IfKnown)
}

// Finish ends a scenario that the trace left open.
func (j *Judge) Finish() {
	if j.scenario != nil {
		j.endScenario(&trace.Result{Aborted: "the trace ends before the scenario does"})
	}
}

func (j *Judge) beginScenario(e *trace.Event) {
	j.Finish()
	j.scenario = newOpenScenario(e, j.masks)
	j.view.Masks = j.scenario
	j.dispatch(e)
}

func (j *Judge) endScenario(result *trace.Result) {
	if j.step != nil {
		j.endStep(trace.End{})
	}
	j.scenario.requireFired()
	j.view.Follow(&trace.Event{At: j.view.Now, Result: result})
	j.done, j.scenario = append(j.done, j.scenario.close(result, j.view.Now)), nil
}

func (j *Judge) beginStep(e *trace.Event) {
	if j.step != nil {
		j.endStep(trace.End{Unawaited: true})
	}
	j.step, j.probeAgain = &openStep{view: j.view, lastSample: e.At}, false
	j.dispatch(e)
	j.step.Step = Step{Step: *e.Step, At: e.At, Bound: j.view.Step.Bound}
}

func (j *Judge) endStep(end trace.End) {
	step := j.step
	j.dispatch(&trace.Event{At: j.view.Now, End: &end})
	end = step.supported(end)
	outcome := step.outcome(end)
	if outcome.Inspected && step.comparable() {
		outcome.State = j.view.Snapshot()
	}
	for _, d := range j.detectors {
		if outcome.Inspected {
			j.take(&detect.Report{Findings: d.Inspect(j.view, outcome.State)})
		}
		j.take(new(d.Conclude(j.view, outcome)))
	}
	if outcome.State != nil && step.Installable() && j.scenario.staysComparable() {
		j.states.add(step.Intent, outcome.State, j.view, j.scenario)
	}
	trouble := step.Reply.Trouble
	step.Reply = j.scenario.replies.EndStep(j.view)
	step.Reply.Trouble = trouble
	j.scenario.addStep(step, end)
	j.view.CloseStep()
	j.step = nil
}

// Suspect reports whether ending the open step now would blame the state of the cluster for
// something new. A caller that can should then wait a little longer and look again, because an
// operator starved of CPU may look idle before it has done.
func (j *Judge) Suspect() bool {
	if j.step == nil || !j.step.comparable() || findsOut(j.scenario.Part, j.scenario.Purpose) {
		return false
	}
	state := j.view.Snapshot()
	for _, d := range j.detectors {
		if slices.ContainsFunc(d.Inspect(j.view, state), func(f detect.Finding) bool { return j.scenario.wouldFail(j.view, f) }) {
			return true
		}
	}
	if !j.step.Installable() || !j.scenario.staysComparable() {
		return false
	}
	if harmed, comparable := j.states.harmed(j.step.Intent, state, j.view, j.scenario); comparable {
		return harmed
	}
	if surprise, applies := j.states.surprisingAfterHistory(j.step.Intent, state, j.view, j.scenario); applies {
		return surprise
	}
	return j.states.surprising(j.step.Intent, state)
}

// ProbeAgain reports whether the probe that has just ended may have done work that was waiting for a timer.
// Only another probe can tell.
func (j *Judge) ProbeAgain() bool { return j.probeAgain }

// Unjudged reports whether the operator has changed something since the last step ended.
func (j *Judge) Unjudged() bool { return j.view.Unjudged }

// Timers returns those that the operator may have pending.
func (j *Judge) Timers() []Timer { return j.view.Timers.Pending() }

// Meets reports whether an expectation about an object holds, without recording anything.
func (j *Judge) Meets(e *trace.Expectation) bool {
	breach := detect.Breach(j.view, e)
	return len(breach.Findings) == 0 && breach.Failure == ""
}

// Progress returns the state of the open step.
func (j *Judge) Progress() Progress {
	if j.step == nil {
		return Progress{Done: true}
	}
	return j.step.progress
}

// Activity is one object that has changed in the open step: how often, how long ago, in which Paths,
// by which Writers, and the Class of its loop once that is known.
type Activity = detect.Activity

// Activity returns what has changed in the open step, the busiest first.
func (j *Judge) Activity() []Activity {
	for _, d := range j.detectors {
		if loops, ok := d.(*detect.Loops); ok && j.step != nil {
			return loops.Activity(j.view)
		}
	}
	return nil
}

// Scenarios returns the verdicts on the scenarios that have ended.
func (j *Judge) Scenarios() []Scenario { return j.done }

// Current returns the verdict so far on the open scenario, or nil.
func (j *Judge) Current() *Scenario {
	if j.scenario == nil {
		return nil
	}
	return &j.scenario.Scenario
}

// Unchecked lists the checks that could not be made.
func (j *Judge) Unchecked() []string { return j.unchecked }

// Changes returns how often the operator has changed the object in the open scenario, probes apart.
func (j *Judge) Changes(object trace.Ref) int { return j.view.Scenario.Changes[object] }

// Digest identifies the content of one object as the verdict compares it, without times and
// generations. Its method After takes the fields of a change and returns the digest that follows.
type Digest = world.Digest
