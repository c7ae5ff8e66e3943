package scenarios

import (
	"fmt"
	"slices"
)

// Extras returns the ways in and out that transitions leave untried, each as a
// scenario with a unique name, one tag and no closing lines:
//
//   - upgrade: from each older version, with as much installed as possible;
//   - deletion: of the top-level resource, both ways, and of each standalone component
//     in the foreground, and installing again;
//   - unmanaged: each component that can be, and back;
//   - interrupted: each component switched back before it has settled and, up to
//     [ExhaustiveUpTo] components, each installed while another is still settling.
func (m *Model) Extras() []Scenario {
	var extras []Scenario
	add := func(tag, name string, pieces ...Route) {
		extras = append(extras, Scenario{Name: name, Tags: []string{tag}, Route: slices.Concat(pieces...)})
	}
	for _, full := range m.fullStates() {
		names, install := FormatList(m.names(full)), m.between(0, full)
		for _, version := range m.versions {
			add("upgrade", fmt.Sprintf("Upgrade from %s with %s", version, names),
				Route{{Action: StartAt, Version: version}}, m.canonical(full), Route{{Action: Upgrade}})
		}
		if m.topLevel {
			add("deletion", "Delete in the background with "+names, install, Route{{Action: DeleteInBackground}}, install)
			add("deletion", "Delete in the foreground with "+names, install, Route{{Action: DeleteInForeground}}, install)
		}
	}
	for i, component := range m.components {
		with, without := m.needs[i], m.needs[i]&^(1<<i)
		install, uninstall := m.between(without, with), m.between(with, without)
		if component.Standalone {
			add("deletion", fmt.Sprintf("Uninstall %s in the foreground", component.Name),
				m.canonical(with), Route{{Uninstall: []string{component.Name}, Foreground: true}}, install)
		}
		if component.Unmanageable {
			add("unmanaged", fmt.Sprintf("Leave %s unmanaged and manage it again", component.Name),
				m.canonical(with), Route{{Action: Unmanage, Component: component.Name}}, install)
		}
		add("interrupted", fmt.Sprintf("Switch %s back before it has settled", component.Name),
			m.canonical(without), hurried(install), uninstall, install, hurried(uninstall), install)
	}
	if len(m.components) > ExhaustiveUpTo {
		return extras
	}
	for i, first := range m.needs {
		for j, second := range m.needs {
			if !first.has(second) && m.allows(first|second) {
				add("interrupted", fmt.Sprintf("Install %s before %s has settled", m.components[j].Name, m.components[i].Name),
					hurried(m.between(0, first)), m.between(first, first|second))
			}
		}
	}
	return extras
}

// hurried returns a route whose last step does not wait.
func hurried(route Route) Route {
	route = slices.Clone(route)
	route[len(route)-1].NoWait = true
	return route
}
