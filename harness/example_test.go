package harness_test

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/settle-harness/settle/fixtures"
	reference "github.com/settle-harness/settle/fixtures/operator"
	"github.com/settle-harness/settle/harness"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/trace"
)

// Two components are installed one after the other, on an operator that has them fight over their CRDs.
func Example() {
	ctx := context.Background()
	scratch := exampleMust(harness.Scratch())
	defer scratch.Close()

	run := exampleMust(harness.NewRun(ctx, harness.Options{Profile: exampleMust(exampleProfile(scratch.Dir, "shared-crd-loop"))}))
	defer func() { _ = run.Close() }()
	h := exampleMust(run.Start(ctx))

	h.Begin(trace.Scenario{Name: "kserve, then modelmesh", Tags: []string{harness.NoProbeTag}})
	err := h.Install(ctx, "kserve")
	fmt.Println("kserve:", err)
	if err == nil {
		err = h.Install(ctx, "modelmesh")
	}
	if found, ok := errors.AsType[*harness.FindingsError](err); ok {
		fmt.Println("modelmesh:", found.Findings[0].Class, "over a", found.Findings[0].Object.Kind)
	}
	fmt.Println("verdict:", h.End(ctx, err).Status)
	// Output:
	// kserve: <nil>
	// modelmesh: fight over a CustomResourceDefinition
	// verdict: fail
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
func exampleProfile(dir string, faults ...string) (*profile.Profile, error) {
	path, err := fixtures.Extract(dir)
	if err != nil {
		return nil, err
	}
	variables, err := fixtures.Variables(fixtures.Options{Faults: faults})
	if err != nil {
		return nil, err
	}
	return profile.Load(path, variables)
}

func exampleMust[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
