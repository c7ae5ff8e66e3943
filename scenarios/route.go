package scenarios

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Route is a list of steps that starts from the empty state.
type Route []Step

// Texts returns each step in Gherkin, without a keyword.
func (r Route) Texts() []string {
	texts := make([]string, len(r))
	for i, step := range r {
		texts[i] = step.Text()
	}
	return texts
}

// String returns the steps on one line.
func (r Route) String() string { return strings.Join(r.Texts(), "; ") }

// Walk returns the transition that each step of a route makes; From equals To
// for a step that leaves the state as it is. It fails on the first step that
// breaks the model's rules or has nothing to do.
func (m *Model) Walk(route Route) ([]Transition, error) {
	positions, err := m.positions(route)
	if err != nil {
		return nil, err
	}
	transitions := make([]Transition, len(route))
	for i := range route {
		transitions[i] = Transition{From: m.state(positions[i].installed), To: m.state(positions[i+1].installed)}
	}
	return transitions, nil
}

// position is all that the steps so far mean for the next one.
type position struct {
	installed, unmanaged     set
	started, deleted, behind bool
}

// positions returns the position before each step, and then the one after the last.
func (m *Model) positions(route Route) ([]position, error) {
	positions := make([]position, len(route)+1)
	for i, step := range route {
		var err error
		if positions[i+1], err = m.advance(positions[i], step); err != nil {
			return nil, fmt.Errorf("step %d, %s: %w", i+1, step.Text(), err)
		}
	}
	return positions, nil
}

func (m *Model) advance(at position, step Step) (position, error) {
	first := !at.started
	at.started = true
	switch step.Action {
	case Switch:
		return m.switched(at, step)
	case Unmanage:
		i, known := m.index[step.Component]
		if !known || !m.components[i].Unmanageable {
			return at, errors.New("no component of that name can be left unmanaged")
		}
		if !(at.installed &^ at.unmanaged).has(1 << i) {
			return at, errors.New("it is not installed and managed")
		}
		at.unmanaged |= 1 << i
	case DeleteInBackground, DeleteInForeground:
		if !m.topLevel || at.deleted {
			return at, errors.New("there is no top-level resource")
		}
		at.installed, at.unmanaged, at.deleted = 0, 0, true
	case StartAt:
		if !first || !slices.Contains(m.versions, step.Version) {
			return at, errors.New("it must be the first step, and name an older version")
		}
		at.behind = true
	case Upgrade:
		if !at.behind {
			return at, errors.New("the operator is at the current version")
		}
		at.behind = false
	default:
		return at, errors.New("unknown action")
	}
	return at, nil
}

func (m *Model) switched(at position, step Step) (position, error) {
	added, addErr := m.set(step.Install)
	removed, removeErr := m.set(step.Uninstall)
	if err := errors.Join(addErr, removeErr); err != nil {
		return at, err
	}
	switch present := added & at.installed &^ at.unmanaged; {
	case added|removed == 0 || added&removed != 0:
		return at, errors.New("it must switch at least one component, and each one way")
	case present != 0:
		return at, fmt.Errorf("already installed: %s", FormatList(m.names(present)))
	case !at.installed.has(removed):
		return at, fmt.Errorf("not installed: %s", FormatList(m.names(removed&^at.installed)))
	}
	at.installed = at.installed&^removed | added
	at.unmanaged &^= added | removed
	at.deleted = false
	return at, m.check(at.installed)
}
