// Package verdict turns a trace into findings. It knows no cluster and no clock: time is what
// the events say, so a recording judged again gives what it gave live.
//
// A [Judge] takes the events of one trace in order. Findings about one scenario appear on its
// [Scenario]; those that take several routes to see come from [EndStates].
package verdict

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/internal/words"
)

// Judge follows one trace. It is not safe for concurrent use.
type Judge struct {
	bounds    trace.Bounds
	masks     masks
	shared    bool
	states    *EndStates
	now       time.Duration
	world     world
	operator  operatorState
	scenario  *scenarioState
	step      *stepState
	done      []Scenario
	unchecked []string
	// atStart holds what the operator has ever made before any component was installed.
	atStart map[trace.Ref]bool
}

// scenarioState is what is remembered from step to step.
type scenarioState struct {
	Scenario

	// index holds the positions in Findings of each fingerprint: one masked, and one not, at most.
	index    map[string][]int
	route    route
	census   census
	refusals map[refusalKey]*refusal
	changes  map[trace.Ref]int
	// muted holds, for each object of a known loop, the paths that no longer count.
	muted    map[trace.Ref]map[trace.Path]bool
	warnings map[trace.Ref]string
	// from is the last settled state, or nil if the last step did not reach one.
	from      *string
	unawaited bool
}

// stepState is what is known of the open step.
type stepState struct {
	Step

	maxChanges int
	objects    map[trace.Ref]*history
	// suspects holds the objects that have changed often and lately.
	suspects map[trace.Ref]*history
	arrivals map[trace.Ref]*arrivals
	repeats  map[trace.Ref]*repeats
	// lastObject and lastChange are those of the latest change that counts against quiet.
	lastObject trace.Ref
	lastChange time.Duration
	// lastStir is the latest content change outside known loops, by anyone, and lastSample the latest sample.
	lastStir, lastSample time.Duration
	// laps counts turns of known loops since lastChange.
	laps int
	// stalled is time in which settle itself did not run.
	stalled time.Duration
	// lastTraffic is when the count of requests last moved, and traffic that count.
	lastTraffic time.Duration
	traffic     uint64
	failedAt    time.Duration
	failing     bool
	// degraded means that a known finding keeps the cluster from the state that was asked for.
	degraded bool
	progress Progress
	rested   bool
}

// NewJudge returns a judge that adds the end states it sees to states.
func NewJudge(states *EndStates) *Judge {
	return &Judge{bounds: trace.DefaultBounds(), states: states, world: newWorld(), atStart: map[trace.Ref]bool{}}
}

// Observe takes the next event.
func (j *Judge) Observe(e *trace.Event) {
	j.now = e.At
	switch {
	case e.Change != nil:
		j.observeChange(e.Change)
	case e.Header != nil:
		j.bounds, j.masks, j.shared = e.Header.Bounds, newMasks(e.Header), e.Header.Shared
	case e.Unchecked != nil:
		j.leaveUnchecked(e.Unchecked.What)
	case e.Gap != nil && j.scenario == nil:
		j.leaveUnchecked("changes of " + e.Gap.Resource + ": " + e.Gap.Reason)
	case e.Scenario != nil:
		j.beginScenario(e.Scenario)
	case j.scenario != nil:
		j.observeInScenario(e)
	}
}

func (j *Judge) leaveUnchecked(what string) {
	if !slices.Contains(j.unchecked, what) {
		j.unchecked = append(j.unchecked, what)
	}
}

func (j *Judge) observeInScenario(e *trace.Event) {
	switch {
	case e.Request != nil:
		j.observeRequest(e.Request)
	case e.Step != nil:
		j.beginStep(e.Step)
	case e.Result != nil:
		j.endScenario(e.Result)
	case e.Process != nil:
		j.observeProcess(e.Process)
	case e.Expectation != nil:
		j.observeExpectation(e.Expectation)
	case e.Log != nil:
		j.observeLog(e.Log)
	case e.Gap != nil:
		j.doubt("changes of " + e.Gap.Resource + " may have been missed: " + e.Gap.Reason)
	case j.step == nil:
	case e.Sample != nil:
		j.observeSample(e.Sample)
	case e.Write != nil:
		j.observeWrite(e.Write)
	case e.Read != nil:
		j.scenario.census.read(e.Read)
	case e.End != nil:
		j.endStep(e.End)
	}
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
func (j *Judge) Changes(object trace.Ref) int { return j.scenario.changes[object] }

// Finish ends a scenario that the trace left open.
func (j *Judge) Finish() {
	if j.scenario != nil {
		j.endScenario(&trace.Result{Aborted: "the trace ends before the scenario does"})
	}
}

func (j *Judge) beginScenario(s *trace.Scenario) {
	j.Finish()
	j.scenario = &scenarioState{
		Scenario: Scenario{Scenario: *s, At: j.now},
		index:    map[string][]int{},
		route:    route{fresh: true},
		census:   newCensus(),
		refusals: map[refusalKey]*refusal{},
		changes:  map[trace.Ref]int{},
		muted:    map[trace.Ref]map[trace.Path]bool{},
		warnings: map[trace.Ref]string{},
	}
}

func (j *Judge) endScenario(result *trace.Result) {
	if j.step != nil {
		j.endStep(&trace.End{})
	}
	s := &j.scenario.Scenario
	failure := cmp.Or(s.Failure, result.Failure)
	s.Result, s.Took, s.Doubt = *result, j.now-s.At, cmp.Or(result.Aborted, s.Doubt)
	s.Failure = failure
	if len(s.Steps) == 0 {
		s.Doubt = cmp.Or(s.Doubt, "no step reached the cluster")
	}
	switch {
	case s.Failure != "" || len(s.Failing()) > 0:
		s.Status = Fail
	case s.Doubt != "":
		s.Status = Inconclusive
	default:
		s.Status = Pass
	}
	j.done, j.scenario = append(j.done, *s), nil
}

func (j *Judge) beginStep(s *trace.Step) {
	if j.step != nil {
		j.endStep(&trace.End{Unawaited: true})
	}
	j.step = &stepState{
		Step:       Step{Step: *s, At: j.now, Bound: cmp.Or(s.Within, j.bounds.SettleWithin)},
		maxChanges: cmp.Or(s.MaxChanges, j.bounds.MaxChanges),
		objects:    map[trace.Ref]*history{},
		suspects:   map[trace.Ref]*history{},
		arrivals:   map[trace.Ref]*arrivals{},
		repeats:    map[trace.Ref]*repeats{},
		lastChange: j.now, lastStir: j.now, lastSample: j.now,
	}
	j.scenario.route.add(s)
	j.operator.beginStep(j.now, j.scenario.unawaited)
}

func (j *Judge) endStep(end *trace.End) {
	step, scenario := j.step, j.scenario
	if !step.rested {
		step.Took = j.now - step.At
	}
	j.reportLoops(end)
	if end.Settled && step.Kind != trace.Observe && !step.failing && step.progress.Reason != "" {
		end = &trace.End{} // It was judged live by other rules; by these, the evidence falls short.
	}
	if end.Settled || step.failing {
		j.reportProbe()
	}
	if end.Settled {
		j.reportAtRest()
	}
	switch {
	case step.failing:
		step.Status = Fail
	case end.Settled || end.Unawaited:
		step.Status = Pass
	default:
		step.Status = Inconclusive
		j.doubt(`"` + step.Text + `" did not come to rest: ` + cmp.Or(step.progress.Reason, "the recording stops"))
	}

	state := strings.Join(step.Installed, "+")
	if scenario.from != nil && *scenario.from != state && step.ComponentsOnly() && (end.Settled || step.failing) && !step.Upgrade {
		step.Transition = *scenario.from + ">" + state
	}
	scenario.from, scenario.unawaited = nil, end.Unawaited
	if end.Settled && step.ComponentsOnly() {
		scenario.from = &state
	}
	scenario.Steps, j.step = append(scenario.Steps, step.Step), nil
}

// reportAtRest makes the checks that need a cluster at rest.
func (j *Judge) reportAtRest() {
	step := j.step
	if step.Kind == trace.Observe {
		return
	}
	j.reportLateness(&step.Step, step.Took-step.stalled, step.Bound)
	var state *snapshot
	if step.Kind != trace.Probe && !step.degraded {
		state = j.snapshot()
	}
	for _, f := range j.censusFindings(state) {
		j.report(f)
	}
	j.keepCensus(state)
}

// reportLateness judges the time that a step took. Time in which the machine had no CPU to give
// may be nobody's fault, so lateness that it could explain is a doubt.
func (j *Judge) reportLateness(step *Step, took, bound time.Duration) {
	switch {
	case took-step.Starved > bound:
		j.report(newFinding(trace.OverBudget, trace.Ref{Kind: "Step", Name: step.Text},
			"came to rest after %s; the bound is %s", words.Brief(took), bound))
	case took > bound:
		j.doubt(fmt.Sprintf("%q took %s of %s allowed, but for %s of that the machine was short of CPU",
			step.Text, words.Brief(took), bound, words.Brief(step.Starved)))
	}
}

func (j *Judge) observeExpectation(e *trace.Expectation) {
	if e.Within != nil {
		for _, step := range slices.Backward(j.scenario.Steps) {
			if step.Kind != trace.Probe {
				j.reportLateness(&step, step.Took, *e.Within)
				break
			}
		}
		return
	}
	finding, failure := j.breach(e)
	if finding != nil {
		j.report(*finding)
	}
	j.scenario.Failure = cmp.Or(j.scenario.Failure, failure)
}

func (j *Judge) observeLog(l *trace.Log) {
	if l.Object.Kind != "" {
		j.scenario.warnings[l.Object] = l.Text
	} else if strings.Contains(l.Text, "ERROR") || strings.Contains(l.Text, `"error"`) {
		j.operator.lastErrorLine = l.Text
	}
}

// recorded returns the scenario's finding for the same cause.
func (j *Judge) recorded(f Finding) (Finding, bool) {
	for _, i := range j.scenario.index[f.Fingerprint] {
		if have := j.scenario.Findings[i]; have.Fails() || j.known(f) != (Known{}) {
			return have, true
		}
	}
	return Finding{}, false
}

func (j *Judge) known(f Finding) Known { return j.masks.known(f, j.scenario.Masked) }

// report adds a finding to the scenario, once, and tells whether it is masked.
func (j *Judge) report(f Finding) (masked bool) {
	if have, ok := j.recorded(f); ok {
		return !have.Fails()
	}
	f.Known, f.At = j.known(f), j.now
	if j.step != nil && j.step.Kind != trace.Probe {
		f.Step = j.step.Text
	}
	for _, step := range slices.Backward(j.scenario.Steps) {
		if f.Step == "" && step.Kind != trace.Probe {
			f.Step = step.Text
		}
	}
	if warning, ok := j.scenario.warnings[f.Object]; ok {
		f.Evidence = append(f.Evidence, warning)
	}
	j.scenario.index[f.Fingerprint] = append(j.scenario.index[f.Fingerprint], len(j.scenario.Findings))
	j.scenario.Findings = append(j.scenario.Findings, f)
	if f.Fails() && j.step != nil && !j.step.failing {
		j.step.failing, j.step.failedAt = true, j.now
	}
	return !f.Fails()
}

func (j *Judge) doubt(why string) { j.scenario.Doubt = cmp.Or(j.scenario.Doubt, why) }

// sortedRefs returns a map's keys in order, so that findings do not depend on map order.
func sortedRefs[V any](m map[trace.Ref]V) []trace.Ref {
	return slices.SortedFunc(maps.Keys(m), trace.Ref.Compare)
}
