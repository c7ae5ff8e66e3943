package steps_test

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/cucumber/godog"

	"github.com/settle-harness/settle/harness"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/internal/example"
	"github.com/settle-harness/settle/steps"
)

// A godog suite uses settle's steps beside one of its own.
func ExampleRegister() {
	const feature = `
Feature: Serving
  Scenario: KServe brings its runtimes
    When I install kserve
    Then no write was rejected
    And users can define serving runtimes
`
	ctx := context.Background()
	scratch := example.Must(harness.Scratch())
	defer scratch.Close()

	run := example.Must(harness.NewRun(ctx, harness.Options{Profile: example.Profile(scratch.Dir)}))
	defer func() { _ = run.Close() }()
	h := example.Must(run.Start(ctx))

	suite := godog.TestSuite{
		ScenarioInitializer: func(sc *godog.ScenarioContext) {
			steps.Register(sc, h, steps.Options{Done: func(s verdict.Scenario, _ error) { fmt.Println(s.Name+":", s.Status) }})
			sc.Step(`^users can define serving runtimes$`, func(ctx context.Context) error {
				crd, err := h.Get(ctx, "CRD", "servingruntimes.serving.kserve.io")
				if err == nil && crd == nil {
					return errors.New("their CRD is missing")
				}
				return err
			})
		},
		Options: &godog.Options{
			Format: "progress", Output: io.Discard, Strict: true,
			FeatureContents: []godog.Feature{{Name: "serving.feature", Contents: []byte(feature)}},
		},
	}
	fmt.Println("exit code:", suite.Run())
	// Output:
	// KServe brings its runtimes: pass
	// exit code: 0
}
