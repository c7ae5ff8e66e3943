package explore

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/reports"
	"github.com/settle-harness/settle/scenarios"
	"github.com/settle-harness/settle/scenarios/generate/disturbances"
)

// MaxSetbacks is how often an exploration starts again without having come any further: for one of the
// extras in all, and for the tours in a row.
const MaxSetbacks = 4

// Explore covers the plan, and is otherwise like [Run]. After a finding it starts again from a clean
// cluster, and goes past that finding from then on.
//
// It ends, whatever the operator does. A round of tours either takes a transition off the list or is
// a setback, so there are at most MaxSetbacks+1 rounds for each transition. Each step has a deadline, and
// shrinking takes no more steps than the search did.
func Explore(ctx context.Context, o Options, plan Plan, report *reports.Report) (Reproductions, error) {
	r := newRunner(o, report)
	r.masking = true
	if plan.Budget > 0 {
		r.deadline = time.Now().Add(plan.Budget)
	}
	if !plan.has(trace.Orders) {
		plan.Transitions = nil
	}
	for _, t := range plan.Transitions {
		report.Coverage.Planned = append(report.Coverage.Planned, t.Key())
	}
	e := &explorer{runner: r, plan: plan}
	for attempt := 1; attempt <= r.Repeat; attempt++ {
		for _, part := range trace.Parts() {
			if plan.has(part) {
				e.explore(ctx, part, attempt)
			}
		}
	}
	if !r.hasTime() {
		report.Unchecked = append(report.Unchecked, "whatever was left when the budget of "+plan.Budget.String()+" ran out")
	}
	if len(plan.Transitions) > 0 && r.pool.going(ctx) && !slices.ContainsFunc(report.Scenarios, checksTransition) {
		report.Doubts = append(report.Doubts, "no transition was checked")
	}
	differences := r.compareRoutes(ctx)
	if plan.Shrink {
		newShrinker(r, plan.Model).shrinkAll(ctx, differences)
	}
	return r.finish(ctx, differences)
}

func checksTransition(s reports.Scenario) bool {
	return len(s.Transitions()) > 0
}

// explorer decides what to run next.
type explorer struct {
	*runner

	plan Plan
	// tours counts those so far.
	tours int
	// wanted holds the transitions that are left, and avoid those that gave no verdict.
	wanted, avoid []scenarios.Transition
	// edited holds routes that end in an edit which is worth disturbing, the most valuable first.
	edited []scenarios.Route
	// installs tells, for each component that has been installed as it is, whether it reached its state.
	installs map[string]bool
	// lessons is what the undisturbed runs have shown, once they are learned.
	lessons []disturbances.Lesson
	learned bool
}

// explore runs one part, and counts its cases.
func (e *explorer) explore(ctx context.Context, part trace.Part, attempt int) {
	began := time.Now()
	var cases reports.PartCoverage
	var err error
	switch part {
	case trace.Orders:
		cases, err = e.orders(ctx, attempt)
	case trace.Edits:
		cases, err = e.edit(ctx, attempt)
	case trace.Instances:
		cases = e.instances(ctx, attempt)
	case trace.Drift, trace.Peers, trace.Crashes, trace.Errors, trace.Lag:
		cases = e.disturb(ctx, part, attempt)
	default:
		return
	}
	if err != nil {
		e.pool.stop(ctx, err)
	}
	cases.Part, cases.Took = part, time.Since(began)
	e.report.Coverage.Add(cases)
}

// orders covers the transitions and the extras. Each is a case.
func (e *explorer) orders(ctx context.Context, attempt int) (cases reports.PartCoverage, err error) {
	first := len(e.report.Scenarios)
	err = e.cover(ctx, attempt)
	tried := map[string]bool{}
	for _, s := range e.report.Scenarios[first:] {
		tried[s.Name] = true
		for _, transition := range s.Transitions() {
			tried[transition] = true
		}
	}
	for _, t := range e.plan.Transitions {
		if tried[t.Key()] {
			cases.Run++
		}
	}
	for _, extra := range e.plan.Extras {
		if tried[extra.Name] {
			cases.Run++
		}
	}
	cases.Left = len(e.plan.Transitions) + len(e.plan.Extras) - cases.Run
	return cases, err
}

// cover runs rounds of tours, and the extras, until each has been tried.
func (e *explorer) cover(ctx context.Context, attempt int) error {
	e.wanted, e.avoid = slices.Clone(e.plan.Transitions), nil
	extras := e.plan.extras()
	for round, setbacks := 1, 0; len(e.wanted)+len(extras) > 0 && e.pool.going(ctx) && e.hasTime(); round++ {
		tours, err := e.plan.tours(e.wanted, scenarios.CoverOptions{Parts: e.Parallel, Avoid: e.avoid}, e.tours+1)
		if err != nil {
			return err
		}
		e.tours += len(tours)
		wantedBefore, knownBefore := len(e.wanted), len(e.masked)
		results := e.runAll(ctx, e.inAttempt(attempt, slices.Concat(tours, retitled(extras, round))))
		for i, tour := range tours {
			e.tick(tour.Route, results[i])
		}
		extras = e.unfinished(extras, results[len(tours):], round)

		setbacks++
		if len(e.wanted) < wantedBefore {
			setbacks = 0
		}
		// With nothing new to go past, another round would stop at the same place.
		if setbacks > 0 && (setbacks > MaxSetbacks || len(e.masked) == knownBefore) {
			e.wanted = nil
		}
	}
	return nil
}

// tick takes the transitions that a tour has tried off the list.
func (e *explorer) tick(route scenarios.Route, result reports.Scenario) {
	tried := map[string]bool{}
	for _, step := range result.Steps {
		tried[step.Transition] = true
	}
	// A step that ends with neither rest nor a finding would do so again. It is left unchecked.
	if stuck := slices.IndexFunc(result.Lines, func(l trace.Line) bool { return l.Error != "" }); stuck >= 0 && len(result.Failing()) == 0 {
		walked, _ := e.plan.Model.Walk(route) // The model made the route.
		tried[walked[stuck].Key()], e.avoid = true, append(e.avoid, walked[stuck])
	}
	e.wanted = slices.DeleteFunc(e.wanted, func(t scenarios.Transition) bool { return tried[t.Key()] })
}

// unfinished returns the extras that a finding cut short, and that get another round.
func (e *explorer) unfinished(extras []Case, results []reports.Scenario, round int) (again []Case) {
	for i, result := range results {
		switch {
		case len(result.Failing()) == 0 || result.Lines[len(result.Lines)-1].Ran:
		case round <= MaxSetbacks:
			again = append(again, extras[i])
		default:
			e.report.Unchecked = append(e.report.Unchecked, fmt.Sprintf("the rest of %q: each try found something new before it", extras[i].Name))
		}
	}
	return again
}

// retitled returns the extras under the names that they have in a round.
func retitled(extras []Case, round int) []Case {
	extras = slices.Clone(extras)
	for i := range extras {
		switch {
		case round == 2:
			extras[i].Name += ", past what was found"
		case round > 2:
			extras[i].Name += fmt.Sprintf(", past what was found (try %d)", round)
		}
	}
	return extras
}
