// Package runner runs scenarios on a pool of clusters, and gathers what they show into a report.
// Whatever it runs, written or generated, is Gherkin that godog executes.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/cucumber/godog"

	"github.com/settle-harness/settle/cmd/settle/internal/feature"
	"github.com/settle-harness/settle/harness"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/reports"
	"github.com/settle-harness/settle/steps"
)

// Options configures a run.
type Options struct {
	harness.Options

	Terminal *reports.Terminal
	// Parallel is the number of clusters, and Repeat that of attempts at each scenario. Both are at least 1.
	Parallel, Repeat int
	FailFast         bool
	// Hold, if set, is called with the clusters before they are stopped.
	Hold func(context.Context, []*harness.Harness)
}

// runner is one run in progress.
type runner struct {
	Options

	run    *harness.Run
	report *reports.Report
	// workers holds nil for a cluster that has not been needed yet.
	workers []*harness.Harness
	// proceed, if set, says whether there is time for another step.
	proceed func() bool

	mu sync.Mutex
	// masked holds the findings that later scenarios are to go past.
	masked  []string
	masking bool
	stopped bool
	// shows holds, by fingerprint, the scenarios that show a finding again.
	shows map[string][]feature.Case
}

// execute runs work on a fresh run, and fills the report with whatever it got to, however it ends.
func execute(ctx context.Context, o Options, report *reports.Report, work func(*runner)) {
	r := &runner{Options: o, report: report, workers: make([]*harness.Harness, o.Parallel), shows: map[string][]feature.Case{}}
	r.OnStep = func(scenario string, step verdict.Step) {
		step.Text = r.Secrets.ScrubStep(step.Text)
		o.Terminal.Step(r.Secrets.Scrub(scenario), step)
	}
	var err error
	if r.run, err = harness.NewRun(ctx, r.Options.Options); err != nil {
		r.abort(ctx, err)
		return
	}
	work(r)

	workers := slices.DeleteFunc(r.workers, func(h *harness.Harness) bool { return h == nil })
	if o.Hold != nil && ctx.Err() == nil {
		o.Hold(ctx, workers)
	}
	hint := ""
	for _, h := range workers {
		report.Traces, report.Unchecked = append(report.Traces, h.Trace()), append(report.Unchecked, h.Unchecked()...)
		hint = cmp.Or(hint, h.Hint())
	}
	if err := r.run.Close(); err != nil && report.Error == "" {
		report.Error = err.Error()
	}
	slices.Sort(report.Unchecked)
	report.Unchecked = slices.Compact(report.Unchecked)
	if hint != "" && report.Error != "" {
		report.Error += "\n" + hint
	} else if hint != "" && slices.ContainsFunc(report.Scenarios, couldLackKind) {
		o.Terminal.Note(hint)
	}
	scrubReport(report, r.Secrets)
	if err := r.saveFindings(); err != nil {
		report.Error = cmp.Or(report.Error, err.Error())
	}
}

// couldLackKind reports whether a scenario ended as one does whose operator misses a CRD.
func couldLackKind(s reports.Scenario) bool {
	return s.Status == verdict.Inconclusive || slices.ContainsFunc(s.Failing(), func(f verdict.Finding) bool { return f.Class == trace.NotReady })
}

// abort ends the run because the environment failed or the user interrupted it.
func (r *runner) abort(ctx context.Context, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	const interrupted = "the run was interrupted"
	if r.stopped = true; ctx.Err() == nil {
		r.report.Error = cmp.Or(r.report.Error, r.Secrets.Scrub(err.Error()))
	} else if !slices.Contains(r.report.Doubts, interrupted) {
		r.report.Doubts = append(r.report.Doubts, interrupted)
	}
}

func (r *runner) going(ctx context.Context) bool {
	if ctx.Err() != nil {
		r.abort(ctx, ctx.Err())
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return !r.stopped
}

// worker returns a cluster, which it starts on first use, or nil if that fails.
func (r *runner) worker(ctx context.Context, i int) *harness.Harness {
	if r.workers[i] == nil {
		h, err := r.run.Start(ctx)
		if err != nil {
			r.abort(ctx, err)
			return nil
		}
		r.workers[i] = h
	}
	return r.workers[i]
}

// runAll runs cases side by side and records them in their order. A case that was not run has a
// zero verdict.
func (r *runner) runAll(ctx context.Context, cases []feature.Case) []reports.Scenario {
	results := make([]reports.Scenario, len(cases))
	queue := make(chan int, len(cases))
	for i := range cases {
		queue <- i
	}
	close(queue)
	var wg sync.WaitGroup
	for w := range min(len(r.workers), len(cases)) {
		wg.Go(func() {
			h := r.worker(ctx, w)
			for i := range queue {
				if h == nil || !r.going(ctx) || r.proceed != nil && !r.proceed() {
					return
				}
				results[i] = r.test(ctx, h, cases[i])
			}
		})
	}
	wg.Wait()
	for i, result := range results {
		if result.Status == "" {
			continue
		}
		r.report.Scenarios = append(r.report.Scenarios, result)
		for _, f := range result.Findings {
			r.report.Findings = append(r.report.Findings, reports.Finding{Finding: f, Scenario: result.Name, Trace: result.Trace})
			if shown := ranPart(cases[i], result); r.shows[f.Fingerprint] == nil && f.Known.Source != verdict.Repeated {
				r.shows[f.Fingerprint] = []feature.Case{shown}
			}
		}
	}
	return results
}

// ranPart returns a case as far as it ran, with its secrets masked.
func ranPart(c feature.Case, result reports.Scenario) feature.Case {
	c.Lines = slices.DeleteFunc(slices.Clone(result.Lines), func(line trace.Line) bool { return !line.Ran })
	return c
}

// test runs a case whose findings count.
func (r *runner) test(ctx context.Context, h *harness.Harness, c feature.Case) reports.Scenario {
	r.mu.Lock()
	c.Masked = slices.Clone(r.masked)
	r.mu.Unlock()
	result := r.runCase(ctx, h, c, r.proceed)
	if len(result.Lines) == 0 {
		return reports.Scenario{} // Time ran out before its first step.
	}
	r.Terminal.Scenario(result.Scrubbed(r.Secrets))

	r.mu.Lock()
	defer r.mu.Unlock()
	r.stopped = r.stopped || r.FailFast && result.Status == verdict.Fail
	for _, f := range result.Failing() {
		if r.masking && !slices.Contains(r.masked, f.Fingerprint) {
			r.masked = append(r.masked, f.Fingerprint)
		}
	}
	return reports.Scenario{Scenario: result, Trace: h.Trace()}
}

// runCase has godog run one case.
func (r *runner) runCase(ctx context.Context, h *harness.Harness, c feature.Case, proceed func() bool) (result verdict.Scenario) {
	godog.TestSuite{
		ScenarioInitializer: func(sc *godog.ScenarioContext) {
			steps.Register(sc, h, steps.Options{Scenario: c.Scenario, Proceed: proceed, Done: func(s verdict.Scenario, err error) {
				if result = s; harness.Broken(err) {
					r.abort(ctx, err)
				}
			}})
		},
		Options: &godog.Options{
			Format: "progress", Output: io.Discard, Strict: true, DefaultContext: ctx,
			FeatureContents: []godog.Feature{{Name: "case", Contents: []byte(feature.Render(c.Feature, "", c))}},
		},
	}.Run()
	if result.Status == "" {
		r.abort(ctx, fmt.Errorf("%s:%d: godog did not run the scenario", c.File, c.Line))
	}
	return result
}

// compareRoutes returns how end states depend on their routes.
func (r *runner) compareRoutes(ctx context.Context, all bool) []verdict.Difference {
	h := r.workers[0]
	if h == nil || !r.going(ctx) {
		return r.run.EndStates.Differences()
	}
	var masked []string
	for _, f := range r.report.Findings {
		masked = append(masked, f.Fingerprint)
	}
	differences, err := h.CompareRoutes(ctx, harness.CompareOptions{All: all, Masked: masked})
	if errors.Is(err, harness.ErrInconclusive) {
		r.report.Doubts = append(r.report.Doubts, err.Error())
	} else if err != nil {
		r.abort(ctx, err)
	}
	return differences
}

// addDifference adds a finding from comparing end states to the report, unless a scenario has made it too.
func (r *runner) addDifference(d verdict.Difference) {
	f := reports.Finding{Finding: d.Finding, Scenario: d.Scenario}
	if i := slices.IndexFunc(r.report.Scenarios, func(s reports.Scenario) bool { return s.Name == d.Scenario }); i >= 0 {
		f.Trace = r.report.Scenarios[i].Trace
	}
	r.report.Findings = append(r.report.Findings, f)
	if r.shows[d.Fingerprint] == nil {
		r.shows[d.Fingerprint] = twoRoutes(d.Finding)
	}
}

// repeated returns each case once for every attempt.
func (r *runner) repeated(cases []feature.Case) []feature.Case {
	if r.Repeat == 1 {
		return cases
	}
	var all []feature.Case
	for attempt := 1; attempt <= r.Repeat; attempt++ {
		for _, c := range cases {
			c.Attempt = attempt
			all = append(all, c)
		}
	}
	return all
}

// Run runs written scenarios.
func Run(ctx context.Context, o Options, cases []feature.Case, report *reports.Report) {
	defer func() { report.Took = time.Since(report.Started) }()
	execute(ctx, o, report, func(r *runner) {
		r.runAll(ctx, r.repeated(cases))
		for _, d := range r.compareRoutes(ctx, report.Shard.Count > 1) {
			r.addDifference(d)
		}
	})
}
