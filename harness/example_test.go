package harness_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/settle-harness/settle/harness"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/internal/example"
)

// Two components are installed one after the other, on an operator that has them fight over their CRDs.
func Example() {
	ctx := context.Background()
	scratch := example.Must(harness.Scratch())
	defer scratch.Close()

	run := example.Must(harness.NewRun(ctx, harness.Options{Profile: example.Profile(scratch.Dir, "shared-crd-loop")}))
	defer func() { _ = run.Close() }()
	h := example.Must(run.Start(ctx))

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
