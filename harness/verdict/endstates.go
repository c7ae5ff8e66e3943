package verdict

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/settle-harness/settle/harness/trace"
)

// EndStates compares what different routes to one set of components leave in the cluster.
//
// Routes are compared with a reference: one that installs the components one at a time and has
// been run twice. What differs between those two runs is randomness, and is ignored everywhere.
// The zero value is ready, and it is safe for concurrent use by several judges.
type EndStates struct {
	mu     sync.Mutex
	states map[string]*state
	// noise holds, by object, the paths that differ from run to run. Objects whose very names do
	// are in noisyNames, with a prefix for a name.
	noise      map[trace.Ref]map[trace.Path]bool
	noisyNames map[trace.Ref]bool
	// doubted holds the differences that have had a second look.
	doubted map[string]bool
}

// state is every arrival at one set of components.
type state struct {
	installed []string
	first     *snapshot
	arrivals  []*arrival
	reference *arrival
}

// arrival is one route's end state, stored as its differences from the state's first.
type arrival struct {
	route    route
	scenario string
	purpose  trace.Purpose
	masks    masks
	// overlay holds nil for an object that the first has and this one lacks.
	overlay map[trace.Ref]*entry
}

// Difference is a finding made by comparing end states.
type Difference struct {
	Finding

	Scenario string
	// Actions counts the steps of kind [trace.Action] that the scenario took to get there.
	Actions int
}

func (s *state) lookup(a *arrival, ref trace.Ref) *entry {
	if e, ok := a.overlay[ref]; ok {
		return e
	}
	return s.first.objects[ref]
}

func overlay(first, other *snapshot) map[trace.Ref]*entry {
	over := map[trace.Ref]*entry{}
	for ref, e := range other.objects {
		if have := first.objects[ref]; have == nil || have.unknown || e.unknown || len(differences(have, e)) > 0 {
			over[ref] = e
		}
	}
	for ref := range first.objects {
		if other.objects[ref] == nil {
			over[ref] = nil
		}
	}
	return over
}

func (e *EndStates) add(installed []string, seen *snapshot, scenario *scenarioState, m masks) {
	e.mu.Lock()
	defer e.mu.Unlock()
	key := strings.Join(installed, "+")
	if e.states == nil {
		e.states, e.noise, e.noisyNames = map[string]*state{}, map[trace.Ref]map[trace.Path]bool{}, map[trace.Ref]bool{}
	}
	s := e.states[key]
	if s == nil {
		s = &state{installed: installed, first: seen}
		e.states[key] = s
	}
	a := &arrival{route: scenario.route, scenario: scenario.Name, purpose: scenario.Purpose, masks: m, overlay: overlay(s.first, seen)}
	for _, earlier := range s.arrivals {
		if a.route.fresh && earlier.route.fresh && slices.Equal(a.route.steps, earlier.route.steps) {
			e.learn(s, earlier, a)
			s.reference = cmp.Or(s.reference, earlier)
			break
		}
	}
	s.arrivals = append(s.arrivals, a)
}

// learn takes what differs between two runs of one route for randomness.
func (e *EndStates) learn(s *state, a, b *arrival) {
	var unmatched []trace.Ref
	for _, d := range s.compare(a, b) {
		if d.a == nil || d.b == nil {
			unmatched = append(unmatched, d.ref)
		}
		if e.noise[d.ref] == nil {
			e.noise[d.ref] = map[trace.Path]bool{}
		}
		for _, f := range d.fields {
			e.noise[d.ref][f.Path] = true
		}
	}
	// The names are sorted, so the one most like each is beside it.
	for i, ref := range unmatched {
		prefix := ""
		for _, other := range unmatched[max(0, i-1):min(i+2, len(unmatched))] {
			if shared := commonPrefix(ref.Name, other.Name); other != ref && kindOf(other) == kindOf(ref) && len(shared) > len(prefix) {
				prefix = shared
			}
		}
		// Two random suffixes may start alike by chance, so the prefix ends at a separator.
		ref.Name = cmp.Or(prefix[:strings.LastIndexAny(prefix, "-.")+1], prefix, ref.Name)
		e.noisyNames[ref] = true
	}
}

// delta is how one object differs between two arrivals; a or b is nil where it is absent.
type delta struct {
	ref    trace.Ref
	a, b   *entry
	fields []trace.Field
}

func (s *state) compare(a, b *arrival) (deltas []delta) {
	refs := maps.Clone(a.overlay)
	maps.Copy(refs, b.overlay)
	for _, ref := range sortedRefs(refs) {
		d := delta{ref: ref, a: s.lookup(a, ref), b: s.lookup(b, ref)}
		if d.a != nil && d.b != nil {
			d.fields = differences(d.a, d.b)
		}
		if only := cmp.Or(d.a, d.b); len(d.fields) > 0 || (d.a == nil) != (d.b == nil) && !only.unknown {
			deltas = append(deltas, d)
		}
	}
	return deltas
}

// meaningful compares two arrivals and drops randomness, and what b may keep from earlier states.
func (e *EndStates) meaningful(s *state, a, b *arrival) []delta {
	var deltas []delta
	for _, d := range s.compare(a, b) {
		d.fields = slices.DeleteFunc(d.fields, func(f trace.Field) bool { return e.noise[d.ref][f.Path] })
		leftOver := kept(d.ref) && (d.a == nil || d.b == nil && !a.route.fresh)
		if len(d.fields) > 0 || (d.a == nil || d.b == nil) && !leftOver && !e.noisyName(d.ref) {
			deltas = append(deltas, d)
		}
	}
	return deltas
}

func (e *EndStates) noisyName(ref trace.Ref) bool {
	for prefix := range e.noisyNames {
		if kindOf(prefix) == kindOf(ref) && strings.HasPrefix(ref.Name, prefix.Name) {
			return true
		}
	}
	return false
}

// surprising reports whether an end state differs from the first in a way not seen before.
func (e *EndStates) surprising(installed []string, seen *snapshot) (surprise bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	s := e.states[strings.Join(installed, "+")]
	if s == nil {
		return false
	}
	if e.doubted == nil {
		e.doubted = map[string]bool{}
	}
	for _, d := range e.meaningful(s, s.arrivals[0], &arrival{overlay: overlay(s.first, seen)}) {
		if len(d.fields) == 0 {
			return true
		}
		for _, f := range d.fields {
			// A value that is there on both routes, and new each time, is not work left undone.
			key := d.ref.String() + " " + string(f.Path)
			random := d.ref.Is("", "Secret") && f.From != "" && f.To != ""
			surprise = surprise || !random && !e.doubted[key]
			e.doubted[key] = true
		}
	}
	return surprise
}

// Unexplained returns the sets of components, largest first, that have no reference although
// their routes differ; with all set, every one that has no reference. Running a route that
// installs one of them a component at a time, twice, gives it one.
func (e *EndStates) Unexplained(all bool) (sets [][]string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, key := range slices.Sorted(maps.Keys(e.states)) {
		s := e.states[key]
		differs := func(a *arrival) bool { return len(e.meaningful(s, s.arrivals[0], a)) > 0 }
		if s.reference == nil && (all || slices.ContainsFunc(s.arrivals, differs)) {
			sets = append(sets, s.installed)
		}
	}
	slices.SortStableFunc(sets, func(a, b []string) int { return len(b) - len(a) })
	return sets
}

// Differences returns a finding for each object that some route leaves differently from the
// reference, with the shortest such route. Trials are left out.
func (e *EndStates) Differences() []Difference {
	return e.differences(func(_ *state, a *arrival) bool { return a.purpose != trace.Trial })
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
			if s.reference != nil && include(s, a) {
				all = append(all, e.against(s, a)...)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b Difference) int { return len(a.Routes[1]) - len(b.Routes[1]) })
	seen := map[string]bool{}
	for _, d := range all {
		if d.Class == trace.OrderDependence {
			seen[fingerprint(trace.StaleDefault, d.Object)] = true
		}
	}
	return slices.DeleteFunc(all, func(d Difference) bool {
		repeated := seen[d.Fingerprint]
		seen[d.Fingerprint] = true
		return repeated
	})
}

// against turns the differences between a route and the state's reference into findings.
func (e *EndStates) against(s *state, a *arrival) (found []Difference) {
	deltas := e.meaningful(s, s.reference, a)
	unmatched := map[trace.Ref]bool{}
	for _, d := range deltas {
		unmatched[d.ref] = d.a == nil || d.b == nil
	}
	where := "with " + cmp.Or(strings.Join(s.installed, ", "), "nothing") + " installed"
	for _, d := range deltas {
		var f Finding
		grew := d.a == nil || d.b != nil && d.b.count > d.a.count
		switch {
		case unmatched[d.ref] && unmatched[cmp.Or(d.a, d.b).owner]:
			continue
		case grew && (a.route.removes || a.route.upgrades):
			f = leak(d.ref)
		case unmatched[d.ref]:
			f = newFinding(trace.OrderDependence, d.ref, "exists after only one of two routes that both end %s", where)
		case a.route.upgrades:
			f = newFinding(trace.StaleDefault, d.ref, "differs between a fresh install and an upgrade, %s", where)
		default:
			f = newFinding(trace.OrderDependence, d.ref, "differs between two routes that both end %s", where)
		}
		for _, field := range d.fields {
			f.Fields = append(f.Fields, describe(field.Path, []string{field.From, field.To}, 0))
		}
		f.Fields, f.Routes = tellingFirst(f.Fields), [][]string{s.reference.route.steps, a.route.steps}
		if n := len(a.route.steps); n > 0 {
			f.Step = a.route.steps[n-1]
		}
		f.Known = a.masks.known(f, nil)
		found = append(found, Difference{Finding: f, Scenario: a.scenario, Actions: a.route.actions})
	}
	return found
}
