package scenario

import (
	"cmp"
	"context"
	"fmt"

	"github.com/settle-harness/settle/harness/internal/components"
	"github.com/settle-harness/settle/harness/internal/session"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/scenarios"
)

// start resets the cluster and brings the operator up, if the scenario has not done so yet.
func (s *Scenario) start(ctx context.Context, intent trace.Intent) error {
	if s.started {
		return nil
	}
	s.started = true
	intent = s.withEdits(intent)
	slot := s.steps.slot
	if err := slot.Clean(ctx, session.CRDs(slot.Profile, intent.Version)); err != nil {
		return environment(cmp.Or(slot.Err(), fmt.Errorf("reset the cluster: %w", err)))
	}
	slot.Injector.Begin(s.steps.Footprints)
	var late []components.Write
	err := guarded(ctx, slot.Session, func(ctx context.Context) (err error) {
		late, err = s.setUp(ctx, intent)
		return environment(err)
	})
	if err != nil {
		return err
	}
	slot.Watcher.RepeatGaps()
	text := "the operator starts"
	if intent.Version != "" {
		text = scenarios.Step{Action: scenarios.StartAt, Version: intent.Version}.Text()
	}
	return s.steps.act(ctx, action{
		Step: trace.Step{Kind: trace.Start, Text: text, Intent: intent},
		do:   func(ctx context.Context) error { return environment(s.launch(ctx, late)) },
	})
}

// setUp creates the profile's objects with every component switched off. It returns those in which the
// operator's webhooks have a say, which must wait until it is up.
func (s *Scenario) setUp(ctx context.Context, intent trace.Intent) (late []components.Write, err error) {
	slot := s.steps.slot
	writes, err := components.Setup(slot.Profile, intent)
	if err == nil {
		_, err = s.wishes.specs.Follow(writes)
	}
	if err != nil {
		return nil, &InputError{err}
	}
	hooked, err := slot.Operator.HookedGroups(intent.Version)
	if err != nil {
		return nil, err
	}
	for _, write := range writes {
		if hooked[write.Object.GroupVersionKind().Group] {
			late = append(late, write)
		} else if _, err := s.writer.send(ctx, write); err != nil {
			return nil, fmt.Errorf("set the cluster up: %w", err)
		}
	}
	return late, slot.Drain(ctx)
}

// launch starts the operator, and applies what had to wait for it.
func (s *Scenario) launch(ctx context.Context, late []components.Write) error {
	slot := s.steps.slot
	if err := slot.Operator.Launch(ctx, s.steps.intent.Version, len(late) > 0); err != nil || slot.Operator.Crash() != nil {
		return err
	}
	for _, write := range late {
		w, err := s.writer.send(ctx, write)
		if err != nil {
			return err
		}
		slot.Recording.Append(trace.Event{Write: &trace.Write{Verb: trace.VerbSwitch, Object: w.Ref, Awaited: slot.Targets.Has(w.Ref)}})
	}
	return nil
}
