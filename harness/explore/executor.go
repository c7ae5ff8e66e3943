// Package explore runs scenarios on a pool of clusters and gathers what they show into a report. [Run]
// takes written scenarios. [Explore] generates them, goes on past what it finds, and shrinks the
// route to each finding.
//
// It reaches a cluster only through an [Executor]; steps.Executors gives the real ones.
package explore

import (
	"context"

	"github.com/settle-harness/settle/harness/verdict"
)

// Executor runs cases on one cluster, one at a time. The executors of one run share their end states.
type Executor interface {
	// Execute runs a case on a clean cluster. Proceed, if not nil, is asked before each step, and ends the
	// case there once it says no. An error means that the run cannot go on; the verdict may still be set.
	Execute(ctx context.Context, c Case, proceed func() bool) (verdict.Scenario, error)
	// Replay runs the routes that tell differences between end states from chance. It returns why some
	// states could not be compared, or "".
	Replay(ctx context.Context, options ReplayOptions) (inconclusive string, err error)
	// Differences returns how the end states so far depend on their routes: in the scenario of that name,
	// or in all but trials if it is empty.
	Differences(scenario string) []verdict.Difference
	// Trace returns the path of its trace, relative to the output folder.
	Trace() string
}

// ReplayOptions adjusts [Executor.Replay].
type ReplayOptions struct {
	// All gives every state a reference, for a comparison with other shards' routes later on.
	All bool
	// Masked holds the fingerprints of findings that must not stop a replay.
	Masked []string
}

// Options configures a run. Only Start is required.
type Options struct {
	// Start starts another cluster.
	Start func(context.Context) (Executor, error)
	// Parallel is the number of clusters, and Repeat that of attempts at each scenario. Both default to 1.
	Parallel, Repeat int
	// FailFast begins no scenario after one has failed.
	FailFast bool
	// OnScenario, if set, gets each verdict as it is reached, from several goroutines.
	OnScenario func(verdict.Scenario)
	// OnShrink, if set, is told of each finding before its route is shrunk.
	OnShrink func(verdict.Finding)
}
