package scenario

import (
	"cmp"
	"context"
	"slices"

	"github.com/settle-harness/settle/harness/internal/recording"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/scenarios"
)

// act makes a step, and probes the state that it leads to if that is new.
func (s *stepper) act(ctx context.Context, a action) error {
	// A probe would undo what a disturbance has done, and take the blame for it.
	if a.noWait || s.disturbed.count > 0 {
		return s.step(ctx, a)
	}
	first := visit{attempt: s.Attempt, intent: a.Key()}
	if a.Upgrade {
		first.upgradedFrom = cmp.Or(s.intent.Version, profile.Current)
	}
	_, visited := s.shared.visited.LoadOrStore(first, true)
	a.firstVisit = !visited && !a.trusted
	if s.Purpose != trace.Test || slices.Contains(s.Tags, scenarios.NoProbeTag) {
		return s.step(ctx, a)
	}
	if _, probed := s.shared.probed.LoadOrStore(first, true); probed {
		return s.step(ctx, a)
	}
	err := s.probed(ctx, a)
	if err != nil {
		s.shared.probed.Delete(first)
	}
	return err
}

// probed makes a step and then restarts the operator, if it has anything to reconcile.
func (s *stepper) probed(ctx context.Context, a action) error {
	a.quiet = stillness
	if err := s.step(ctx, a); err != nil {
		return err
	}
	if !s.slot.Targets.AnyExists() && len(s.slot.Profile.Components) > 0 && s.intent.Edits == "" {
		return nil
	}
	text := scenarios.Step{Action: scenarios.Restart}.Text()
	for {
		err := s.step(ctx, action{Step: trace.Step{Kind: trace.Probe, Text: text, Intent: s.intent}, do: s.restartOperator})
		if err != nil || !recording.Ask(s.slot.Recording, (*verdict.Judge).ProbeAgain) {
			return err
		}
	}
}

// restartOperator replaces the operator's processes by those of the intent's version.
func (s *stepper) restartOperator(ctx context.Context) error {
	start, err := s.slot.Operator.Replace(ctx, s.intent.Version)
	s.slot.Injector.Killed()
	if err != nil {
		return err
	}
	return environment(start())
}
