package scenarios

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
)

// CoverOptions shape the routes of [Model.Cover]. The zero value gives one route.
type CoverOptions struct {
	// Parts is the number of routes, for running side by side. Default: 1.
	Parts int
	// Avoid lists transitions that serve as connecting steps only where no detour exists.
	Avoid []Transition
	// Seed chooses among the equally short tours.
	Seed int64
}

// Cover returns routes that between them make every wanted transition, with a
// connecting step wherever one transition does not start at the end of the last.
// Each route makes its more valuable transitions first. The routes' shares differ
// by at most one transition, and there are fewer routes than parts only when
// there are fewer transitions.
func (m *Model) Cover(wanted []Transition, options CoverOptions) ([]Route, error) {
	edges, err := m.edges(wanted)
	if err != nil {
		return nil, err
	}
	shunned := map[Transition]bool{}
	for _, transition := range options.Avoid {
		shunned[transition] = true
	}
	avoid := func(e edge) bool { return len(shunned) > 0 && shunned[Transition{m.state(e.from), m.state(e.to)}] }

	var routes []Route
	for _, part := range m.divide(edges, max(min(options.Parts, len(edges)), 1), options.Seed) {
		var route Route
		var at set
		for _, next := range part {
			route = append(route, m.connect(at, next.from, avoid)...)
			route, at = append(route, m.between(next.from, next.to)...), next.to
		}
		if len(route) > 0 {
			routes = append(routes, route)
		}
	}
	return routes, nil
}

// Shard returns part index, counted from 1, of count parts of [Model.Transitions]
// and of [Model.Extras]. The parts do not overlap, and leave nothing out.
func (m *Model) Shard(index, count int) ([]Transition, []Scenario, error) {
	if index < 1 || index > count {
		return nil, nil, fmt.Errorf("there is no shard %d of %d", index, count)
	}
	var transitions []Transition
	all := slices.Concat(m.tiers()...)
	if parts := min(count, len(all)); index <= parts {
		transitions = m.transitions(m.divide(all, parts, 0)[index-1])
	}
	var extras []Scenario
	for i, extra := range m.Extras() {
		// The first shards got the spare transitions, so the last get the spare extras.
		if count-i%count == index {
			extras = append(extras, extra)
		}
	}
	return transitions, extras, nil
}

// edges converts transitions, dropping repeats.
func (m *Model) edges(transitions []Transition) ([]edge, error) {
	var edges []edge
	seen := map[edge]bool{}
	for _, transition := range transitions {
		from, fromErr := m.allowedSet(transition.From)
		to, toErr := m.allowedSet(transition.To)
		if err := cmp.Or(fromErr, toErr); err != nil {
			return nil, fmt.Errorf("transition %s: %w", transition.Key(), err)
		}
		if from == to {
			return nil, fmt.Errorf("transition %s changes nothing", transition.Key())
		}
		if e := (edge{from, to}); !seen[e] {
			seen[e], edges = true, append(edges, e)
		}
	}
	return edges, nil
}

// divide tours each tier of the edges, and deals every part one stretch of each tour.
func (m *Model) divide(edges []edge, count int, seed int64) [][]edge {
	tiers, rank := m.tiers(), map[edge]int{}
	for i, tier := range tiers {
		for _, e := range tier {
			rank[e] = i
		}
	}
	groups := make([][]edge, len(tiers))
	for _, e := range edges {
		groups[rank[e]] = append(groups[rank[e]], e)
	}

	random := rand.New(rand.NewPCG(uint64(seed), 0))
	parts, turn := make([][]edge, count), 0
	for _, group := range groups {
		random.Shuffle(len(group), func(i, j int) { group[i], group[j] = group[j], group[i] })
		rest := tour(group)
		for i := range count {
			size := len(group) / count
			if i < len(group)%count {
				size++
			}
			part := (turn + i) % count
			parts[part], rest = append(parts[part], rest[:size]...), rest[size:]
		}
		turn += len(group) % count
	}
	return parts
}

// connect returns the shortest way between two states that keeps off the
// avoided edges or, if there is none, the direct step.
func (m *Model) connect(from, to set, avoid func(edge) bool) Route {
	if from == to || !avoid(edge{from, to}) {
		return m.between(from, to)
	}
	stops := append([]set{to, from & to}, m.waypoints()...)
	ways := map[set]Route{from: nil}
	for queue := []set{from}; len(queue) > 0; queue = queue[1:] {
		for _, next := range stops {
			if _, reached := ways[next]; reached || avoid(edge{queue[0], next}) {
				continue
			}
			ways[next] = slices.Concat(ways[queue[0]], m.between(queue[0], next))
			if next == to {
				return ways[next]
			}
			queue = append(queue, next)
		}
	}
	return m.between(from, to)
}
