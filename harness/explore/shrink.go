package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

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

func newShrinker(r *runner, model *scenarios.Model) *shrinker {
	return &shrinker{runner: r, model: model, trials: map[string][]verdict.Scenario{}}
}

// shrinkAll gives each failing finding, and each of the differences, a shortest route.
func (s *shrinker) shrinkAll(ctx context.Context, differences []verdict.Difference) {
	var all []verdict.Finding
	for _, f := range s.report.Findings {
		all = append(all, f.Finding)
	}
	for _, d := range differences {
		all = append(all, d.Finding)
	}
	for _, f := range verdict.Distinct(all) {
		if !f.Fails() || !s.pool.going(ctx) {
			continue
		}
		if s.OnShrink != nil {
			s.OnShrink(f)
		}
		if f.Routes == nil {
			s.shrinkFinding(ctx, f)
			continue
		}
		i := slices.IndexFunc(differences, func(d verdict.Difference) bool { return d.Fingerprint == f.Fingerprint })
		s.shrinkDifference(ctx, &differences[i])
	}
}

// shortCase closes a route with the step that says that there is no finding of a class.
func shortCase(route scenarios.Route, class trace.Class) Case {
	return Case{
		Scenario: trace.Scenario{Name: "The shortest way to it", Feature: Title, Tags: []string{scenarios.NoProbeTag}},
		Route:    route, Lines: []trace.Line{then(cmp.Or(class.Info().Assertion, "the cluster settles"))},
	}
}

// trial returns the nth run of a route.
func (s *shrinker) trial(ctx context.Context, route scenarios.Route, class trace.Class, nth int) (verdict.Scenario, error) {
	c := shortCase(route, class)
	key := Render("", "", c)
	for len(s.trials[key]) <= nth {
		if !s.pool.going(ctx) {
			return verdict.Scenario{}, errStopped
		}
		s.count++
		c.Name, c.Purpose, c.Masked = fmt.Sprintf("trial %d: %s", s.count, route), trace.Trial, s.maskable()
		result, err := s.pool.execute(ctx, s.pool.first(), c, nil)
		if err != nil {
			return result, err
		}
		s.trials[key] = append(s.trials[key], result)
	}
	return s.trials[key][nth], nil
}

// maskable returns the findings to mask in a trial, so that it runs to its end and shows them all.
// Those that need the whole deadline stay unmasked, because a masked one is reported before it is certain.
func (s *shrinker) maskable() (fingerprints []string) {
	for _, f := range s.report.Findings {
		if !f.Class.Info().NeedsDeadline {
			fingerprints = append(fingerprints, f.Fingerprint)
		}
	}
	return fingerprints
}

func (s *shrinker) shrinkFinding(ctx context.Context, f verdict.Finding) {
	shown := s.reproductions[f.Fingerprint]
	if len(shown) == 0 {
		return
	}
	// An error means that the run has stopped, and the route so far stands.
	_, _ = s.model.Shrink(shown[0].Route, func(candidate scenarios.Route) (bool, error) {
		result, err := s.trial(ctx, candidate, f.Class, 0)
		fails := slices.ContainsFunc(result.Findings, func(found verdict.Finding) bool { return found.Fingerprint == f.Fingerprint })
		if fails {
			s.reproductions[f.Fingerprint] = []Case{shortCase(candidate, f.Class)}
		}
		return fails, err
	})
}

func (s *shrinker) shrinkDifference(ctx context.Context, d *verdict.Difference) {
	route := s.routes[d.Scenario]
	length := d.Actions
	if len(route) > 0 && route[0].Action == scenarios.StartAt {
		length++
	}
	_, _ = s.model.Shrink(route[:min(length, len(route))], func(candidate scenarios.Route) (bool, error) {
		trials := 1
		if slices.ContainsFunc(candidate, races) {
			trials = raceTrials
		}
		var found verdict.Finding
		for nth := range trials {
			result, err := s.trial(ctx, candidate, d.Class, nth)
			if err != nil {
				return false, err
			}
			s.replay(ctx, false)
			differences := s.pool.first().Differences(result.Name)
			i := slices.IndexFunc(differences, func(other verdict.Difference) bool { return other.Fingerprint == d.Fingerprint })
			if i < 0 {
				return false, nil
			}
			found = differences[i].Finding
		}
		d.Finding = found
		return true, nil
	})
}

func races(step scenarios.Step) bool { return len(step.Install)+len(step.Uninstall) > 1 || step.NoWait }
