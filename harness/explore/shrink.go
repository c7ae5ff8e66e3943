package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/internal/lists"
	"github.com/settle-harness/settle/scenarios"
)

// raceTrials is how often a route that switches several components at once must show a difference,
// since who wins a race may differ from run to run and a saved route should fail every time.
const raceTrials = 3

// Shrinking is paid for in steps, so that it tries the same routes on any machine.
const (
	// deadlineSteps is the price of a step that waits out its deadline.
	deadlineSteps = 50
	// fairSteps is what one finding may spend although others are waiting. It pays for the likeliest routes.
	fairSteps = 24
)

var (
	errStopped = errors.New("the run has stopped")
	errSpent   = errors.New("shrinking has taken as many steps as the search")
)

// cost counts the steps of a scenario, with its start.
func cost(s verdict.Scenario) int {
	steps := 1
	for _, line := range s.Lines {
		if line.Ran {
			steps++
		}
	}
	if slices.ContainsFunc(s.Failing(), func(f verdict.Finding) bool { return f.Class.Info().NeedsDeadline }) {
		steps += deadlineSteps
	}
	return steps
}

// shrinker tries shorter routes. Findings that show together share their trials.
type shrinker struct {
	*runner

	model  *scenarios.Model
	trials map[string][]verdict.Scenario
	count  int
	// left is the steps that may still be taken, and reserved those among them that later findings get.
	left, reserved int
}

func newShrinker(r *runner, model *scenarios.Model) *shrinker {
	s := &shrinker{runner: r, model: model, trials: map[string][]verdict.Scenario{}}
	for _, searched := range r.report.Scenarios {
		s.left += cost(searched.Scenario)
	}
	return s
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
	failing := slices.DeleteFunc(verdict.Group(verdict.Distinct(all)), func(f verdict.Finding) bool { return !f.Fails() })
	for i, f := range failing {
		share := max(s.left/(len(failing)-i), fairSteps)
		if f.Class.Info().NeedsDeadline {
			share = max(share, fairSteps+deadlineSteps)
		}
		s.reserved = max(s.left-share, 0)
		if f.Routes == nil {
			s.shrinkFinding(ctx, f)
			continue
		}
		first := slices.IndexFunc(differences, func(d verdict.Difference) bool { return shows(d.Finding, f) })
		s.shrinkDifference(ctx, &differences[first])
	}
}

// shrink tries routes that are shorter than the one to a finding, unless that has only one step. The
// route so far stands once the run has stopped or the steps are spent.
func (s *shrinker) shrink(ctx context.Context, f verdict.Finding, route scenarios.Route, fails func(scenarios.Route) (bool, error)) {
	// A route with disturbances has been shrunk by splitting them.
	_, disturbed := Case{Route: route}.undisturbed()
	if len(route) <= 1 || disturbed || !s.pool.going(ctx) {
		return
	}
	if s.OnShrink != nil {
		s.OnShrink(f)
	}
	_, _ = s.model.Shrink(route, fails)
}

// shows reports whether a trial's finding is the one that is being shrunk, and not a part of it that is known.
func shows(again, f verdict.Finding) bool {
	return again.SameCause(f) && (again.Fails() || again.Known.Source == verdict.Repeated)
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
		worst := 1 + len(c.Steps())
		if class.Info().NeedsDeadline {
			worst += deadlineSteps
		}
		if worst > s.left-s.reserved {
			return verdict.Scenario{}, errSpent
		}
		s.count++
		c.Name, c.Purpose, c.Masked = fmt.Sprintf("trial %d: %s", s.count, route), trace.Trial, s.maskable()
		result, err := s.pool.execute(ctx, s.pool.first(), c, nil)
		if err != nil {
			return result, err
		}
		s.trials[key], s.left = append(s.trials[key], result), s.left-cost(result)
	}
	return s.trials[key][nth], nil
}

// maskable returns the findings to mask in a trial, so that it runs to its end and shows them all.
// Those that need the whole deadline stay unmasked, because a masked one is reported before it is certain.
func (s *shrinker) maskable() (fingerprints []string) {
	for _, f := range s.report.Findings {
		if !f.Class.Info().NeedsDeadline {
			fingerprints = append(fingerprints, f.Fingerprints()...)
		}
	}
	return lists.Unique(fingerprints)
}

func (s *shrinker) shrinkFinding(ctx context.Context, f verdict.Finding) {
	key := s.reproductions.sighting(f, s.report.Findings)
	if key == "" {
		return
	}
	s.shrink(ctx, f, s.reproductions[key][0].Route, func(candidate scenarios.Route) (bool, error) {
		result, err := s.trial(ctx, candidate, f.Class, 0)
		if !slices.ContainsFunc(result.Findings, func(again verdict.Finding) bool { return shows(again, f) }) {
			return false, err
		}
		s.reproductions[key] = []Case{shortCase(candidate, f.Class)}
		for i, earlier := range s.report.Findings {
			uninterrupted := func(again verdict.Finding) bool { return again.SameCause(earlier.Finding) && !again.Interrupted }
			if slices.ContainsFunc(result.Findings, uninterrupted) {
				s.report.Findings[i].Interrupted = false
			}
		}
		return true, err
	})
}

func (s *shrinker) shrinkDifference(ctx context.Context, d *verdict.Difference) {
	if d.Disturbed {
		return
	}
	route := s.routes[d.Scenario]
	length := d.Actions
	if len(route) > 0 && route[0].Action == scenarios.StartAt {
		length++
	}
	s.shrink(ctx, d.Finding, route[:min(length, len(route))], func(candidate scenarios.Route) (bool, error) {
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
			i := slices.IndexFunc(differences, func(other verdict.Difference) bool { return shows(other.Finding, d.Finding) })
			if i < 0 {
				return false, nil
			}
			found = differences[i].Finding
		}
		found.At = d.At // The report shows the scenario, not the trial.
		d.Finding = found.With(d.Finding)
		return true, nil
	})
}

func races(step scenarios.Step) bool { return len(step.Install)+len(step.Uninstall) > 1 || step.NoWait }
