package scenarios

// ExhaustiveUpTo is the number of components up to which every transition is covered.
const ExhaustiveUpTo = 4

// edge is a transition between sets.
type edge struct{ from, to set }

// Transitions returns the transitions to cover, the most valuable first.
//
// Up to [ExhaustiveUpTo] components, these are all that the rules allow. Above,
// they are the following and their reverses, each component with what it requires:
//
//  1. installing as much as possible at once, and each component alone;
//  2. for every ordered pair, installing the second beside the first;
//  3. for every pair, installing both at once;
//  4. for every pair, installing one while uninstalling the other.
func (m *Model) Transitions() []Transition {
	var all []Transition
	for _, tier := range m.tiers() {
		all = append(all, m.transitions(tier)...)
	}
	return all
}

func (m *Model) transitions(edges []edge) []Transition {
	transitions := make([]Transition, len(edges))
	for i, e := range edges {
		transitions[i] = Transition{From: m.state(e.from), To: m.state(e.to)}
	}
	return transitions
}

// tiers groups the transitions by falling value. A tier holds the reverse of
// each of its edges, so a tour of it wastes hardly a step.
func (m *Model) tiers() [][]edge {
	var tiers [][]edge
	seen := map[edge]bool{}
	add := func(from, to set) {
		if from != to && !seen[edge{from, to}] && m.allows(from) && m.allows(to) {
			seen[edge{from, to}], seen[edge{to, from}] = true, true
			tiers[len(tiers)-1] = append(tiers[len(tiers)-1], edge{from, to}, edge{to, from})
		}
	}
	tier := func(states []set, pair func(a, b set)) {
		tiers = append(tiers, nil)
		for _, a := range states {
			for _, b := range states {
				pair(a, b)
			}
		}
	}
	if len(m.components) <= ExhaustiveUpTo {
		tier(m.waypoints(), add)
		return tiers
	}
	tier(m.fullStates(), func(full, _ set) { add(0, full) })
	tier(m.needs, func(a, _ set) { add(0, a) })
	tier(m.needs, func(a, b set) { add(a, a|b) })
	tier(m.needs, func(a, b set) { add(0, a|b) })
	tier(m.needs, add)
	return tiers
}

// waypoints returns the states that a detour may pass: all of a small model's,
// or else the empty state and each component with what it requires.
func (m *Model) waypoints() []set {
	if len(m.components) > ExhaustiveUpTo {
		return append([]set{0}, m.needs...)
	}
	var states []set
	for state := range set(1) << len(m.components) {
		if m.allows(state) {
			states = append(states, state)
		}
	}
	return states
}

// fullStates returns states to which nothing can be added, and which between
// them hold every component. Without conflicts there is one.
func (m *Model) fullStates() []set {
	var states []set
	var covered set
	for i, state := range m.needs {
		if covered.has(1 << i) {
			continue
		}
		for _, more := range m.needs {
			if m.allows(state | more) {
				state |= more
			}
		}
		states, covered = append(states, state), covered|state
	}
	return states
}
