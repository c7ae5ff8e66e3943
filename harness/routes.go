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

// replay gives the state a reference for comparing routes: it installs the components one at a
// time on a clean cluster, twice.
func (h *Harness) replay(ctx context.Context, components []string, masked []string) error {
	model, err := Model(h.run.Profile)
	if err != nil {
		return err
	}
	route, err := model.Canonical(scenarios.NewState(components...))
	if err != nil {
		return err
	}
	for range 2 {
		h.Begin(trace.Scenario{Name: "replay: " + route.String(), Purpose: trace.Replay, Masked: masked})
		err = h.start(ctx)
		for _, step := range route {
			if err == nil {
				err = h.Do(ctx, step)
			}
		}
		if h.End(ctx, err); err != nil {
			return err
		}
	}
	return nil
}

// ExpectSameEndState has [Harness.CompareRoutes] compare the state of the cluster with a fresh
// install of the same components, even if no other scenario reaches it.
func (h *Harness) ExpectSameEndState(ctx context.Context) error {
	if err := h.Settle(ctx); err != nil {
		return err
	}
	if !h.state.comparable() {
		return errors.New("this end state cannot be compared: the scenario has done more than switch components")
	}
	h.run.demanded.Store(scenarios.NewState(h.state.components()...), true)
	return nil
}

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
	tried := map[scenarios.State]bool{}
	var doubts []error
	for {
		demanded := slices.DeleteFunc(states.Unexplained(true), func(set []string) bool {
			_, ok := h.run.demanded.Load(scenarios.NewState(set...))
			return !ok
		})
		sets := slices.DeleteFunc(append(states.Unexplained(options.All), demanded...), func(set []string) bool {
			return tried[scenarios.NewState(set...)]
		})
		if len(sets) == 0 {
			return states.Differences(), errors.Join(doubts...)
		}
		tried[scenarios.NewState(sets[0]...)] = true
		if err := h.replay(ctx, sets[0], options.Masked); Broken(err) {
			return states.Differences(), err
		} else if err != nil {
			doubts = append(doubts, fmt.Errorf("%w: the routes to %v were not compared, because a replay failed: %s", ErrInconclusive, sets[0], err.Error()))
		}
	}
}
