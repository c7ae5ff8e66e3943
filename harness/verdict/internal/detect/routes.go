package detect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/world"
)

// Route is the steps of a scenario so far. The zero value has none.
type Route struct {
	Steps   []string
	Actions int
	// Key is equal for routes that pass through the same intents. It is a digest of their keys.
	Key    uint64
	intent string
	// Disturbances holds the text of each that was asked for.
	Disturbances []string
	// indirect means that some step did more than install one component or make one edit.
	indirect          bool
	removes, upgrades bool
	// edits is that of the latest intent.
	edits  string
	second trace.Second
}

// Add extends the route. Copies made earlier stay as they were.
func (r *Route) Add(s *trace.Step) {
	if s.Kind == trace.Start && s.Installable() {
		return
	}
	r.Steps = append(slices.Clip(r.Steps), s.Text)
	if key := s.Key(); key != r.intent {
		r.Key, r.intent = xxhash.Sum64String(fmt.Sprint(r.Key, " ", key)), key
	}
	if s.Kind == trace.Action {
		r.Actions++
	}
	onlyAdds := s.Kind == trace.Action && len(s.Off) == 0 && s.Installable()
	installsOne, edits := len(s.On) == 1, len(s.On) == 0 && s.Edits != r.edits && len(s.Edit.Paths) == 0
	removesSecond := r.second.Component != "" && s.Second != r.second
	installsOne, r.second = installsOne || s.Second != r.second && !removesSecond, s.Second
	r.indirect = r.indirect || !onlyAdds || !installsOne && !edits
	r.edits = s.Edits
	r.removes = r.removes || len(s.Off) > 0 || removesSecond
	r.upgrades = r.upgrades || s.Upgrade
}

// Arm adds a disturbance, unless that is a step by itself.
func (r *Route) Arm(in *trace.Injection) {
	r.indirect, r.Disturbances = true, append(slices.Clip(r.Disturbances), in.Text)
	if !in.Kind.Writes() && !in.Kind.Restarts() {
		r.Steps = append(slices.Clip(r.Steps), in.Text)
	}
}

// Repeats reports whether both routes install the same components one at a time, and make the same edits, in the same order.
func (r Route) Repeats(other Route) bool {
	return !r.indirect && !other.indirect && slices.Equal(r.Steps, other.Steps)
}

// EndState is where a route led.
type EndState struct {
	Route   Route
	State   world.Variant
	Trail   Trail
	History History
}

// Deltas returns how b differs from a, apart from noise and from what either may keep of earlier states.
func (a EndState) Deltas(b EndState, noise *world.Noise) []world.Delta {
	// What the user has applied may outlive a component, with its dependents.
	comparesApplied := len(b.History.Paths) > 0 && !b.Route.removes
	deltas := slices.DeleteFunc(noise.Compare(a.State, b.State), func(d world.Delta) bool {
		return world.Kept(d.Ref) && (d.A == nil || d.B == nil && a.Route.indirect) || d.Entry().Applied && !comparesApplied
	})
	switch {
	case a.History.Matters() || !b.History.Matters():
		return deltas
	case b.History.stopsReconciling(a.State, b.State):
		return nil
	}
	return b.History.withoutHistory(deltas)
}

// CompareRoutes finds order-dependence, and the leak and stale-default that only a comparison with a
// fresh install shows. It is no [Detector], because it needs the end states of several scenarios.
func CompareRoutes(intent trace.Intent, fresh, other EndState, noise *world.Noise) (findings []Finding) {
	deltas := fresh.Deltas(other, noise)
	unmatched := map[trace.Ref]bool{}
	for _, d := range deltas {
		for _, e := range []*world.Entry{d.A, d.B} {
			if e != nil {
				unmatched[e.Name] = d.Unmatched() || d.Renamed()
			}
		}
	}
	where := "with " + cmp.Or(strings.Join(intent.Installed, ", "), "nothing") + " installed"
	for _, d := range deltas {
		var f Finding
		grew := d.A == nil || d.B != nil && d.B.Count > d.A.Count
		switch {
		case (d.Unmatched() || d.Renamed()) && unmatched[d.Entry().Owner]:
			continue
		case d.Renamed():
			f = NewFinding(trace.OrderDependence, d.Ref, "has another object in its place after one of two routes that both end %s", where)
		case grew && (other.Route.removes || other.Route.upgrades):
			f = leak(d.Ref)
		case d.Unmatched():
			f = NewFinding(trace.OrderDependence, d.Ref, "exists after only one of two routes that both end %s", where)
		case other.Route.upgrades:
			f = NewFinding(trace.StaleDefault, d.Ref, "differs between a fresh install and an upgrade, %s", where)
		default:
			f = NewFinding(trace.OrderDependence, d.Ref, "differs between two routes that both end %s", where)
		}
		for _, field := range d.Fields {
			f.Fields = append(f.Fields, describe(field.Path, field.From, field.To))
		}
		f.Fields = tellingFirst(f.Fields)
		findings = append(findings, other.reclassify(f, d))
	}
	return findings
}
