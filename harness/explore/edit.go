package explore

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/reports"
	"github.com/settle-harness/settle/scenarios"
	"github.com/settle-harness/settle/scenarios/generate/edits"
)

const (
	// mostEditScenarios is the number of scenarios after which no other group of edits is begun by default.
	mostEditScenarios = 120
	// groupsInRound is how many groups are tried before what they have shown decides on the next.
	groupsInRound = 4
	// asTest ends the name of a case that repeats a trial.
	asTest = ", as a test"
)

// editing is the part of edits in progress. Groups are tried without being reported. One that shows a problem is split
// until a single edit does, and only that is run as a test.
type editing struct {
	*explorer

	attempt int
	// urgent holds the groups that come from a problem, and queue all others.
	urgent, queue []*group
	names         map[string]int
	spent         int
	// found holds the fingerprints of all that has been reported.
	found []string
	// shown holds, for each field, the findings that its edits have shown, and tested the field of each test.
	shown  map[editKey][]string
	tested map[string]editKey
	// unsplit holds the confirmations of groups whose problem may need several edits.
	unsplit []suspicion
	// judged holds the edits that have had their verdict, and covered their fields.
	judged  map[editKey]bool
	covered map[editKey]bool
	// blocks counts the operator's refusals in each block, and is negative once an edit there has been taken.
	blocks            map[editKey]int
	refusals, dropped int
	effects           *effects
}

type editKey struct {
	kind, value string
	path        trace.Path
}

type suspicion struct {
	group   *group
	outcome *outcome
}

// edit runs the part of edits.
func (e *explorer) edit(ctx context.Context, attempt int) (reports.PartCoverage, error) {
	plans, err := e.plan.editPlans()
	if err != nil {
		return reports.PartCoverage{}, err
	}
	x := &editing{explorer: e, attempt: attempt, names: map[string]int{}, judged: map[editKey]bool{}, covered: map[editKey]bool{}, blocks: map[editKey]int{}, effects: newEffects()}
	x.shown, x.tested = map[editKey][]string{}, map[string]editKey{}
	x.begin(ctx, plans)
	for e.pool.going(ctx) && e.hasTime() && len(x.urgent)+len(x.queue) > 0 && (e.plan.Exhaustive || x.spent < mostEditScenarios) {
		x.round(ctx)
		if len(x.urgent) == 0 && (len(x.queue) < groupsInRound || x.spent > mostEditScenarios/2) {
			x.queueNext(plans)
		}
	}
	x.queueNext(plans)
	// The smallest come last, and may account for the others.
	for _, s := range slices.Backward(x.unsplit) {
		if len(x.urgent) == 0 && !x.accounted(s.outcome.problems) {
			x.confirm(ctx, s.outcome.confirmation(s.group)) // It asks for the fresh installs that it lacks.
		}
	}
	if len(x.urgent) > 0 && e.pool.going(ctx) {
		e.report.Unchecked = append(e.report.Unchecked, "edits that showed a problem together and were not tried alone, which takes --exhaustive")
	}
	x.lookForEffects(ctx, plans)
	e.edited = x.effects.workloads()
	return x.coverage(plans), nil
}

// begin queues the batches that admission takes, for the subjects that can be installed.
func (x *editing) begin(ctx context.Context, plans []*editPlan) {
	plans = slices.DeleteFunc(slices.Clone(plans), func(p *editPlan) bool { return len(p.chosen) == 0 })
	var subjects []*subject
	for _, p := range plans {
		subjects = append(subjects, p.subject)
	}
	if len(subjects) == 0 {
		x.nothingToTry(ctx, trace.Edits, x.attempt, "no custom resource has a field for which a value can be made up; the profile's `edits` can give some")
	}
	subjects = x.soundSubjects(ctx, trace.Edits, x.attempt, subjects)
	plans = slices.DeleteFunc(plans, func(p *editPlan) bool { return !slices.Contains(subjects, p.subject) })
	x.found = x.report.Fingerprints()
	for _, f := range x.report.Findings {
		x.found = append(x.found, f.Fingerprints()...)
	}
	batches, refused := make([][]edits.Batch, len(plans)), make([][]edits.Edit, len(plans))
	x.pool.each(ctx, len(plans), func(e Executor, i int) { batches[i], refused[i] = plans[i].screen(ctx, x.runner, e) })
	for i, p := range plans {
		x.judge(&group{editPlan: p, Batch: refused[i]}, true)
		for n, b := range batches[i] {
			x.queue = append(x.queue, &group{editPlan: p, Batch: b, probed: len(b) > 1 && (n == 0 || x.plan.Exhaustive || b[0].Risk == edits.Guess && batches[i][n-1][0].Risk != edits.Guess)})
		}
	}
}

// round tries the next few groups side by side.
func (x *editing) round(ctx context.Context) {
	var groups []*group
	take := func(queue []*group) []*group {
		for ; len(queue) > 0 && len(groups) < max(groupsInRound, x.Parallel); queue = queue[1:] {
			g := queue[0]
			switch g.Batch = x.worthTrying(g); {
			case len(g.Batch) == 0:
			case g.unless != nil && len(groups) > 0:
				return queue // Those before it may account for it.
			case g.unless != nil && x.accounted(g.unless):
				x.passed(g, nil)
			default:
				groups = append(groups, x.named(g))
			}
		}
		return queue
	}
	x.urgent = take(x.urgent)
	slices.SortStableFunc(x.queue, func(a, b *group) int { return b.Worth() - a.Worth() })
	x.queue = take(x.queue)
	outcomes := make([]*outcome, len(groups))
	x.pool.each(ctx, len(groups), func(e Executor, i int) {
		if x.hasTime() {
			outcomes[i] = x.examine(ctx, e, groups[i])
		}
	})
	var confirmations []Case
	for i, o := range outcomes {
		if o == nil || !x.hasTime() || !x.pool.going(ctx) {
			continue
		}
		x.spent += o.scenarios
		confirmations = append(confirmations, x.follow(groups[i], o)...)
	}
	x.confirm(ctx, confirmations...)
}

// worthTrying returns a group's edits without those in a block of which only refusals have come so far.
func (x *editing) worthTrying(g *group) edits.Batch {
	const enough = 2
	worth := slices.DeleteFunc(slices.Clone(g.Batch), func(e edits.Edit) bool {
		return !x.plan.Exhaustive && e.Block() != "" && x.blocks[editKey{kind: g.component, path: e.Block()}] >= enough
	})
	x.dropped += len(g.Batch) - len(worth)
	return worth
}

func (x *editing) named(g *group) *group {
	g.name = g.title()
	if x.names[g.name]++; x.names[g.name] > 1 {
		g.name = fmt.Sprintf("%s, %d", g.name, x.names[g.name])
	}
	if x.Repeat > 1 {
		g.name += fmt.Sprintf(" (attempt %d)", x.attempt)
	}
	return g
}

// follow acts on an outcome, and returns the tests that it calls for.
func (x *editing) follow(g *group, o *outcome) (confirmations []Case) {
	x.effects.note(g, o)
	for _, f := range o.problems {
		// Another key of one map that stays on one object is the same fault.
		if len(g.Batch) == 1 && f.Class == trace.EditNotApplied && slices.Contains(x.shown[g.field()], f.Fingerprint) {
			x.found = append(x.found, f.Fingerprints()...)
		}
	}
	o.problems = slices.DeleteFunc(o.problems, func(f verdict.Finding) bool { return f.Among(x.found) })
	hasProblem := len(o.problems) > 0 || o.troubled
	switch {
	case o.whole() && !hasProblem:
		x.credit(o.trial, x.attempt)
		x.passed(g, o)
	case len(g.Batch) > 1:
		return x.split(g, o)
	case hasProblem && x.effects.trusts(g, o):
		x.judge(g, false)
		x.tested[g.name] = g.field()
		return []Case{o.confirmation(g)}
	case hasProblem, o.trial.Doubt != "" && !o.refused && !o.undoRefused:
		x.report.Unchecked = append(x.report.Unchecked,
			fmt.Sprintf("%q: %s", g.name, cmp.Or(o.trial.Doubt, "the operator waits for an operand, and has applied no edit")))
	default:
		if g.recovers() && o.undoRefused && o.undo.Reply.Answer == "" {
			x.report.Unchecked = append(x.report.Unchecked, fmt.Sprintf("%q: Kubernetes does not replace the failing Pod (%s)", g.name, o.undo.Reply.Trouble))
		}
		if block := (editKey{kind: g.component, path: g.Batch[0].Block()}); o.refused && x.blocks[block] >= 0 {
			x.blocks[block]++
		}
		x.judge(g, o.refused)
	}
	return nil
}

// passed counts a group's edits, and keeps those that change what it has set.
func (x *editing) passed(g *group, o *outcome) {
	x.judge(g, false)
	x.effects.passed(g, o)
	g.next = append(g.next, g.Next()...)
}

// queueNext queues the edits that change what others have set. They wait for the rest, so that they can go together.
func (x *editing) queueNext(plans []*editPlan) {
	for _, p := range plans {
		for _, b := range edits.Pack(p.next) {
			x.queue = append(x.queue, &group{editPlan: p, Batch: b})
		}
		p.next = nil
	}
}

// split queues the parts of a group: each edit that its problems or refusals point to, and the rest; or else its halves.
func (x *editing) split(g *group, o *outcome) (confirmations []Case) {
	fromProbe := slices.ContainsFunc(o.trial.Steps, func(s verdict.Step) bool { return s.Kind == trace.Probe && s.Status == verdict.Fail })
	part := func(b edits.Batch) *group {
		return &group{editPlan: g.editPlan, Batch: b, probed: g.probed && fromProbe, undoOnly: o.whole() && !o.inEdit, noiseKnown: o.whole() && o.inEdit}
	}
	suspects, rest := g.Marked(o.clues())
	marked := len(suspects) > 0
	if !marked {
		suspects, rest = g.Named(o.clues())
	}
	var parts []*group
	if half := len(g.Batch) / 2; len(suspects) == 0 || !marked && len(suspects) > half {
		first, second := g.Near(o.clues())
		if len(first) == 0 || len(second) == 0 {
			first, second = g.Batch[:half], g.Batch[half:]
		}
		suspects, rest, parts = nil, second, append(parts, part(first))
	}
	for i := range suspects {
		one := part(suspects[i : i+1])
		// Its marker is where it should not be, so no trial is needed first.
		if marked && one.undoOnly && x.shown[one.field()] == nil && len(one.Needs())+len(one.Batch[0].Given) == 0 && x.effects.trusts(g, o) {
			x.judge(x.named(one), false)
			x.tested[one.name] = one.field()
			confirmations = append(confirmations, generated(trace.Edits, trace.Test, one.name, one.lines(true)))
			continue
		}
		parts = append(parts, one)
	}
	if len(rest) > 0 {
		parts = append(parts, part(rest))
		if o.whole() {
			parts[len(parts)-1].unless = o.problems
		}
	}
	if len(o.problems) == 0 && !o.troubled {
		x.queue = append(x.queue, parts...)
		return nil
	}
	x.urgent = slices.Concat(parts, x.urgent)
	if !o.refused && !o.undoRefused && len(o.problems) > 0 && x.effects.trusts(g, o) {
		x.unsplit = append(x.unsplit, suspicion{g, o})
	}
	return confirmations
}

// confirm runs tests, and notes what they find.
func (x *editing) confirm(ctx context.Context, cases ...Case) {
	for i := range cases {
		cases[i].Name += asTest
	}
	for _, result := range x.runAll(ctx, x.inAttempt(x.attempt, cases)) {
		for _, f := range result.Findings {
			x.found = append(x.found, f.Fingerprints()...)
		}
		if result.Name == "" {
			continue // It was not run.
		}
		field := x.tested[strings.TrimSuffix(result.Name, asTest)]
		for _, d := range x.pool.first().Differences(result.Name) {
			x.found, x.shown[field] = append(x.found, d.Fingerprints()...), append(x.shown[field], d.Fingerprint)
		}
	}
}

func (x *editing) accounted(problems []verdict.Finding) bool {
	return !slices.ContainsFunc(problems, func(f verdict.Finding) bool { return !f.Among(x.found) })
}

// judge counts the edits of a group, which have had their verdict. The field of one that is refused is not covered.
func (x *editing) judge(g *group, refused bool) {
	for _, e := range g.Batch {
		key := editKey{g.component, fmt.Sprint(e.Value, e.Failing, len(e.Given)), e.Path}
		if refused && !x.judged[key] {
			x.refusals++
		}
		x.judged[key] = true
		if !refused {
			x.covered[editKey{kind: g.Ref.Kind, path: e.Field}] = true
			x.blocks[editKey{kind: g.component, path: e.Block()}] = -1
		}
	}
}

func (x *editing) coverage(plans []*editPlan) reports.PartCoverage {
	c := reports.PartCoverage{Run: len(x.judged), Refused: x.refusals, Left: x.dropped}
	for _, p := range plans {
		c.Left += p.all - len(p.chosen)
		for _, field := range p.fields {
			c.Fields++
			if x.covered[editKey{kind: p.Ref.Kind, path: field}] {
				c.FieldsCovered++
			}
		}
		if _, tried := x.installs[p.component]; !tried || !x.installs[p.component] {
			c.Left += len(p.chosen)
		}
	}
	for _, g := range slices.Concat(x.urgent, x.queue) {
		c.Left += len(g.Batch)
	}
	return c
}

// editCases returns the cases that the part of edits begins with, before admission has been asked.
func (p Plan) editCases() (cases []Case, err error) {
	plans, err := p.editPlans()
	for _, plan := range plans {
		for i, b := range edits.Pack(plan.chosen) {
			g := &group{editPlan: plan, Batch: b}
			var compared []trace.Line
			if !g.recovers() {
				compared = []trace.Line{then(scenarios.FreshAssertion)}
			}
			cases = append(cases, generated(trace.Edits, trace.Test, fmt.Sprintf("%s (%d)", g.title(), i+1), g.lines(true, compared...)))
		}
	}
	return cases, err
}
