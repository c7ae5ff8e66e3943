package detect

import (
	"time"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/world"
)

// Scenario is the facts of the open scenario.
type Scenario struct {
	At       time.Duration
	Refusals Refusals
	// Changes counts the operator's changes to each object, probes apart.
	Changes map[trace.Ref]int
	// Ignored is extended by the judge, as it masks findings.
	Ignored   world.Ignored
	Disturbed Disturbed

	// users holds the objects that a user brought, as opposed to the profile's setup and components.
	users       map[trace.Ref]userObject
	everPlanted bool
	// disturbed holds what a probe changed last, which says nothing about the route.
	disturbed disturbances
	lastEnd   trace.End
	// beforeBoth holds what the operator had written to before there were two instances.
	beforeBoth map[trace.Ref]bool
}

type userObject struct {
	// planted means that it came with a component, and must survive.
	planted bool
	// applied means that a step created it.
	applied bool
}

func newScenario(at time.Duration) *Scenario {
	return &Scenario{
		At: at, Refusals: Refusals{}, Changes: map[trace.Ref]int{}, users: map[trace.Ref]userObject{}, disturbed: disturbances{},
	}
}

// IsUsers reports whether a step created or planted the object.
func (s *Scenario) IsUsers(ref trace.Ref) bool {
	_, ok := s.users[ref]
	return ok
}

func (s *Scenario) isApplied(ref trace.Ref) bool { return s.users[ref].applied }

func (s *Scenario) beginStep(step *trace.Step) {
	if len(step.Edit.Paths) > 0 {
		clear(s.Refusals) // The operator may have no more need of those writes.
	}
	if !step.HasBoth() {
		s.beforeBoth = nil
	} else if s.beforeBoth == nil {
		s.beforeBoth = map[trace.Ref]bool{}
		for ref := range s.Changes {
			s.beforeBoth[ref] = true
		}
	}
}

func (s *Scenario) wrote(w *trace.Write) {
	planted := s.users[w.Object].planted
	switch {
	case w.Plant:
		s.users[w.Object], s.everPlanted = userObject{planted: true}, true
	case planted && w.Verb == trace.VerbDelete, !planted && w.Verb == trace.VerbCreate:
		s.users[w.Object] = userObject{applied: w.Verb == trace.VerbCreate}
	}
}

func (s *Scenario) charged(e *Event, kind trace.StepKind) {
	ref := e.Change.Object
	if kind == trace.Probe {
		if !world.Dying(e.Change) {
			s.disturbed.add(e.Change)
		}
		return
	}
	s.disturbed.remove(e.Change)
	if e.Counts() {
		s.Changes[ref]++
	}
}
