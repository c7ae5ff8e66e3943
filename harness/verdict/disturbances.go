package verdict

import (
	"slices"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/detect"
	"github.com/settle-harness/settle/harness/verdict/internal/world"
)

// Disturbance is one that a scenario has asked for.
type Disturbance struct {
	Text string                `json:"text"`
	Kind trace.DisturbanceKind `json:"kind"`
	// Fired is its place, from 1, in the order in which they happened. It is 0 if its request or event never came.
	Fired int `json:"fired,omitzero"`
}

// injected follows a disturbance through its phases.
func (s *openScenario) injected(v *detect.View, in *trace.Injection) {
	s.disturbed = v.Scenario.Disturbed
	switch {
	case in.Phase == trace.Armed:
		s.Disturbances = append(s.Disturbances, Disturbance{Text: in.Text, Kind: in.Kind})
		s.route.Arm(in)
	case in.Phase != trace.Released && in.Number >= 0 && in.Number < len(s.Disturbances):
		s.Disturbances[in.Number].Fired = len(s.Fired()) + 1
	}
}

// Fired returns the indexes of the disturbances that happened, in the order in which they did.
func (s *Scenario) Fired() (indexes []int) {
	for i, d := range s.Disturbances {
		if d.Fired > 0 {
			indexes = append(indexes, i)
		}
	}
	slices.SortFunc(indexes, func(a, b int) int { return s.Disturbances[a].Fired - s.Disturbances[b].Fired })
	return indexes
}

// blame puts a finding down to the scenario's disturbances, if its steps have passed twice without them.
func (s *openScenario) blame(found detect.Finding) detect.Finding {
	if s.disturbed.Last == nil || !s.Rehearsed || s.masks.known(complete(found), s.Masked).Source != "" {
		return found
	}
	return s.disturbed.Blame(found)
}

// staysComparable reports whether the state can still be compared with another. After a peer's write it cannot, and
// after harm that has been found it would only show that harm again.
func (s *openScenario) staysComparable() bool {
	return !slices.ContainsFunc(s.Disturbances, func(d Disturbance) bool {
		harmed := slices.ContainsFunc(s.Findings, func(f Finding) bool { return f.Class == d.Kind.Class() })
		return d.Fired > 0 && (d.Kind == trace.PeerWrite || harmed)
	})
}

// requireFired keeps a written scenario from passing if one of its disturbances never happened. An exploration
// counts its own.
func (s *openScenario) requireFired() {
	for _, d := range s.Disturbances {
		if d.Fired == 0 && s.Part == "" && len(s.Failing()) == 0 {
			s.inconclusive(`"` + d.Text + `" never fired`)
		}
	}
}

// NeedsReconcile reports whether only a forced reconcile can tell what the latest disturbance has done: drift is
// still there, or the operator has a timer or a retry pending for which the reconcile stands in.
func (j *Judge) NeedsReconcile() bool {
	if j.step == nil {
		return false
	}
	d := j.view.Scenario.Disturbed
	if !d.Fresh || d.Restarted || d.Held > 0 {
		return false
	}
	return j.view.MayRecover() || slices.ContainsFunc(j.detectors, func(d detect.Detector) bool {
		repairs, ok := d.(*detect.Repairs)
		return ok && repairs.Unrepaired(j.view)
	})
}

// undisturbed returns the runs that a disturbed arrival is compared with, and the noise between them. Where its route
// has not been run twice without the disturbances, that is a fresh install, or nothing.
func (e *EndStates) undisturbed(s *state, a *arrival) (runs []*arrival, noise *world.Noise) {
	const enough = 4
	for _, other := range s.arrivals {
		if other.rehearses && other.Route.Key == a.Route.Key && len(runs) < enough {
			runs = append(runs, other)
		}
	}
	if len(runs) < 2 && s.reference == nil {
		return nil, nil
	}
	if len(runs) < 2 {
		return []*arrival{s.reference}, &e.noise
	}
	// What a race decides on an indirect route is noise here, but is a finding between routes.
	for _, other := range runs[1:] {
		if !other.learned {
			e.rehearsalNoise.Learn(runs[0].State, other.State)
			other.learned = true
		}
	}
	e.rehearsalNoise.Families, e.rehearsalNoise.Staged = e.noise.Families, e.noise.Staged
	return runs, &e.rehearsalNoise
}

// harm returns how a disturbed arrival differs from the undisturbed ones, and the first of those.
func (e *EndStates) harm(s *state, a *arrival) (findings []detect.Finding, first *arrival) {
	runs, noise := e.undisturbed(s, a)
	if len(runs) == 0 {
		return nil, nil
	}
	states := make([]detect.EndState, len(runs))
	for i, run := range runs {
		states[i] = run.EndState
	}
	return detect.CompareDisturbed(states, a.EndState, a.disturbance, noise), runs[0]
}

// disturbedDifferences returns the findings on a disturbed arrival. An exploration tries so many disturbances that
// a race is sure to go the rare way under one of them, so there a difference is a warning until its case repeats it.
func (e *EndStates) disturbedDifferences(s *state, a *arrival) (all []Difference) {
	findings, undisturbed := e.harm(s, a)
	for _, found := range findings {
		repeats := func(other *arrival) bool {
			if other.scenario == a.scenario || other.Route.Key != a.Route.Key || !slices.Equal(other.Route.Disturbances, a.Route.Disturbances) {
				return false
			}
			again, _ := e.harm(s, other)
			return slices.ContainsFunc(again, func(f detect.Finding) bool { return complete(f).SameCause(complete(found)) })
		}
		if a.part != "" && !slices.ContainsFunc(s.arrivals, repeats) {
			found.Warning, found.Summary = true, found.Summary+", but no second run of the case has shown that"
		}
		d := a.difference(found, undisturbed)
		d.Disturbed = true
		all = append(all, d)
	}
	return all
}

// harmed reports whether the open scenario's state shows harm, which a second look may dispel.
func (e *EndStates) harmed(intent trace.Intent, seen world.Snapshot, v *detect.View, scenario *openScenario) (harmed, comparable bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	s := e.states[intent.Key()]
	if s == nil || scenario.disturbed.Last == nil {
		return false, false
	}
	findings, undisturbed := e.harm(s, newArrival(s.base.Variant(seen), v, scenario))
	return len(findings) > 0, undisturbed != nil
}
