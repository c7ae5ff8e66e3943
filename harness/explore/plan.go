package explore

import (
	"fmt"
	"slices"
	"time"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/reports"
	"github.com/settle-harness/settle/scenarios"
)

// Plan is what an exploration is to cover.
type Plan struct {
	Model *scenarios.Model
	// Parts are those to explore. Without any, that is the orders.
	Parts []trace.Part
	// Exhaustive runs every case of the parts, and not only the most valuable.
	Exhaustive bool
	// Shard is the share of the parts' cases to run. Transitions and Extras hold only that of the orders.
	Shard       reports.Shard
	Transitions []scenarios.Transition
	// Extras are the other ways in and out.
	Extras []scenarios.Scenario
	Seed   int64
	// Budget, if not zero, is the time after which no new step is begun.
	Budget time.Duration
	// Shrink has the route to each finding shrunk.
	Shrink bool
}

// NewPlan returns the plan that covers all of a model, and shrinks.
func NewPlan(model *scenarios.Model) Plan {
	return Plan{Model: model, Parts: trace.Parts(), Transitions: model.Transitions(), Extras: model.Extras(), Shrink: true}
}

func (p Plan) has(part trace.Part) bool {
	return slices.Contains(p.Parts, part) || len(p.Parts) == 0 && part == trace.Orders
}

// takes reports whether the nth piece of a part's work falls to this shard.
func (p Plan) takes(n int) bool { return !p.Shard.Partial() || n%p.Shard.Count == p.Shard.Index-1 }

// Title is that of the feature that generated cases belong to.
const Title = "Exploration"

// Cases returns the cases that an exploration on so many clusters begins with.
func (p Plan) Cases(parts int) (cases []Case, err error) {
	if p.has(trace.Orders) {
		cases, err = p.tours(p.Transitions, scenarios.CoverOptions{Parts: parts}, 1)
		cases = append(cases, p.extras()...)
	}
	if p.has(trace.Edits) && err == nil {
		var edits []Case
		edits, err = p.editCases()
		cases = append(cases, edits...)
	}
	if pairs, _ := p.pairs(); p.has(trace.Instances) {
		for _, pair := range pairs {
			cases = append(cases, pair.together(trace.Test)...)
		}
	}
	return cases, err
}

// tours returns cases that make the wanted transitions, numbered from first.
func (p Plan) tours(wanted []scenarios.Transition, options scenarios.CoverOptions, first int) (cases []Case, err error) {
	options.Seed = p.Seed
	routes, err := p.Model.Cover(wanted, options)
	for i, route := range routes {
		scenario := trace.Scenario{Name: fmt.Sprintf("Tour %d", first+i), Feature: Title, Part: trace.Orders, Tags: []string{"@transitions"}}
		cases = append(cases, Case{Scenario: scenario, Route: route})
	}
	return cases, err
}

func (p Plan) extras() (cases []Case) {
	for _, extra := range p.Extras {
		c := Case{Scenario: trace.Scenario{Name: extra.Name, Feature: Title, Part: trace.Orders}, Route: extra.Route}
		for _, tag := range extra.Tags {
			c.Tags = append(c.Tags, "@"+tag)
		}
		cases = append(cases, c)
	}
	return cases
}
