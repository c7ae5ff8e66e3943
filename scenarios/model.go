// Package scenarios turns a set of components into routes through their
// states, writes routes as Gherkin, and shrinks a route that fails.
//
// A [State] is a set of installed components, a [Transition] leads from one
// state to another in one [Step], and a [Route] is a list of steps from the
// empty state. The package knows no cluster and no clock: equal arguments give
// equal results.
package scenarios

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/settle-harness/settle/harness/trace"
)

// MaxComponents is the size of the largest model.
const MaxComponents = 64

// Component is something that can be installed.
type Component struct {
	Name string
	// Requires names the components that are installed whenever this one is.
	Requires []string
	// Conflicts names those that never are. It holds in both directions.
	Conflicts []string
	// Unmanageable tells that the component can be left unmanaged.
	Unmanageable bool
	// Standalone tells that it does not hang on the top-level resource.
	Standalone bool
	// Resource is nil if it has no object to edit.
	Resource *Resource
}

// Intent is everything that the user has asked of the cluster.
type Intent = trace.Intent

// State is the key of an [Intent] of components alone. The zero value is the empty state.
type State string

// NewState returns the state in which the named components are installed.
func NewState(names ...string) State {
	return StateOf(Intent{Installed: sortedSet(names)})
}

// StateOf returns the state in which an intent's components are installed.
func StateOf(intent Intent) State { return State(intent.Components().Key()) }

func sortedSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// Names returns the installed components, sorted.
func (s State) Names() []string {
	if s == "" {
		return nil
	}
	return strings.Split(string(s), "+")
}

// Transition is a change of state that takes one step.
type Transition struct{ From, To State }

// Key identifies the transition across runs, in the form "a+b>b+c".
func (t Transition) Key() string { return string(t.From) + ">" + string(t.To) }

// set holds components as bits, in the model's order.
type set uint64

func (s set) has(other set) bool { return s&other == other }

// members yields the index of each component in the set.
func (s set) members(yield func(int) bool) {
	for ; s != 0 && yield(bits.TrailingZeros64(uint64(s))); s &= s - 1 {
	}
}

// Model holds the rules of what can be installed. It is safe for concurrent use.
type Model struct {
	components []Component
	index      map[string]int
	// needs holds each component with all that it requires, directly or not.
	needs    []set
	rivals   []set
	versions []string
	topLevel bool
}

// NewModel checks that every component can be installed. Versions are the older
// versions of the operator. TopLevel tells that the components hang on a
// resource that can be deleted.
func NewModel(components []Component, versions []string, topLevel bool) (*Model, error) {
	if len(components) > MaxComponents {
		return nil, fmt.Errorf("%d components are more than the limit of %d", len(components), MaxComponents)
	}
	m := &Model{
		components: slices.Clone(components),
		index:      map[string]int{},
		needs:      make([]set, len(components)),
		rivals:     make([]set, len(components)),
		versions:   slices.Sorted(slices.Values(versions)),
		topLevel:   topLevel,
	}
	for _, version := range versions {
		if !versionName.MatchString(version) {
			return nil, fmt.Errorf("%q cannot name a version in a step", version)
		}
	}
	for i, component := range components {
		if !isName(component.Name) {
			return nil, fmt.Errorf("%q cannot name a component in a step", component.Name)
		}
		if _, repeated := m.index[component.Name]; repeated {
			return nil, fmt.Errorf("two components are named %s", component.Name)
		}
		m.index[component.Name] = i
	}
	if err := m.relate(); err != nil {
		return nil, err
	}
	return m, nil
}

func (m *Model) relate() error {
	for i, component := range m.components {
		var err error
		if m.needs[i], err = m.set(component.Requires); err != nil {
			return fmt.Errorf("what %s requires: %w", component.Name, err)
		}
		rivals, err := m.set(component.Conflicts)
		if err != nil {
			return fmt.Errorf("what %s conflicts with: %w", component.Name, err)
		}
		m.rivals[i] |= rivals
		for rival := range rivals.members {
			m.rivals[rival] |= 1 << i
		}
	}
	for via := range m.needs {
		for i := range m.needs {
			if m.needs[i].has(1 << via) {
				m.needs[i] |= m.needs[via]
			}
		}
	}
	for i, component := range m.components {
		if m.needs[i].has(1 << i) {
			return fmt.Errorf("%s is in a cycle of requirements", component.Name)
		}
		m.needs[i] |= 1 << i
	}
	for i, component := range m.components {
		if err := m.check(m.needs[i]); err != nil {
			return fmt.Errorf("%s can never be installed: %w", component.Name, err)
		}
	}
	return nil
}

// breach returns two components whose rule the state breaks.
func (m *Model) breach(state set) (component, other int, found bool) {
	for i := range state.members {
		if others := m.needs[i]&^state | m.rivals[i]&state; others != 0 {
			return i, bits.TrailingZeros64(uint64(others)), true
		}
	}
	return 0, 0, false
}

func (m *Model) allows(state set) bool {
	_, _, found := m.breach(state)
	return !found
}

func (m *Model) check(state set) error {
	component, other, found := m.breach(state)
	switch {
	case !found:
		return nil
	case state.has(1 << other):
		return fmt.Errorf("%s conflicts with %s", m.components[component].Name, m.components[other].Name)
	default:
		return fmt.Errorf("%s requires %s", m.components[component].Name, m.components[other].Name)
	}
}

func (m *Model) set(names []string) (set, error) {
	var all set
	for _, name := range names {
		i, known := m.index[name]
		if !known {
			return 0, fmt.Errorf("unknown component %q", name)
		}
		all |= 1 << i
	}
	return all, nil
}

// allowedSet converts a state, which must keep to the model's rules.
func (m *Model) allowedSet(state State) (set, error) {
	installed, err := m.set(state.Names())
	if err != nil {
		return 0, err
	}
	return installed, m.check(installed)
}

func (m *Model) names(components set) []string {
	var names []string
	for i := range components.members {
		names = append(names, m.components[i].Name)
	}
	return names
}

func (m *Model) state(installed set) State { return NewState(m.names(installed)...) }

// between returns the route, of one step or none, from one state to another.
func (m *Model) between(from, to set) Route {
	if from == to {
		return nil
	}
	return Route{{Install: m.names(to &^ from), Uninstall: m.names(from &^ to)}}
}

// Canonical returns the route that reaches a state one component at a time.
// Each step installs the first component, in the model's order, whose
// requirements are met.
func (m *Model) Canonical(state State) (Route, error) {
	installed, err := m.allowedSet(state)
	if err != nil {
		return nil, err
	}
	return m.canonical(installed), nil
}

func (m *Model) canonical(goal set) Route {
	var route Route
	for installed := set(0); installed != goal; {
		for i := range (goal &^ installed).members {
			if next := installed | 1<<i; next.has(m.needs[i]) {
				route, installed = append(route, m.between(installed, next)...), next
				break
			}
		}
	}
	return route
}
