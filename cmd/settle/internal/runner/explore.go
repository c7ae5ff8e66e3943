package runner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/settle-harness/settle/cmd/settle/internal/feature"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/reports"
	"github.com/settle-harness/settle/scenarios"
)

// Plan is what an exploration is to cover.
type Plan struct {
	Model       *scenarios.Model
	Transitions []scenarios.Transition
	// Extras are the other ways in and out.
	Extras []scenarios.Scenario
	Seed   int64
	// Budget, if not zero, is the time after which no new step is begun.
	Budget time.Duration
	Shrink bool
}

const exploration = "Exploration"

// tours returns routes that make the wanted transitions, numbered from first.
func (p Plan) tours(wanted, avoid []scenarios.Transition, parts, first int) (cases []feature.Case, routes []scenarios.Route, err error) {
	routes, err = p.Model.Cover(wanted, scenarios.CoverOptions{Parts: parts, Avoid: avoid, Seed: p.Seed})
	for i, route := range routes {
		scenario := trace.Scenario{Name: fmt.Sprintf("Tour %d", first+i), Feature: exploration, Tags: []string{"@transitions"}}
		cases = append(cases, feature.FromRoute(scenario, route.Texts()))
	}
	return cases, routes, err
}

func (p Plan) extras() (cases []feature.Case) {
	for _, extra := range p.Extras {
		scenario := trace.Scenario{Name: extra.Name, Feature: exploration}
		for _, tag := range extra.Tags {
			scenario.Tags = append(scenario.Tags, "@"+tag)
		}
		cases = append(cases, feature.FromRoute(scenario, extra.Route.Texts()))
	}
	return cases
}

// Cases returns the scenarios that an exploration on so many clusters begins with.
func (p Plan) Cases(parts int) ([]feature.Case, error) {
	tours, _, err := p.tours(p.Transitions, nil, parts, 1)
	return append(tours, p.extras()...), err
}

// Explore covers the plan. After a finding it starts again from a clean cluster, and goes past
// that finding from then on. At the end it shrinks the route to each.
func Explore(ctx context.Context, o Options, plan Plan, report *reports.Report) {
	defer func() { report.Took = time.Since(report.Started) }()
	for _, t := range plan.Transitions {
		report.Coverage.Planned = append(report.Coverage.Planned, t.Key())
	}
	execute(ctx, o, report, func(r *runner) {
		r.masking = true
		if plan.Budget > 0 {
			r.proceed = func() bool { return time.Since(report.Started) < plan.Budget }
		}
		for attempt := 1; attempt <= o.Repeat; attempt++ {
			if err := r.cover(ctx, plan, attempt); err != nil {
				r.abort(ctx, err)
			}
		}
		differences := r.compareRoutes(ctx, report.Shard.Count > 1)
		if plan.Shrink {
			differences = r.shrinkAll(ctx, plan.Model, differences)
		}
		for _, d := range differences {
			r.addDifference(d)
		}
	})
}

// cover runs rounds of tours until every transition has been tried.
func (r *runner) cover(ctx context.Context, plan Plan, attempt int) error {
	wanted, extras := slices.Clone(plan.Transitions), plan.extras()
	var avoid []scenarios.Transition
	for len(wanted)+len(extras) > 0 && r.going(ctx) {
		number := 1
		for _, s := range r.report.Scenarios {
			if slices.Contains(s.Tags, "@transitions") {
				number++
			}
		}
		tours, routes, err := plan.tours(wanted, avoid, r.Parallel, number)
		if err != nil {
			return err
		}
		cases := append(tours, extras...) //nolint:gocritic // Tours is used only for its length from here on.
		for i := range cases {
			if r.Repeat > 1 {
				cases[i].Attempt = attempt
			}
		}
		before, known := len(wanted), len(r.masked)
		results := r.runAll(ctx, cases)

		tried := map[string]bool{}
		for i, result := range results[:len(tours)] {
			for _, step := range result.Steps {
				tried[step.Transition] = true
			}
			// A step that ends with neither rest nor a finding would do so again. It is left unchecked.
			if stuck := slices.IndexFunc(result.Lines, func(l trace.Line) bool { return l.Error != "" }); stuck >= 0 && len(result.Failing()) == 0 {
				walked, _ := plan.Model.Walk(routes[i])
				tried[walked[stuck].Key()], avoid = true, append(avoid, walked[stuck])
			}
		}
		wanted = slices.DeleteFunc(wanted, func(t scenarios.Transition) bool { return tried[t.Key()] })
		extras = nil
		for i, result := range results[len(tours):] {
			if c := cases[len(tours)+i]; len(result.Failing()) > 0 && !result.Lines[len(result.Lines)-1].Ran {
				c.Name += ", past what was found"
				extras = append(extras, c)
			}
		}
		if len(wanted) == before && len(r.masked) == known {
			break
		}
	}
	if r.proceed != nil && !r.proceed() {
		r.report.Unchecked = append(r.report.Unchecked, "whatever was left when the budget of "+plan.Budget.String()+" ran out")
	}
	if !slices.ContainsFunc(r.report.Scenarios, checksTransition) && len(plan.Transitions) > 0 && r.going(ctx) {
		r.report.Doubts = append(r.report.Doubts, "no transition was checked")
	}
	return nil
}

func checksTransition(s reports.Scenario) bool {
	return slices.ContainsFunc(s.Steps, func(step verdict.Step) bool { return step.Transition != "" })
}
