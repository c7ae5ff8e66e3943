package scenarios

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/settle-harness/settle/harness/trace"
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
	intents, err := m.intents(route)
	if err != nil {
		return nil, err
	}
	transitions := make([]Transition, len(route))
	for i := range route {
		transitions[i] = Transition{From: StateOf(intents[i]), To: StateOf(intents[i+1])}
	}
	return transitions, nil
}

// After returns the intent that a step leads to, whether or not the model's rules allow the step. It leaves
// Edits as it is: that digest is keyed for each run.
func (m *Model) After(intent Intent, step Step) Intent {
	switch step.Action {
	case Switch:
		switched := func(name string) bool {
			return slices.Contains(step.Install, name) || slices.Contains(step.Uninstall, name)
		}
		intent.Installed = sortedSet(append(except(intent.Installed, switched), step.Install...))
		intent.LeftUnmanaged, intent.TopLevelDeleted = except(intent.LeftUnmanaged, switched), false
	case Unmanage:
		intent.LeftUnmanaged = sortedSet(append(slices.Clip(intent.LeftUnmanaged), step.Component))
	case DeleteInBackground, DeleteInForeground:
		goes := func(name string) bool { return !m.components[m.index[name]].Standalone }
		intent.Installed, intent.LeftUnmanaged = except(intent.Installed, goes), except(intent.LeftUnmanaged, goes)
		intent.TopLevelDeleted = true
	case StartAt, Upgrade:
		intent.Version = step.Version
	case AddSecond:
		intent.Second = trace.Second{Component: step.Component, Elsewhere: step.Elsewhere}
	case RemoveSecond:
		intent.Second = trace.Second{}
	case Restart, Disturb, Set, Unset:
	}
	return intent
}

// intents returns the intent before each step, and then the one after the last.
func (m *Model) intents(route Route) ([]Intent, error) {
	intents := make([]Intent, len(route)+1)
	for i, step := range route {
		if err := m.allowed(route[:i], intents[i], step); err != nil {
			return nil, fmt.Errorf("step %d, %s: %w", i+1, step.Text(), err)
		}
		intents[i+1] = m.After(intents[i], step)
	}
	return intents, nil
}

// allowed says why a step cannot follow a route, which has led to the given intent.
func (m *Model) allowed(before Route, intent Intent, step Step) error {
	switch step.Action {
	case Switch:
		return m.switchAllowed(intent, step)
	case Unmanage:
		if i, known := m.index[step.Component]; !known || !m.components[i].Unmanageable {
			return errors.New("no component of that name can be left unmanaged")
		}
		if !intent.Manages(step.Component) {
			return errors.New("it is not installed and managed")
		}
	case DeleteInBackground, DeleteInForeground:
		if !m.topLevel || intent.TopLevelDeleted {
			return errors.New("there is no top-level resource")
		}
	case StartAt:
		if len(before) > 0 || !slices.Contains(m.versions, step.Version) {
			return errors.New("it must be the first step, and name an older version")
		}
	case Upgrade:
		if intent.Version == step.Version {
			return errors.New("the operator is at the " + cmp.Or(step.Version, "current") + " version")
		}
	case Set, Unset, AddSecond, RemoveSecond:
		return m.editAllowed(intent, step)
	case Restart, Disturb:
	default:
		return errors.New("unknown action")
	}
	return nil
}

func (m *Model) switchAllowed(intent Intent, step Step) error {
	added, addErr := m.set(step.Install)
	removed, removeErr := m.set(step.Uninstall)
	if err := errors.Join(addErr, removeErr); err != nil {
		return err
	}
	present, absent := slices.DeleteFunc(m.names(added), func(name string) bool { return !intent.Manages(name) }), except(m.names(removed), intent.Has)
	switch {
	case added|removed == 0 || added&removed != 0:
		return errors.New("it must switch at least one component, and each one way")
	case step.Foreground && (added != 0 || slices.ContainsFunc(step.Uninstall, func(name string) bool { return !m.components[m.index[name]].Standalone })):
		return errors.New("only components with a manifest can be uninstalled in the foreground")
	case len(present) > 0:
		return fmt.Errorf("already installed: %s", FormatList(present))
	case len(absent) > 0:
		return fmt.Errorf("not installed: %s", FormatList(absent))
	}
	return m.check(m.installed(intent)&^removed | added)
}

// installed returns the components of an intent that a route of this model has led to.
func (m *Model) installed(intent Intent) set {
	installed, _ := m.set(intent.Installed)
	return installed
}
