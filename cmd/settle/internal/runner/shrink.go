package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/settle-harness/settle/cmd/settle/internal/feature"
	"github.com/settle-harness/settle/harness"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/scenarios"
)

// raceTrials is how often a route that switches several components at once must show a difference,
// since who wins a race may differ from run to run and a saved route should fail every time.
const raceTrials = 3

var errStopped = errors.New("the run has stopped")

// shrinker tries shorter routes. Findings that show together share their trials.
type shrinker struct {
	*runner

	model  *scenarios.Model
	trials map[string][]verdict.Scenario
	count  int
}

// shrinkAll replaces the route to each failing finding by a shortest one, and returns the
// differences with theirs.
func (r *runner) shrinkAll(ctx context.Context, model *scenarios.Model, differences []verdict.Difference) []verdict.Difference {
	s := &shrinker{runner: r, model: model, trials: map[string][]verdict.Scenario{}}
	var all []verdict.Finding
	for _, f := range r.report.Findings {
		all = append(all, f.Finding)
	}
	for _, d := range differences {
		all = append(all, d.Finding)
	}
	for _, f := range verdict.Distinct(all) {
		if !f.Fails() || r.workers[0] == nil || !r.going(ctx) {
			continue
		}
		r.Terminal.Note(fmt.Sprintf("shrinking %s on %s", f.Class, f.Object))
		if i := slices.IndexFunc(differences, func(d verdict.Difference) bool { return d.Fingerprint == f.Fingerprint }); f.Routes != nil {
			differences[i].Finding = s.shrinkDifference(ctx, f)
		} else {
			s.shrinkFinding(ctx, f)
		}
	}
	return differences
}

// parse returns the route that step texts describe. Probes are left out, as they are from trials.
func parse(texts []string) (route scenarios.Route) {
	for _, text := range texts {
		if step, err := scenarios.ParseStep(text); err == nil {
			route = append(route, step)
		}
	}
	return route
}

// closing returns the step that states outright that there is no finding of a class.
func closing(class trace.Class) string {
	switch class { //nolint:exhaustive // For the others, coming to rest is the check.
	case trace.Fight, trace.Churn, trace.NotIdempotent, trace.RecreateLoop, trace.WriteStorm, trace.UnboundedGrowth, trace.OverBudget:
		return "a forced reconcile changes nothing"
	case trace.RejectedWrite:
		return "no write was rejected"
	case trace.Leak:
		return "nothing has leaked"
	case trace.StuckDeletion:
		return "nothing is stuck terminating"
	case trace.BrokenCRD:
		return "every CRD version can be read"
	}
	return "the cluster settles"
}

func shortCase(route scenarios.Route, class trace.Class) feature.Case {
	scenario := trace.Scenario{Name: "The shortest way to it", Feature: exploration, Tags: []string{harness.NoProbeTag}}
	return feature.FromRoute(scenario, route.Texts(), closing(class))
}

// trial returns the nth run of a route. Every finding is masked in it, so that it runs to its end
// and shows them all.
func (s *shrinker) trial(ctx context.Context, route scenarios.Route, class trace.Class, nth int) (verdict.Scenario, error) {
	key := route.String() + closing(class)
	for len(s.trials[key]) <= nth {
		if !s.going(ctx) {
			return verdict.Scenario{}, errStopped
		}
		s.count++
		c := shortCase(route, class)
		c.Name, c.Purpose, c.Masked = fmt.Sprintf("trial %d: %s", s.count, route), trace.Trial, s.maskable()
		s.trials[key] = append(s.trials[key], s.runCase(ctx, s.workers[0], c, nil))
	}
	return s.trials[key][nth], nil
}

// maskable returns the findings that show the same whether they are masked or not. One that takes
// the deadline to be sure of is taken on trust once it is masked, so that it is left to fail.
func (s *shrinker) maskable() (fingerprints []string) {
	for _, f := range s.report.Findings {
		if !slices.Contains([]trace.Class{trace.NotReady, trace.StuckDeletion, trace.UnboundedGrowth}, f.Class) {
			fingerprints = append(fingerprints, f.Fingerprint)
		}
	}
	return fingerprints
}

func (s *shrinker) shrinkFinding(ctx context.Context, f verdict.Finding) {
	var texts []string
	for _, line := range s.shows[f.Fingerprint][0].Lines {
		texts = append(texts, line.Text)
	}
	route := parse(texts)
	if len(route) == 0 {
		return
	}
	var shortest *verdict.Finding
	// An error means that the run has stopped, which it has been told; the route so far stands.
	route, _ = s.model.Shrink(route, func(candidate scenarios.Route) (bool, error) {
		result, err := s.trial(ctx, candidate, f.Class, 0)
		i := slices.IndexFunc(result.Findings, func(found verdict.Finding) bool { return found.Fingerprint == f.Fingerprint })
		if i >= 0 {
			shortest = &result.Findings[i]
		}
		return i >= 0, err
	})
	if shortest != nil {
		s.shows[f.Fingerprint] = []feature.Case{shortCase(route, f.Class)}
	}
}

func (s *shrinker) shrinkDifference(ctx context.Context, f verdict.Finding) verdict.Finding {
	route := parse(f.Routes[1])
	if len(route) == 0 {
		return f
	}
	_, _ = s.model.Shrink(route, func(candidate scenarios.Route) (bool, error) {
		trials := 1
		if slices.ContainsFunc(candidate, func(step scenarios.Step) bool { return len(step.Install)+len(step.Uninstall) > 1 || step.NoWait }) {
			trials = raceTrials
		}
		var found verdict.Finding
		for nth := range trials {
			result, err := s.trial(ctx, candidate, f.Class, nth)
			if err != nil {
				return false, err
			}
			s.compareRoutes(ctx, false)
			differences := s.run.EndStates.DifferencesIn(result.Name)
			i := slices.IndexFunc(differences, func(d verdict.Difference) bool { return d.Fingerprint == f.Fingerprint })
			if i < 0 {
				return false, nil
			}
			found = differences[i].Finding
		}
		f = found
		return true, nil
	})
	return f
}
