package verdict

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/detect"
	"github.com/settle-harness/settle/harness/verdict/internal/world"
)

// EndStates compares what different routes to one intent leave in the cluster.
//
// Routes are compared with a reference: one that installs the components one at a time and has
// been run twice. What differs between those two runs is randomness, and is ignored everywhere.
// The zero value is ready, and it is safe for concurrent use by several judges.
type EndStates struct {
	mu sync.Mutex
	// states are held by the key of their intent.
	states map[string]*state
	noise  world.Noise
	// rehearsalNoise is what differs between the undisturbed runs of any route.
	rehearsalNoise world.Noise
	// reviewed holds the differences that have had a second look.
	reviewed map[objectField]bool
}

type objectField struct {
	object trace.Ref
	path   trace.Path
}

// state is every arrival at one intent.
type state struct {
	intent trace.Intent
	// base is the first arrival's snapshot, of which all are stored as variants.
	base      world.Snapshot
	arrivals  []*arrival
	reference *arrival
}

// arrival is one scenario reaching a state.
type arrival struct {
	detect.EndState

	scenario string
	purpose  trace.Purpose
	part     trace.Part
	masks    masks
	// at is its time in the trace, and interrupted means that some step on the way did not wait.
	at          time.Duration
	interrupted bool
	// disturbance is the latest on the way, if there was any.
	disturbance trace.DisturbanceKind
	// rehearses means that disturbed runs of its route can be compared with it, and learned that its noise is known.
	rehearses, learned bool
}

func newArrival(state world.Variant, v *detect.View, s *openScenario) *arrival {
	a := &arrival{
		EndState: detect.EndState{Route: s.route, State: state, Trail: s.trail.Now(v), History: s.replies.History(v)},
		scenario: s.Name, purpose: s.Purpose, part: s.Part, masks: s.masks, at: s.now, interrupted: s.interrupted,
	}
	if last := s.disturbed.Last; last != nil {
		a.disturbance = last.Kind
	}
	isFirst := s.arrivedBy == nil || *s.arrivedBy != s.route.Key
	a.rehearses = isFirst && (s.Footprints || s.Purpose == trace.Rehearsal)
	return a
}

// Difference is a finding made by comparing end states.
type Difference struct {
	Finding

	Scenario string
	// Actions counts the steps of kind [trace.Action] that the scenario took to get there.
	Actions int
	// Edited means that the routes hold edits, which their texts do not spell out.
	Edited bool
	// Disturbed means that the second route is the first with disturbances.
	Disturbed bool

	// editedFields counts those that the route has edited. The fewer, the better it shows the cause.
	editedFields int
}

func (e *EndStates) add(intent trace.Intent, seen world.Snapshot, v *detect.View, scenario *openScenario) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.states == nil {
		e.states, e.reviewed = map[string]*state{}, map[objectField]bool{}
	}
	s := e.states[intent.Key()]
	if s == nil {
		s = &state{intent: intent, base: seen}
		e.states[intent.Key()] = s
	}
	a := newArrival(s.base.Variant(seen), v, scenario)
	scenario.arrivedBy = new(a.Route.Key)
	isFresh := func(a *arrival) bool { return a.isFresh(intent) }
	i := slices.IndexFunc(s.arrivals, func(earlier *arrival) bool { return isFresh(a) && isFresh(earlier) && a.Route.Repeats(earlier.Route) })
	if i >= 0 {
		e.noise.Learn(s.arrivals[i].State, a.State)
		s.reference = cmp.Or(s.reference, s.arrivals[i])
	}
	s.arrivals = append(s.arrivals, a)
}

// ignore leaves the members of a family that keeps growing out of every comparison.
func (e *EndStates) ignore(family world.Family) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.noise.Families = e.noise.Families.With(family)
}

// ignoreStages leaves out of every comparison what a probe did in place of a timer.
func (e *EndStates) ignoreStages(stages []detect.Stage) {
	for _, stage := range stages {
		e.mu.Lock()
		e.noise.Staged.Add(stage.Object, stage.Paths)
		e.mu.Unlock()
	}
}

// surprising reports whether an end state differs from the first in a way not seen before.
func (e *EndStates) surprising(intent trace.Intent, seen world.Snapshot) (surprise bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	s := e.states[intent.Key()]
	if s == nil {
		return false
	}
	for _, d := range s.first().Deltas(detect.EndState{State: s.base.Variant(seen)}, &e.noise) {
		if d.Unmatched() {
			return true
		}
		for _, f := range d.Fields {
			// A value that is there on both routes, and new each time, is not work left undone.
			random := d.Ref.Is("", "Secret") && f.From != "" && f.To != ""
			field := objectField{d.Ref, f.Path}
			surprise = surprise || !random && !e.reviewed[field]
			e.reviewed[field] = true
		}
	}
	return surprise
}

// Unreferenced returns the intents, largest first, that have no reference although their routes differ or
// wanted holds for them. Two fresh installs of one, a component at a time, give it a reference.
func (e *EndStates) Unreferenced(wanted func(trace.Intent) bool) (intents []trace.Intent) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, key := range slices.Sorted(maps.Keys(e.states)) {
		s := e.states[key]
		differs := func(a *arrival) bool {
			if a.disturbance != "" {
				runs, _ := e.undisturbed(s, a)
				return len(runs) == 0
			}
			return !a.generated() && !a.History.Refused && len(s.first().Deltas(a.EndState, &e.noise)) > 0
		}
		switch {
		case s.intent.HasBoth() && wanted(s.intent):
			intents = append(intents, e.unreferencedApart(s.intent)...)
		case !s.intent.HasBoth() && s.reference == nil && (wanted(s.intent) || slices.ContainsFunc(s.arrivals, differs)):
			intents = append(intents, s.intent)
		}
	}
	slices.SortStableFunc(intents, func(a, b trace.Intent) int { return len(b.Installed) - len(a.Installed) })
	return intents
}

// Unexplained is like [EndStates.Unreferenced] for the sets of components that were reached without
// edits. With all set, every one is wanted.
func (e *EndStates) Unexplained(all bool) (sets [][]string) {
	for _, intent := range e.Unreferenced(func(trace.Intent) bool { return all }) {
		if intent.ComponentsOnly() {
			sets = append(sets, intent.Installed)
		}
	}
	return sets
}

// Differences returns a finding for each object and its fields that some route leaves differently from the
// reference, with the shortest such route. Trials are left out.
func (e *EndStates) Differences() []Difference {
	return e.differences(func(_ *state, a *arrival) bool { return a.purpose != trace.Trial && !a.generated() })
}

// DifferencesIn is like [EndStates.Differences] for the scenarios of one name, trials included.
func (e *EndStates) DifferencesIn(scenario string) []Difference {
	return e.differences(func(_ *state, a *arrival) bool { return a.scenario == scenario })
}

func (e *EndStates) differences(include func(*state, *arrival) bool) []Difference {
	e.mu.Lock()
	defer e.mu.Unlock()
	var all []Difference
	for _, key := range slices.Sorted(maps.Keys(e.states)) {
		s := e.states[key]
		for _, a := range s.arrivals {
			switch {
			case !include(s, a):
			case a.disturbance != "":
				all = append(all, e.disturbedDifferences(s, a)...)
			case a.History.Matters():
				all = append(all, e.afterHistory(s, a)...)
			case s.reference != nil:
				all = append(all, e.against(s, a)...)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b Difference) int {
		return cmp.Or(a.editedFields-b.editedFields, len(a.Routes[1])-len(b.Routes[1]))
	})
	return distinctDifferences(all)
}

// against returns the findings on how a route differs from the state's reference.
func (e *EndStates) against(s *state, a *arrival) (all []Difference) {
	for _, found := range detect.CompareRoutes(s.intent, s.reference.EndState, a.EndState, &e.noise) {
		d := a.difference(found, s.reference)
		d.Edited = s.intent.Edits != "" || s.intent.Second.Component != ""
		all = append(all, d)
	}
	return all
}

// difference completes a finding on how the arrival differs from another.
func (a *arrival) difference(found detect.Finding, from *arrival) Difference {
	f, steps := complete(found), a.Route.Steps
	f.Routes, f.Known = [][]string{from.Route.Steps, steps}, a.masks.known(f, nil)
	f.At, f.Part, f.Interrupted = a.at, a.part, a.interrupted && a.disturbance == ""
	if len(steps) > 0 {
		f.Step = steps[len(steps)-1]
	}
	return Difference{Finding: f, Scenario: a.scenario, Actions: a.Route.Actions}
}
