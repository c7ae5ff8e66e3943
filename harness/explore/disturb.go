package explore

import (
	"context"
	"fmt"
	"slices"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/reports"
	"github.com/settle-harness/settle/scenarios"
	"github.com/settle-harness/settle/scenarios/generate/disturbances"
)

const (
	// mostScenarios is how many a part begins with by default.
	mostScenarios = 36
	// splitsForEach bounds the scenarios that come from splitting, for each that a part begins with.
	splitsForEach = 6
)

// campaign is one part of disturbances in progress.
type campaign struct {
	*explorer

	part    trace.Part
	attempt int
	// fired tells for each disturbance that has had its turn whether it happened.
	fired map[string]bool
	// names counts the scenarios with each name.
	names map[string]int
	// suspects holds the case with the fewest disturbances that has shown each difference in the end state.
	suspects []suspect
}

type suspect struct {
	verdict.Finding

	shownBy disturbances.Case
}

// disturb runs the cases of a part. One with several disturbances that shows harm is split, until each culprit
// stands alone and each other disturbance has been tried without it.
func (e *explorer) disturb(ctx context.Context, part trace.Part, attempt int) reports.PartCoverage {
	if !e.learned {
		e.lessons, e.learned = e.learn(ctx, part), true
	}
	all := disturbances.Generate(part, e.lessons)
	queue := all
	if !e.plan.Exhaustive {
		queue = slices.DeleteFunc(slices.Clone(all), func(c disturbances.Case) bool { return c.Spare })
		queue = queue[:min(len(queue), mostScenarios)]
	}
	c := &campaign{explorer: e, part: part, attempt: attempt, fired: map[string]bool{}, names: map[string]int{}}
	for left := (1 + splitsForEach) * len(queue); len(queue) > 0 && e.pool.going(ctx) && e.hasTime(); {
		queue = queue[:min(len(queue), left)]
		left -= len(queue)
		queue = c.round(ctx, queue)
	}
	c.confirm(ctx)
	return c.coverage(all)
}

// confirm runs each case that has shown a difference again, and its route twice more undisturbed.
func (c *campaign) confirm(ctx context.Context) {
	var again, plain []Case
	seen := map[string]bool{}
	add := func(cases []Case, more ...Case) []Case {
		key := more[0].Route.String()
		if seen[key] {
			return cases
		}
		seen[key] = true
		return append(cases, more...)
	}
	for _, s := range c.suspects {
		disturbed := c.newCase(s.shownBy)
		rehearsal, _ := disturbed.undisturbed()
		again, plain = add(again, disturbed), add(plain, rehearsal, rehearsal)
	}
	c.runUnreported(ctx, plain)
	c.runAll(ctx, c.inAttempt(c.attempt, again))
}

// suspect notes the differences that a case has shown, and reports whether there are any.
func (c *campaign) suspect(generated disturbances.Case, result reports.Scenario) (differs bool) {
	for _, d := range c.pool.first().Differences(result.Name) {
		if !d.Disturbed {
			continue
		}
		differs = true
		i := slices.IndexFunc(c.suspects, func(s suspect) bool { return s.SameCause(d.Finding) })
		switch {
		case i < 0:
			c.suspects = append(c.suspects, suspect{d.Finding, generated})
		case len(generated.Disturbances) < len(c.suspects[i].shownBy.Disturbances):
			c.suspects[i].shownBy = generated
		}
	}
	return differs
}

// round runs cases, and returns those that their results call for.
func (c *campaign) round(ctx context.Context, queue []disturbances.Case) (next []disturbances.Case) {
	cases := make([]Case, len(queue))
	for i, generated := range queue {
		cases[i] = c.newCase(generated)
	}
	for i, result := range c.runAll(ctx, c.inAttempt(c.attempt, cases)) {
		generated, fired, completed := queue[i], result.Fired(), len(result.Lines) > 0 && result.Lines[len(result.Lines)-1].Ran
		for n, d := range result.Disturbances {
			if key := generated.Key(n); d.Fired > 0 || result.Status == verdict.Pass {
				c.fired[key] = c.fired[key] || d.Fired > 0
			}
		}
		if len(fired) == 0 {
			// It has tested nothing, and must not be counted as a pass.
			c.report.Scenarios = slices.DeleteFunc(c.report.Scenarios, func(s reports.Scenario) bool {
				return s.Name == result.Name && s.Attempt == result.Attempt && s.Status == verdict.Pass
			})
			continue
		}
		c.keepShortest(generated, result)
		differs := c.suspect(generated, result)
		if c.part == trace.Drift || c.part == trace.Peers {
			// Each is a step with a verdict of its own, so only those that had no turn are left.
			if rest := indexes(len(result.Disturbances), len(generated.Disturbances)); !completed && len(rest) > 0 {
				next = append(next, generated.Only(rest...))
			}
			continue
		}
		if (differs || harmed(result)) && len(generated.Disturbances) > 1 {
			next = append(next, split(generated, fired, len(result.Failing()) > 0)...)
		}
		// Those that fired may have kept the operator from the others' requests.
		unfired := slices.DeleteFunc(indexes(0, len(generated.Disturbances)), func(n int) bool { return slices.Contains(fired, n) })
		if len(unfired) > 0 {
			next = append(next, generated.Only(unfired...))
		}
	}
	return next
}

func (c *campaign) newCase(generated disturbances.Case) Case {
	name := generated.Name
	if c.names[name]++; c.names[name] > 1 {
		name = fmt.Sprintf("%s, %d", name, c.names[name])
	}
	tags := []string{"@" + string(c.part), scenarios.NoProbeTag}
	return Case{Scenario: trace.Scenario{Name: name, Feature: Title, Part: c.part, Tags: tags, Rehearsed: true}, Route: generated.Route()}
}

// harmed reports whether a scenario shows what a disturbance has done, known or not: either may hide more.
func harmed(result reports.Scenario) bool {
	class := result.Disturbances[0].Kind.Class()
	return len(result.Failing()) > 0 || slices.ContainsFunc(result.Findings, func(f verdict.Finding) bool { return f.Class == class })
}

// split divides the disturbances that fired in a case that has shown harm. Where that stopped the operator, the last one to
// fire is the likeliest cause.
func split(c disturbances.Case, fired []int, stopped bool) (pieces []disturbances.Case) {
	cut := len(fired) / 2
	if stopped {
		cut = len(fired) - 1
	}
	for _, piece := range [][]int{fired[cut:], fired[:cut]} {
		if len(piece) > 0 {
			pieces = append(pieces, c.Only(slices.Sorted(slices.Values(piece))...))
		}
	}
	return pieces
}

// keepShortest makes a case the way to each of its findings, if none so far has fewer steps.
func (c *campaign) keepShortest(generated disturbances.Case, result reports.Scenario) {
	for _, f := range result.Findings {
		shown := generated.Only(slices.Sorted(slices.Values(result.Fired()))...)
		if own := slices.IndexFunc(generated.Disturbances, func(d trace.Disturbance) bool { return d.Text() == f.Step }); own >= 0 {
			shown = generated.Only(own)
		}
		short := Case{Scenario: trace.Scenario{Name: generated.Name, Feature: Title, Tags: []string{scenarios.NoProbeTag}}, Route: shown.Route()}
		for i, first := range c.report.Findings {
			earlier := c.reproductions[first.Key()]
			if first.Part != c.part || !first.SameCause(f) || len(earlier) == 0 || len(earlier[0].Route) < len(short.Route) {
				continue
			}
			c.reproductions[first.Key()], c.report.Findings[i].Evidence = []Case{short}, f.Evidence
		}
	}
}

func (c *campaign) coverage(all []disturbances.Case) (cases reports.PartCoverage) {
	counted := map[string]bool{}
	for _, generated := range all {
		for i := range generated.Disturbances {
			key := generated.Key(i)
			switch fired, tried := c.fired[key]; {
			case counted[key]:
			case fired:
				cases.Run++
			case tried:
				cases.NeverFired++
				c.report.Unchecked = append(c.report.Unchecked, fmt.Sprintf("never fired: %s (%s)", generated.Disturbances[i].Text(), generated.Name))
			default:
				cases.Left++
			}
			counted[key] = true
		}
	}
	return cases
}

// indexes returns the numbers from one up to another.
func indexes(from, to int) (all []int) {
	for i := from; i < to; i++ {
		all = append(all, i)
	}
	return all
}
