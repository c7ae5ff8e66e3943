package scenarios

import "slices"

// tour orders edges into as few unbroken trails as possible, in linear time.
// A trail from the empty state comes first.
//
// Imagined edges lead from each state with more ways in than out to one with
// more ways out than in. That balances the graph, so each connected piece has
// an Euler circuit, and the trails are what lies between the imagined edges.
func tour(edges []edge) []edge {
	g := graph{exits: map[set][]arc{}}
	surplus := map[set]int{}
	for _, e := range edges {
		g.add(arc{edge: e})
		surplus[e.from]++
		surplus[e.to]--
	}
	var starts, ends []set
	for _, e := range edges {
		if surplus[e.from] > 0 {
			surplus[e.from]--
			starts = append(starts, e.from)
		}
		if surplus[e.to] < 0 {
			surplus[e.to]++
			ends = append(ends, e.to)
		}
	}
	for i := range starts {
		g.add(arc{edge: edge{ends[i], starts[i]}, imagined: true})
	}

	ordered := trails(g.circuit(0))
	for _, e := range edges {
		ordered = append(ordered, trails(g.circuit(e.from))...)
	}
	return ordered
}

type arc struct {
	edge
	imagined bool
}

type graph struct{ exits map[set][]arc }

func (g graph) add(a arc) { g.exits[a.from] = append(g.exits[a.from], a) }

// circuit uses up every arc that can be reached from start, by Hierholzer's algorithm.
func (g graph) circuit(start set) []arc {
	var path, circuit []arc
	for at := start; ; {
		if exits := g.exits[at]; len(exits) > 0 {
			g.exits[at] = exits[1:]
			path, at = append(path, exits[0]), exits[0].to
			continue
		}
		if len(path) == 0 {
			slices.Reverse(circuit)
			return circuit
		}
		last := path[len(path)-1]
		path, circuit, at = path[:len(path)-1], append(circuit, last), last.from
	}
}

// trails opens a circuit at an imagined arc, if it has one, and drops them all.
func trails(circuit []arc) []edge {
	cut := slices.IndexFunc(circuit, func(a arc) bool { return a.imagined && a.to == 0 })
	if cut < 0 {
		cut = slices.IndexFunc(circuit, func(a arc) bool { return a.imagined })
	}
	var edges []edge
	for _, a := range slices.Concat(circuit[cut+1:], circuit[:cut+1]) {
		if !a.imagined {
			edges = append(edges, a.edge)
		}
	}
	return edges
}
