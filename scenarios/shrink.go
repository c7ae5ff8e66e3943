package scenarios

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
)

// Shrink returns a route that still fails, and from which no single step, nor
// a single component of a step, can be taken. The given route is known to fail,
// and should end at the step where it does.
//
// Tries are costly, so the likeliest short routes go first. Fails never sees a
// route twice, nor one that is empty or breaks the model's rules. When it
// returns an error, Shrink returns that with the shortest failing route so far.
func (m *Model) Shrink(route Route, fails func(Route) (bool, error)) (Route, error) {
	if _, err := m.intents(route); err != nil {
		return route, fmt.Errorf("shrinking: %w", err)
	}
	if len(route) == 0 {
		return route, nil
	}
	s := shrinker{model: m, fails: fails, best: route, tried: map[string]bool{}}
	if _, err := s.improve(m.shortcuts(route)); err != nil {
		return s.best, err
	}
	for {
		if improved, err := s.improve(m.reductions(s.best)); !improved {
			return s.best, err
		}
	}
}

type shrinker struct {
	model *Model
	fails func(Route) (bool, error)
	best  Route
	tried map[string]bool
}

// improve adopts the first candidate that is simpler than the best route and fails.
func (s *shrinker) improve(candidates iter.Seq[Route]) (bool, error) {
	for candidate := range candidates {
		candidate = s.model.mend(candidate)
		key := candidate.String()
		if len(candidate) == 0 || s.tried[key] || !simpler(candidate, s.best) {
			continue
		}
		s.tried[key] = true
		failed, err := s.fails(candidate)
		if err != nil {
			return false, err
		}
		if failed {
			s.best = candidate
			return true, nil
		}
	}
	return false, nil
}

// simpler orders routes by their steps, then by what those do.
func simpler(a, b Route) bool {
	weight := func(route Route) (total int) {
		for _, step := range route {
			total += len(step.Install) + len(step.Uninstall)
			if step.NoWait {
				total++
			}
			if step.Foreground {
				total++
			}
		}
		return total
	}
	return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(weight(a), weight(b))) < 0
}

// shortcuts yields the last step alone, the direct way to where it ends, and
// then the direct ways into ever longer endings of the route.
func (m *Model) shortcuts(route Route) iter.Seq[Route] {
	return func(yield func(Route) bool) {
		intents, _ := m.intents(route)
		last := len(route) - 1
		var start Route
		if intents[last].Version != "" {
			start = route[:1]
		}
		candidates := []Route{slices.Concat(start, route[last:])}
		if route[last].Action == Switch {
			candidates = append(candidates, slices.Concat(start, m.between(0, m.installed(intents[last+1]))))
		}
		candidates = append(candidates,
			slices.Concat(start, m.between(0, m.installed(intents[last])), route[last:]),
			slices.Concat(start, m.canonical(m.installed(intents[last])), route[last:]))
		for kept := 2; kept < last; kept *= 2 {
			from := len(route) - kept
			candidates = append(candidates, slices.Concat(start, m.between(0, m.installed(intents[from])), route[from:]))
		}
		slices.Values(candidates)(yield)
	}
}

// reductions yields the route with less and less taken out: a component
// throughout, stretches of steps, and at last parts of one step.
func (m *Model) reductions(route Route) iter.Seq[Route] {
	return func(yield func(Route) bool) {
		for _, component := range m.components {
			without := make(Route, len(route))
			for i, step := range route {
				without[i] = step.without(component.Name)
			}
			if !yield(without) {
				return
			}
		}
		intents, _ := m.intents(route)
		for size := len(route); size > 1; {
			size = (size + 1) / 2
			for from := 0; from < len(route); from += size {
				to := min(from+size, len(route))
				// A bridge keeps the transitions that follow the stretch as they were.
				bridge := m.between(m.installed(intents[from]), m.installed(intents[to]))
				if !yield(slices.Concat(route[:from], bridge, route[to:])) || !yield(slices.Concat(route[:from], route[to:])) {
					return
				}
			}
		}
		for i, step := range route {
			for _, part := range step.parts() {
				if !yield(slices.Concat(route[:i], Route{part}, route[i+1:])) {
					return
				}
			}
		}
	}
}

// parts returns the step with one component left out, in every way, in the background, and with its wait put back.
func (s Step) parts() []Step {
	var parts []Step
	for _, name := range slices.Concat(s.Install, s.Uninstall) {
		parts = append(parts, s.without(name))
	}
	if s.Foreground {
		plain := s
		plain.Foreground = false
		parts = append(parts, plain)
	}
	if s.NoWait {
		s.NoWait = false
		parts = append(parts, s)
	}
	return parts
}

func (s Step) without(component string) Step {
	is := func(name string) bool { return name == component }
	s.Install, s.Uninstall = except(s.Install, is), except(s.Uninstall, is)
	return s
}

func except(names []string, drop func(name string) bool) []string {
	var kept []string
	for _, name := range names {
		if !drop(name) {
			kept = append(kept, name)
		}
	}
	return kept
}

// mend makes a route valid after a cut. It drops the components that a step
// would not change, and the steps that the rules then forbid.
func (m *Model) mend(route Route) Route {
	var mended Route
	var intent Intent
	for _, step := range route {
		step.Install = except(step.Install, intent.Manages)
		step.Uninstall = except(step.Uninstall, func(name string) bool { return !intent.Has(name) })
		if m.allowed(mended, intent, step) == nil {
			mended, intent = append(mended, step), m.After(intent, step)
		}
	}
	return mended
}
