package steps

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/cucumber/godog"

	"github.com/settle-harness/settle/harness"
	"github.com/settle-harness/settle/harness/explore"
	"github.com/settle-harness/settle/harness/verdict"
)

// Executors returns the function with which [explore.Options] starts the clusters of a run. Whatever they
// execute, written or generated, is Gherkin that godog runs.
func Executors(run *harness.Run) func(context.Context) (explore.Executor, error) {
	return func(ctx context.Context) (explore.Executor, error) {
		h, err := run.Start(ctx)
		if err != nil {
			return nil, err
		}
		return executor{h}, nil
	}
}

type executor struct{ harness *harness.Harness }

func (e executor) Execute(ctx context.Context, c explore.Case, proceed func() bool) (result verdict.Scenario, err error) {
	options := Options{Scenario: c.Scenario, Proceed: proceed, Done: func(s verdict.Scenario, stopped error) {
		result = s
		if harness.Broken(stopped) {
			err = stopped
		}
	}}
	godog.TestSuite{
		ScenarioInitializer: func(sc *godog.ScenarioContext) { Register(sc, e.harness, options) },
		Options: &godog.Options{
			Format: "progress", Output: io.Discard, Strict: true, DefaultContext: ctx,
			FeatureContents: []godog.Feature{{Name: "case", Contents: []byte(explore.Render(c.Feature, "", c))}},
		},
	}.Run()
	if result.Status == "" {
		err = fmt.Errorf("%s:%d: godog did not run the scenario", c.File, c.Line)
	}
	return result, err
}

func (e executor) Replay(ctx context.Context, options explore.ReplayOptions) (inconclusive string, err error) {
	_, err = e.harness.CompareRoutes(ctx, harness.CompareOptions(options))
	if errors.Is(err, harness.ErrInconclusive) {
		return err.Error(), nil
	}
	return "", err
}

func (e executor) Differences(scenario string) []verdict.Difference {
	states := &e.harness.Run().EndStates
	if scenario == "" {
		return states.Differences()
	}
	return states.DifferencesIn(scenario)
}

func (e executor) Trace() string { return e.harness.Trace() }
