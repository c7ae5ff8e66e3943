package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/scenarios"
)

// CompareOptions adjusts [Harness.CompareRoutes].
type CompareOptions struct {
	// All gives every state a reference, for a comparison with other runs' routes later on.
	All bool
	// Masked holds the fingerprints of findings that must not stop a replay.
	Masked []string
}

// CompareRoutes returns how the end states of the run's scenarios depend on their routes. Where
// they differ it first replays a route, to tell that from randomness, so it must be called between
// scenarios. An error that wraps [ErrInconclusive] comes with the differences that could be confirmed.
func (h *Harness) CompareRoutes(ctx context.Context, options CompareOptions) ([]verdict.Difference, error) {
	states := &h.run.EndStates
	tried := map[string]bool{}
	wanted := func(intent trace.Intent) bool {
		return options.All && intent.ComponentsOnly() || h.run.shared.Demanded(intent)
	}
	var inconclusive []error
	for {
		intents := slices.DeleteFunc(states.Unreferenced(wanted), func(intent trace.Intent) bool { return tried[intent.Key()] })
		if len(intents) == 0 {
			return states.Differences(), errors.Join(inconclusive...)
		}
		intent := intents[0]
		tried[intent.Key()] = true
		err := h.replay(ctx, intent, options.Masked)
		if Broken(err) {
			return states.Differences(), err
		}
		if err != nil {
			inconclusive = append(inconclusive,
				fmt.Errorf("%w: the routes to %v were not compared, because a replay failed: %s", ErrInconclusive, intent.Installed, err.Error()))
		}
	}
}

// replay gives an intent a reference for comparing routes: it installs the components one at a
// time on a clean cluster, with the edits that stand, twice.
func (h *Harness) replay(ctx context.Context, intent trace.Intent, masked []string) error {
	route, err := h.run.shared.Model.Canonical(scenarios.StateOf(intent))
	for attempt := 0; attempt < 2 && err == nil; attempt++ {
		h.Begin(trace.Scenario{Name: "replay: " + route.String(), Purpose: trace.Replay, Masked: masked})
		err = h.open.Replay(ctx, intent)
		h.End(ctx, err)
	}
	return err
}
