package explore

import (
	"context"
	"fmt"
	"slices"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/scenarios"
	"github.com/settle-harness/settle/scenarios/generate/disturbances"
)

// mostWorkloads is how many routes a part disturbs by default, and mostEdits how many of them end in an edit.
const (
	mostWorkloads = 12
	mostEdits     = 4
)

// undisturbed returns the case without its disturbances, and whether it had any.
func (c Case) undisturbed() (_ Case, disturbed bool) {
	steps := len(c.Route) + len(c.Lines)
	c.Route = slices.DeleteFunc(slices.Clone(c.Route), func(s scenarios.Step) bool { return s.Action == scenarios.Disturb })
	c.Lines = slices.DeleteFunc(slices.Clone(c.Lines), func(l trace.Line) bool { return scenarios.Disturbs(l.Text) })
	c.Purpose = trace.Rehearsal
	return c, len(c.Route)+len(c.Lines) < steps
}

// rehearse runs each written case that has disturbances twice without them. Cases with the same other steps share that.
func (r *runner) rehearse(ctx context.Context, cases []Case) {
	var plain []Case
	index := map[string]int{}
	of := map[int]int{}
	for i, c := range cases {
		rehearsal, disturbed := c.undisturbed()
		if !disturbed || len(rehearsal.Steps()) == 0 {
			continue
		}
		key := c.File + Render("", "", Case{Route: rehearsal.Route, Lines: rehearsal.Lines})
		if _, known := index[key]; !known {
			index[key], plain = len(plain), append(plain, rehearsal, rehearsal)
		}
		of[i] = index[key]
	}
	results := r.runUnreported(ctx, plain)
	for i, at := range of {
		cases[i].Rehearsed = results[at].Status == verdict.Pass && results[at+1].Status == verdict.Pass
	}
}

// runUnreported runs cases whose findings do not count, side by side.
func (r *runner) runUnreported(ctx context.Context, cases []Case) []verdict.Scenario {
	results := make([]verdict.Scenario, len(cases))
	r.pool.each(ctx, len(cases), func(e Executor, i int) {
		c := cases[i]
		c.Masked = r.known()
		results[i], _ = r.pool.execute(ctx, e, c, r.hasTime)
	})
	return results
}

// workloads returns this shard's routes to disturb.
func (e *explorer) workloads() (mine []scenarios.Workload) {
	all, edited := e.plan.Model.Workloads(), e.edited
	if !e.plan.Exhaustive && len(all) > mostWorkloads {
		e.report.Unchecked = append(e.report.Unchecked, fmt.Sprintf("disturbances of %d more installs and upgrades, which take --exhaustive", len(all)-mostWorkloads))
		all = all[:mostWorkloads]
	}
	if !e.plan.Exhaustive {
		edited = edited[:min(len(edited), mostEdits)]
	}
	for i, w := range all {
		if e.plan.takes(i) {
			mine = append(mine, w)
		}
	}
	for _, route := range edited {
		mine = append(mine, scenarios.Workload{Route: route, From: len(route) - 1})
	}
	return mine
}

// learn runs each workload twice undisturbed. The first run's findings count, and it is repeated past them.
func (e *explorer) learn(ctx context.Context, part trace.Part) (lessons []disturbances.Lesson) {
	workloads := e.workloads()
	cases := make([]Case, len(workloads))
	for i, w := range workloads {
		scenario := trace.Scenario{Name: "Undisturbed: " + w.Route.String(), Feature: Title, Part: part, Footprints: true, Tags: []string{scenarios.NoProbeTag}}
		cases[i] = Case{Scenario: scenario, Route: w.Route}
	}
	first := e.runAll(ctx, cases)
	for round := 2; round <= MaxSetbacks; round++ {
		for i := range cases {
			if len(first[i].Failing()) > 0 {
				first[i] = e.runAll(ctx, retitled(cases[i:i+1], round))[0]
			}
		}
	}
	for i := range cases {
		cases[i].Purpose = trace.Rehearsal
	}
	for i, second := range e.runUnreported(ctx, cases) {
		learned := disturbances.Learn(workloads[i], sound(first[i].Scenario), sound(second), verdict.NamePattern)
		if from := workloads[i].From + len(learned); from < len(workloads[i].Route) && e.pool.going(ctx) && e.hasTime() {
			e.report.Unchecked = append(e.report.Unchecked,
				fmt.Sprintf("disturbances of %q: it does not reach its state twice when undisturbed", workloads[i].Route[from].Text()))
		}
		lessons = append(lessons, learned...)
	}
	return lessons
}

// sound returns a scenario's footprints up to the first action that did not reach its state.
func sound(s verdict.Scenario) []trace.Footprint {
	actions := slices.DeleteFunc(slices.Clone(s.Steps), func(step verdict.Step) bool { return step.Kind != trace.Action })
	end := slices.IndexFunc(actions, func(step verdict.Step) bool { return step.Status != verdict.Pass || step.Unchecked != "" })
	if end < 0 {
		return s.Learned
	}
	return s.Learned[:min(end, len(s.Learned))]
}
