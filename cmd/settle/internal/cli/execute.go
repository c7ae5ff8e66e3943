package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/settle-harness/settle/harness"
	"github.com/settle-harness/settle/harness/explore"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/reports"
	"github.com/settle-harness/settle/steps"
)

// work is what run or explore does with the clusters.
type work func(explore.Options) (explore.Reproductions, error)

// execute does the work on a fresh run, and fills the report with whatever it got to, however it ends.
// It returns an error only for a mistake in the user's input, which voids the run.
func (s *subject) execute(ctx context.Context, report *reports.Report, do work) error {
	defer func() { report.Took = time.Since(report.Started) }()
	var reproductions explore.Reproductions
	run, err := harness.NewRun(ctx, s.harnessOptions())
	if err == nil {
		reproductions, err = do(s.exploreOptions(run))
		err = s.closeRun(ctx, run, report, err)
	} else if ctx.Err() != nil {
		report.Doubts, err = append(report.Doubts, "the run was interrupted"), nil
	}
	if mistake, ok := errors.AsType[*harness.InputError](err); ok {
		return errors.New(s.secrets.Scrub(mistake.Error()))
	}
	if err != nil {
		report.Error = err.Error()
	}
	report.RerunFlags = withoutCredentials(report.RerunFlags, s.secrets)
	*report = record.Clean(s.secrets, *report)
	if err := reproductions.Save(report, s.dir, steps.Portable(s.secrets)); err != nil {
		report.Error = cmp.Or(report.Error, err.Error())
	}
	return nil
}

func (s *subject) harnessOptions() harness.Options {
	return harness.Options{
		Profile: s.profile, Cluster: s.cluster, OutDir: s.dir, Baseline: s.baseline.Fingerprints(), Strict: s.strict, Secrets: s.secrets,
		OnNote: func(note string) { s.terminal.Note(s.secrets.Scrub(note)) }, OnStep: s.terminal.Step,
	}
}

func (s *subject) exploreOptions(run *harness.Run) explore.Options {
	return explore.Options{
		Start: steps.Executors(run), Parallel: s.parallel, Repeat: s.repeat, FailFast: s.failFast,
		OnScenario: func(scenario verdict.Scenario) {
			if scenario.Aborted == "" { // Why it was is said once, at the end.
				s.terminal.Scenario(record.Clean(s.secrets, scenario))
			}
		},
		OnShrink: func(f verdict.Finding) { s.terminal.Note(fmt.Sprintf("shrinking %s on %s", f.Class, f.Object)) },
	}
}

// closeRun stops the clusters, and adds what they know to the report and to the error that stopped the run.
func (s *subject) closeRun(ctx context.Context, run *harness.Run, report *reports.Report, stopped error) error {
	harnesses, hint := run.Harnesses(), ""
	if s.cluster.Keep && ctx.Err() == nil {
		s.hold(ctx, harnesses)
	}
	for _, h := range harnesses {
		report.Traces, report.Unchecked = append(report.Traces, h.Trace()), append(report.Unchecked, h.Unchecked()...)
		hint = cmp.Or(hint, h.Hint())
	}
	slices.Sort(report.Unchecked)
	err := cmp.Or(stopped, run.Close())
	switch {
	case hint == "":
	case err != nil:
		return fmt.Errorf("%w\n%s", err, hint)
	case slices.ContainsFunc(report.Scenarios, couldLackKind):
		s.terminal.Note(hint)
	}
	return err
}

// couldLackKind reports whether a scenario ended as one does whose operator misses a CRD.
func couldLackKind(s reports.Scenario) bool {
	return s.Status == verdict.Inconclusive || slices.ContainsFunc(s.Failing(), func(f verdict.Finding) bool { return f.Class == trace.NotReady })
}

// hold says how to reach the kept clusters, and waits if they cannot outlive settle.
func (s *subject) hold(ctx context.Context, harnesses []*harness.Harness) {
	label := "kept until Ctrl-C: "
	if s.capabilities.OutlivesSettle {
		label = "kept: "
	}
	for _, h := range harnesses {
		s.terminal.Note(label + h.Cluster().Access)
	}
	if !s.capabilities.OutlivesSettle && len(harnesses) > 0 {
		<-ctx.Done()
	}
}
