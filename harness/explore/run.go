package explore

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/internal/lists"
	"github.com/settle-harness/settle/reports"
	"github.com/settle-harness/settle/scenarios"
)

// Reproductions holds, by [verdict.Finding.Key], the cases that show a finding again.
type Reproductions map[string][]Case

// sighting returns the key of the first among the findings that has the cause of f, and cases to show it.
func (r Reproductions) sighting(f verdict.Finding, findings []reports.Finding) (key string) {
	for _, other := range findings {
		if other.SameCause(f) && other.Fails() == f.Fails() && len(r[other.Key()]) > 0 {
			return other.Key()
		}
	}
	return ""
}

// Run runs written scenarios, and adds what they show to the report, which is not concluded. An error
// says why the run stopped early; the report then has whatever it got to.
func Run(ctx context.Context, o Options, cases []Case, report *reports.Report) (Reproductions, error) {
	r := newRunner(o, report)
	cases = slices.Clone(cases)
	r.rehearse(ctx, cases)
	var all []Case
	for attempt := 1; attempt <= r.Repeat; attempt++ {
		all = append(all, r.inAttempt(attempt, cases)...)
	}
	r.runAll(ctx, all)
	return r.finish(ctx, r.compareRoutes(ctx))
}

// runner is one run in progress.
type runner struct {
	Options

	pool          *pool
	report        *reports.Report
	reproductions Reproductions
	// deadline, if not zero, is the time after which no step begins.
	deadline time.Time
	// routes holds the route of each generated scenario, by its name.
	routes map[string]scenarios.Route

	// masking means that later scenarios go past what earlier ones found.
	masking bool
	mu      sync.Mutex
	masked  []string
}

func newRunner(o Options, report *reports.Report) *runner {
	o.Parallel, o.Repeat = max(o.Parallel, 1), max(o.Repeat, 1)
	return &runner{
		Options: o, report: report, reproductions: Reproductions{}, routes: map[string]scenarios.Route{},
		pool: &pool{start: o.Start, executors: make([]Executor, o.Parallel)},
	}
}

func (r *runner) inAttempt(attempt int, cases []Case) []Case {
	cases = slices.Clone(cases)
	for i := range cases {
		if r.Repeat > 1 {
			cases[i].Attempt = attempt
		}
	}
	return cases
}

func (r *runner) hasTime() bool { return r.deadline.IsZero() || time.Now().Before(r.deadline) }

// runAll runs cases side by side and reports them in their order. A case that was not run has a
// zero verdict.
func (r *runner) runAll(ctx context.Context, cases []Case) []reports.Scenario {
	results := make([]reports.Scenario, len(cases))
	r.pool.each(ctx, len(cases), func(e Executor, i int) {
		if r.hasTime() {
			results[i] = r.test(ctx, e, cases[i])
		}
	})
	for i, result := range results {
		if result.Status == "" {
			continue
		}
		result.Learned = nil
		r.report.Scenarios, r.routes[result.Name] = append(r.report.Scenarios, result), cases[i].Route
		for _, f := range result.Findings {
			r.report.Findings = append(r.report.Findings, reports.Finding{Finding: f, Scenario: result.Name, Trace: result.Trace})
			if r.reproductions[f.Key()] == nil && f.Known.Source != verdict.Repeated {
				r.reproductions[f.Key()] = []Case{cases[i].ran(result.Lines)}
			}
		}
	}
	return results
}

// known returns the fingerprints that the next scenario goes past.
func (r *runner) known() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.masked)
}

// test runs a case whose findings count.
func (r *runner) test(ctx context.Context, e Executor, c Case) reports.Scenario {
	c.Masked = r.known()
	result, _ := r.pool.execute(ctx, e, c, r.hasTime)
	if len(result.Lines) == 0 {
		return reports.Scenario{} // Time ran out before its first step.
	}
	if r.OnScenario != nil {
		r.OnScenario(result)
	}
	if r.FailFast && result.Status == verdict.Fail {
		r.pool.stop(ctx, nil)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, f := range result.Failing() {
		if r.masking {
			r.masked = lists.Unique(append(r.masked, f.Fingerprints()...))
		}
	}
	return reports.Scenario{Scenario: result, Trace: e.Trace()}
}

// compareRoutes returns how end states depend on their routes.
func (r *runner) compareRoutes(ctx context.Context) []verdict.Difference {
	e := r.pool.first()
	if e == nil {
		return nil
	}
	r.replay(ctx, r.report.Shard.Count > 1)
	return e.Differences("")
}

func (r *runner) replay(ctx context.Context, all bool) {
	if !r.pool.going(ctx) {
		return
	}
	inconclusive, err := r.pool.first().Replay(ctx, ReplayOptions{All: all, Masked: r.report.Fingerprints()})
	if err != nil {
		r.pool.stop(ctx, err)
	} else if inconclusive != "" {
		r.report.Doubts = append(r.report.Doubts, inconclusive)
	}
}

// finish adds the findings from comparing end states, and says how the run ended.
func (r *runner) finish(ctx context.Context, differences []verdict.Difference) (Reproductions, error) {
	for _, d := range differences {
		f, cases := reports.Finding{Finding: d.Finding, Scenario: d.Scenario}, twoRoutes(d.Finding)
		if i := slices.IndexFunc(r.report.Scenarios, func(s reports.Scenario) bool { return s.Name == d.Scenario }); i >= 0 {
			f.Trace = r.report.Scenarios[i].Trace
			if d.Edited || d.Disturbed {
				cases = editedRoute(d, r.report.Scenarios[i].Lines)
			}
		}
		r.report.Findings = append(r.report.Findings, f)
		if r.reproductions[d.Key()] == nil {
			r.reproductions[d.Key()] = cases
		}
	}
	if ctx.Err() != nil {
		r.report.Doubts = append(r.report.Doubts, "the run was interrupted")
	}
	return r.reproductions, r.pool.err
}

const sameEndState = "the end state is the same on every route"

// editedRoute returns the case that shows a difference on a route with edits or disturbances: the scenario's own steps, since
// only they hold what was written.
func editedRoute(d verdict.Difference, lines []trace.Line) []Case {
	c := Case{Scenario: trace.Scenario{Name: d.Scenario, Tags: []string{scenarios.NoProbeTag}}}
	c = c.ran(lines)
	if !d.Disturbed {
		closing := then(sameEndState)
		if d.Class == trace.EditNotApplied || d.Class == trace.Collision {
			closing = then(scenarios.FreshAssertion)
		}
		if len(c.Lines) == 0 || c.Lines[len(c.Lines)-1].Text != closing.Text {
			c.Lines = append(c.Lines, closing)
		}
	}
	return []Case{c}
}

// twoRoutes returns the cases that show a difference between end states.
func twoRoutes(f verdict.Finding) (cases []Case) {
	for i, name := range []string{"One component at a time", "Another route to the same components"} {
		c := Case{Scenario: trace.Scenario{Name: name, Tags: []string{scenarios.NoProbeTag}}}
		for _, text := range f.Routes[i] {
			c.Lines = append(c.Lines, trace.Line{Keyword: "When", Text: text})
		}
		c.Lines = append(c.Lines, then(sameEndState))
		cases = append(cases, c)
	}
	return cases
}
