// Package disturbances derives the cases of drift, peers, crashes, errors and lag from what an operator did
// in two undisturbed runs. It knows no cluster and no clock.
package disturbances

import (
	"fmt"
	"slices"
	"strings"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/scenarios"
)

// Case is one scenario: some disturbances between two routes.
type Case struct {
	Name          string
	Before, After scenarios.Route
	Disturbances  []trace.Disturbance
	// Spare means that it is like others, and runs only in an exhaustive exploration.
	Spare bool
}

// Route returns all of the case's steps.
func (c Case) Route() scenarios.Route {
	route := slices.Clone(c.Before)
	for _, d := range c.Disturbances {
		route = append(route, scenarios.Step{Action: scenarios.Disturb, Disturbance: d})
	}
	return append(route, c.After...)
}

// Only returns the case with just the disturbances at some indexes.
func (c Case) Only(indexes ...int) Case {
	all := c.Disturbances
	c.Disturbances = nil
	for _, i := range indexes {
		c.Disturbances = append(c.Disturbances, all[i])
	}
	return c
}

// Key tells one of the case's disturbances from those of any other case, unless they meet the same step.
func (c Case) Key(i int) string {
	return c.Before.String() + "\n" + c.Disturbances[i].Text() + "\n" + c.After.String()
}

// Generate returns the cases of a part. The lessons take turns, and each has its most valuable first.
func Generate(part trace.Part, lessons []Lesson) []Case {
	generate := map[trace.Part]func(Lesson) []Case{
		trace.Drift: drift, trace.Peers: peers, trace.Crashes: crashes, trace.Errors: failures, trace.Lag: lag,
	}[part]
	var queues [][]Case
	for _, lesson := range lessons {
		queues = append(queues, slices.DeleteFunc(generate(lesson), func(c Case) bool { return len(c.Disturbances) == 0 }))
	}
	return inTurns(queues)
}

// inTurns takes the first of each queue, then the second of each, and so on.
func inTurns(queues [][]Case) (cases []Case) {
	for turn, more := 0, true; more; turn++ {
		more = false
		for _, queue := range queues {
			if turn < len(queue) {
				cases, more = append(cases, queue[turn]), true
			}
		}
	}
	return cases
}

// chunks returns the case in pieces of so many disturbances at most.
func (c Case) chunks(size int) (cases []Case) {
	for chunk := range slices.Chunk(c.Disturbances, size) {
		piece := c
		piece.Disturbances = chunk
		cases = append(cases, piece)
	}
	return cases
}

// spare marks cases as such.
func spare(cases []Case) []Case {
	for i := range cases {
		cases[i].Spare = true
	}
	return cases
}

// prune splits disturbances into the first few of each sort, and those that are like them.
func prune(all []trace.Disturbance, few int) (kept, alike []trace.Disturbance) {
	seen := map[string]int{}
	for _, d := range all {
		generated, segments := strings.Contains(d.Object.Name, "*"), d.Path.Segments()
		sort := fmt.Sprint(d.Kind, d.Operation, d.Object.Kind, generated, d.Removes, segments[:min(2, len(segments))])
		if seen[sort]++; seen[sort] <= few {
			kept = append(kept, d)
		} else {
			alike = append(alike, d)
		}
	}
	return kept, alike
}
