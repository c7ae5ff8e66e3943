package explore

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/reports"
	"github.com/settle-harness/settle/scenarios"
)

// mostPairs is how many pairs of instances are tried by default.
const mostPairs = 12

// pair is a subject and a second instance of it.
type pair struct {
	*subject

	elsewhere bool
}

// pairs returns this shard's. By default the first resource of a kind stands for the others.
func (p Plan) pairs() (mine []pair, left int) {
	var all []pair
	kinds := map[string]bool{}
	for _, s := range p.subjects() {
		repeats := kinds[s.Ref.Kind+"."+s.Ref.Group]
		kinds[s.Ref.Kind+"."+s.Ref.Group] = true
		// A schema that fixes the name allows only one in a namespace.
		name, _ := s.Describes("metadata")
		for _, one := range []pair{{s, true}, {s, false}} {
			switch {
			case p.Model.CheckEdit(one.add()) != nil, !one.elsewhere && name.Get("properties.name.enum").Exists():
			case p.Exhaustive || !repeats && len(all) < mostPairs:
				all = append(all, one)
			case p.takes(0):
				left++
			}
		}
	}
	for i, one := range all {
		if p.takes(i) {
			mine = append(mine, one)
		}
	}
	return mine, left
}

func (p pair) add() scenarios.Step {
	return scenarios.Step{Action: scenarios.AddSecond, Component: p.component, Elsewhere: p.elsewhere}
}

func (p pair) name() string {
	if p.elsewhere {
		return "A second " + p.component + " in another namespace"
	}
	return "A second " + p.component + " beside the first"
}

// alone returns the case in which there is only the second instance.
func (p pair) alone() Case {
	c := generated(trace.Instances, trace.Replay, "alone: "+p.name(), []trace.Line{when(p.add())})
	c.Route = p.install[:len(p.install)-1]
	return c
}

// together returns the cases in which there are both, and then one goes.
func (p pair) together(purpose trace.Purpose) (cases []Case) {
	removals := []scenarios.Step{{Action: scenarios.RemoveSecond, Component: p.component}, {Uninstall: []string{p.component}}}
	for i, removal := range removals {
		lines := append(p.installing(p.Sample, nil), when(p.add()))
		if purpose == trace.Test {
			lines = append(lines, then(scenarios.FreshAssertion))
		}
		name := p.name() + []string{", and the second goes", ", and the first goes"}[i]
		cases = append(cases, generated(trace.Instances, purpose, name, append(lines, when(removal))))
	}
	return cases
}

// pairOutcome is what the trials of a pair have shown.
type pairOutcome struct {
	// unchecked says why the pair could not be judged.
	unchecked string
	passed    []reports.Scenario
	// suspect holds the indexes of the cases to run as tests.
	suspect []int
}

// instances runs the part of instances. Each pair has two cases.
func (e *explorer) instances(ctx context.Context, attempt int) (cases reports.PartCoverage) {
	pairs, left := e.plan.pairs()
	var subjects []*subject
	for _, p := range pairs {
		subjects = append(subjects, p.subject)
	}
	if len(subjects) == 0 {
		e.nothingToTry(ctx, trace.Instances, attempt, "no component has a custom resource of its own that could be copied")
	}
	subjects = e.soundSubjects(ctx, trace.Instances, attempt, slices.Compact(subjects))
	outcomes := make([]*pairOutcome, len(pairs))
	e.pool.each(ctx, len(pairs), func(executor Executor, i int) {
		if slices.Contains(subjects, pairs[i].subject) && e.hasTime() {
			outcomes[i] = e.tryPair(ctx, executor, pairs[i])
		}
	})
	var tests []Case
	cases.Left = 2 * (left + len(pairs))
	for i, o := range outcomes {
		switch {
		case o == nil || !e.hasTime() || !e.pool.going(ctx):
			continue
		case o.unchecked != "":
			e.report.Unchecked = append(e.report.Unchecked, fmt.Sprintf("%q: %s", pairs[i].name(), o.unchecked))
			continue
		}
		cases.Run, cases.Left = cases.Run+2, cases.Left-2
		for _, result := range o.passed {
			e.credit(result, attempt)
		}
		for _, n := range o.suspect {
			test := pairs[i].together(trace.Test)[n]
			test.Name += asTest
			tests = append(tests, test)
		}
	}
	e.runAll(ctx, e.inAttempt(attempt, tests))
	return cases
}

func (r *runner) tryPair(ctx context.Context, e Executor, p pair) *pairOutcome {
	alone := r.unreported(ctx, e, p.alone())
	// What is wrong with any one instance is known from the first, under other names.
	var own []string
	for _, f := range alone.Failing() {
		own = append(own, f.Fingerprints()...)
	}
	run := func(c Case) verdict.Scenario {
		c.Masked = append(r.known(), own...)
		result, _ := r.pool.execute(ctx, e, c, r.hasTime)
		return result
	}
	if len(own) > 0 {
		alone = run(p.alone())
	}
	switch {
	case !works(alone):
		return &pairOutcome{unchecked: "it does not work alone" + because(alone)}
	case alone.Steps[len(alone.Steps)-1].Reply.Written == 0:
		return &pairOutcome{unchecked: "the operator makes nothing for it, even alone"}
	}
	o, repeated := &pairOutcome{}, false
	for i, c := range p.together(trace.Trial) {
		result := run(c)
		collides := func(f verdict.Finding) bool {
			return f.Class == trace.Collision && !f.Warning || f.Class == trace.Panic
		}
		differs := func() bool {
			return slices.ContainsFunc(e.Differences(c.Name), func(d verdict.Difference) bool { return collides(d.Finding) })
		}
		if differs() && !repeated {
			run(p.alone()) // What differs between the two is chance.
			repeated = true
		}
		switch {
		case differs() || slices.ContainsFunc(result.Findings, collides):
			o.suspect = append(o.suspect, i)
		case works(result):
			o.passed = append(o.passed, reports.Scenario{Scenario: result, Trace: e.Trace()})
		case len(result.Failing()) == 0 || result.Lines[len(result.Lines)-1].Error == "":
			return &pairOutcome{unchecked: "the two do not work together" + because(result)}
		}
	}
	return o
}

// because says why a scenario did not reach its state, after a colon.
func because(s verdict.Scenario) string {
	reasons := []string{s.Failure, s.Doubt}
	for _, step := range s.Steps {
		reasons = append(reasons, step.Reply.Answer, step.Reply.Trouble)
	}
	for _, f := range s.Failing() {
		reasons = append(reasons, fmt.Sprintf("%s of %s", f.Class, f.Object))
	}
	if reason := cmp.Or(reasons...); reason != "" {
		return ": " + reason
	}
	return ""
}
