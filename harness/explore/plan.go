package explore

import (
	"fmt"
	"time"

	"github.com/settle-harness/settle/harness/trace"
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
	// Shrink has the route to each finding shrunk.
	Shrink bool
}

// NewPlan returns the plan that covers all of a model, and shrinks.
func NewPlan(model *scenarios.Model) Plan {
	return Plan{Model: model, Transitions: model.Transitions(), Extras: model.Extras(), Shrink: true}
}

// Title is that of the feature that generated cases belong to.
const Title = "Exploration"

// Cases returns the cases that an exploration on so many clusters begins with.
func (p Plan) Cases(parts int) ([]Case, error) {
	tours, err := p.tours(p.Transitions, scenarios.CoverOptions{Parts: parts}, 1)
	return append(tours, p.extras()...), err
}

// tours returns cases that make the wanted transitions, numbered from first.
func (p Plan) tours(wanted []scenarios.Transition, options scenarios.CoverOptions, first int) (cases []Case, err error) {
	options.Seed = p.Seed
	routes, err := p.Model.Cover(wanted, options)
	for i, route := range routes {
		scenario := trace.Scenario{Name: fmt.Sprintf("Tour %d", first+i), Feature: Title, Tags: []string{"@transitions"}}
		cases = append(cases, Case{Scenario: scenario, Route: route})
	}
	return cases, err
}

func (p Plan) extras() (cases []Case) {
	for _, extra := range p.Extras {
		c := Case{Scenario: trace.Scenario{Name: extra.Name, Feature: Title}, Route: extra.Route}
		for _, tag := range extra.Tags {
			c.Tags = append(c.Tags, "@"+tag)
		}
		cases = append(cases, c)
	}
	return cases
}
