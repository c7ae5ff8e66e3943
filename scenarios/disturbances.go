package scenarios

import (
	"regexp"
	"slices"
)

// RepairedAssertion is the step that says that drift has been undone.
const RepairedAssertion = "it is repaired"

var disturbing = regexp.MustCompile(`^(someone (deletes|sets|removes) |a peer sets |(its|the operator's) |the operator (will be killed|restarts with) )`)

// Disturbs reports whether the text of a step is a disturbance, or an assertion that needs one.
func Disturbs(text string) bool { return disturbing.MatchString(text) || text == RepairedAssertion }

// Workload is a route whose last steps are worth disturbing.
type Workload struct {
	Route Route
	// From is the index of the first such step.
	From int
}

// Workloads returns, for each component, installing it beside what it requires, uninstalling it and installing it
// again; and the upgrade from each older version.
func (m *Model) Workloads() (workloads []Workload) {
	for i, with := range m.needs {
		without := with &^ (1 << i)
		before, install := m.canonical(without), m.between(without, with)
		workloads = append(workloads, Workload{Route: slices.Concat(before, install, m.between(with, without), install), From: len(before)})
	}
	for _, full := range m.fullStates() {
		for _, version := range m.versions {
			route := slices.Concat(Route{{Action: StartAt, Version: version}}, m.canonical(full), Route{{Action: Upgrade}})
			workloads = append(workloads, Workload{Route: route, From: len(route) - 1})
		}
	}
	return workloads
}
