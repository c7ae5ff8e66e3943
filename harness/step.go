package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/settle-harness/settle/harness/internal/poll"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

const (
	// stillness is how long the operator must have written nothing before a probe, so that a
	// timestamp, which counts seconds, would come out differently. It is also the length of the second
	// look that anything suspicious gets.
	stillness = 1020 * time.Millisecond
	// Evidence is gathered every minPause while things move, and less often, down to every maxPause,
	// the longer nothing does.
	minPause = 4 * time.Millisecond
	maxPause = 100 * time.Millisecond
)

// NoProbeTag on a scenario keeps its states from being probed, unless a step asks for it.
const NoProbeTag = "@no-probe"

// action is a step that a scenario asked for.
func (h *Harness) action(ctx context.Context, step trace.Step, wait bool, do func(context.Context) error) error {
	if err := h.start(ctx); err != nil {
		return err
	}
	step.Kind = trace.Action
	return h.act(ctx, step, wait, do)
}

// act makes a step, and probes the state that it leads to if that is new.
func (h *Harness) act(ctx context.Context, step trace.Step, wait bool, do func(context.Context) error) error {
	key, probe := h.state.key(), false
	if wait && h.state.Purpose == trace.Test && !slices.Contains(h.state.Tags, NoProbeTag) {
		_, probed := h.run.probed.LoadOrStore(key, true)
		probe = !probed
	}
	err := h.step(ctx, step, wait, probe, do)
	if err == nil && probe {
		err = h.probe(ctx)
	}
	if err != nil && probe {
		h.run.probed.Delete(key)
	}
	return err
}

// Probe forces the operator to reconcile everything again, and requires that nothing changes.
func (h *Harness) Probe(ctx context.Context) error {
	if err := h.Settle(ctx); err != nil {
		return err
	}
	if last := h.steps(); last[len(last)-1].Kind == trace.Probe {
		return nil
	}
	still := trace.Step{Kind: trace.Action, Text: "a forced reconcile changes nothing"}
	if err := h.step(ctx, still, true, true, func(context.Context) error { return nil }); err != nil {
		return err
	}
	return h.probe(ctx)
}

func (h *Harness) probe(ctx context.Context) error {
	if !h.anyTargetExists() && len(h.run.Profile.Components) > 0 && h.state.edits == 0 {
		return nil // There is nothing to reconcile.
	}
	return h.step(ctx, trace.Step{Kind: trace.Probe, Text: restartText}, true, false, h.restartOperator)
}

// Settle returns once the cluster is at rest, which it is already after any action that waited.
func (h *Harness) Settle(ctx context.Context) error {
	if err := h.start(ctx); err != nil || !h.state.unsettled {
		return err
	}
	return h.action(ctx, trace.Step{Text: "the cluster settles"}, true, func(context.Context) error { return nil })
}

// step records one step and returns its verdict. With linger set, the cluster must also stay still.
func (h *Harness) step(ctx context.Context, step trace.Step, wait, linger bool, do func(context.Context) error) error {
	state := h.state
	step.Intent = state.intent()
	step.Within, step.MaxChanges = state.within, state.maxChanges
	h.tape.Append(trace.Event{Step: &step})
	h.pressure.Since()
	end := trace.End{Unawaited: !wait}
	state.unsettled = !wait
	err := h.guarded(ctx, func(ctx context.Context) (err error) {
		if step.Kind == trace.Action {
			h.baseline(ctx)
		}
		if err = do(ctx); err == nil && wait {
			end.Settled, err = h.rest(ctx, step.Kind, linger)
		}
		return err
	})
	h.tape.Append(trace.Event{End: &end})
	if steps := h.steps(); h.run.OnStep != nil {
		h.run.OnStep(state.Name, steps[len(steps)-1])
	}
	if crash := h.session.operator.Crash(); crash != nil && step.Kind == trace.Start && ctx.Err() == nil && h.session.failure(h) == nil {
		return h.startFailure(crash)
	}
	if verdictErr := h.verdict(); verdictErr != nil && (err == nil || h.session.operator.Crash() != nil && !Broken(err)) {
		return verdictErr
	}
	return err
}

func (h *Harness) steps() (steps []verdict.Step) {
	h.tape.Pause(func() { steps = slices.Clip(h.judge.Current().Steps) })
	return steps
}

// verdict returns the scenario's new findings, or its doubt, as an error.
func (h *Harness) verdict() (err error) {
	h.tape.Pause(func() {
		current := h.judge.Current()
		if failing := current.Failing(); len(failing) > h.state.reported {
			err, h.state.reported = &FindingsError{failing[h.state.reported:]}, len(failing)
		} else if current.Failure != "" {
			err = errors.New(current.Failure)
		} else if current.Doubt != "" {
			err = fmt.Errorf("%w: %s", ErrInconclusive, current.Doubt)
		}
	})
	return err
}

// rest waits for the cluster to come to rest, plants what is due, and takes the census.
func (h *Harness) rest(ctx context.Context, kind trace.StepKind, linger bool) (settled bool, err error) {
	if settled, err = h.await(ctx, 0); !settled {
		return false, err
	}
	planted, err := h.plant(ctx)
	if err != nil {
		return false, err
	}
	quiet := time.Duration(0)
	if linger {
		quiet = stillness
	}
	if planted || linger {
		if settled, err = h.await(ctx, quiet); !settled {
			return false, err
		}
	}
	if err := h.survey(ctx); err != nil {
		return false, err
	}
	suspect := false
	h.tape.Pause(func() { suspect = kind != trace.Probe && h.judge.Suspect() })
	if !suspect || linger {
		return true, nil
	}
	if settled, err = h.await(ctx, stillness); !settled {
		return false, err
	}
	return true, h.survey(ctx)
}

// await gathers evidence until the cluster is at rest and has been quiet for so long, or until
// the judge has seen enough.
func (h *Harness) await(ctx context.Context, quiet time.Duration) (settled bool, err error) {
	traffic := h.session.traffic
	count, moved, sampled := traffic.Count(), time.Now(), time.Now()
	for pause := time.Duration(0); ; {
		if err := poll.Sleep(ctx, pause); err != nil {
			return false, err
		}
		// A scrape takes CPU from the operator, so none is made while it is plainly busy.
		plainlyBusy := traffic.Count() != count || traffic.Busy() != ""
		if plainlyBusy {
			count, moved = traffic.Count(), time.Now()
		}
		pause = min(max(minPause, time.Since(moved)/4), maxPause)
		if plainlyBusy && time.Since(sampled) < maxPause {
			continue
		}
		sampled = time.Now()
		h.tape.Append(trace.Event{Sample: h.sample(ctx)})
		var progress verdict.Progress
		h.tape.Pause(func() { progress = h.judge.Progress() })
		switch {
		case progress.Done:
			return false, nil
		case progress.AtRest && progress.Quiet >= quiet:
			return true, nil
		case progress.AtRest:
			pause = min(maxPause, quiet-progress.Quiet)
		}
	}
}
