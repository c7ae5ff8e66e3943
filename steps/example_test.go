package steps_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/cucumber/godog"

	"github.com/settle-harness/settle/fixtures"
	reference "github.com/settle-harness/settle/fixtures/operator"
	"github.com/settle-harness/settle/harness"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/verdict"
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
	scratch := exampleMust(harness.Scratch())
	defer scratch.Close()

	run := exampleMust(harness.NewRun(ctx, harness.Options{Profile: exampleMust(exampleProfile(scratch.Dir))}))
	defer func() { _ = run.Close() }()
	h := exampleMust(run.Start(ctx))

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

// The examples drive the reference operator, whose profile starts it as a subcommand of this program.
// A profile of your own names your operator's binary, and needs nothing like this.
func init() { //nolint:gochecknoinits // It must run in place of the tests.
	if command := reference.Command(); len(os.Args) > 1 && os.Args[1] == command.Name() {
		command.SetArgs(os.Args[2:])
		if command.Execute() != nil {
			os.Exit(1)
		}
		os.Exit(0)
	}
}

// exampleProfile loads the reference profile, where yours would be profile.Load("settle.yaml", nil).
func exampleProfile(dir string) (*profile.Profile, error) {
	path, err := fixtures.Extract(dir)
	if err != nil {
		return nil, err
	}
	return profile.Load(path, nil)
}

func exampleMust[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
