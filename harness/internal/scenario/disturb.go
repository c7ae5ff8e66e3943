package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/settle-harness/settle/harness/internal/recording"
	"github.com/settle-harness/settle/harness/internal/wait"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

const (
	// A watch is held back until the operator has been still for answeredLag after a reconcile, or for
	// unansweredLag without one, and for longestLag at most once it is up.
	answeredLag   = 150 * time.Millisecond
	unansweredLag = 300 * time.Millisecond
	longestLag    = 2 * time.Second
)

// disturbed is what a scenario knows of its own disturbances.
type disturbed struct {
	count int
	// drifted means that one of them was drift.
	drifted bool
	// heldSince is when events were first held back from an operator that was up.
	heldSince time.Time
}

// Disturb makes a disturbance. One of a request or a watch is only armed, for the next step that waits.
func (s *Scenario) Disturb(ctx context.Context, d trace.Disturbance) error {
	if err := s.start(ctx, trace.Intent{}); err != nil {
		return err
	}
	steps := s.steps
	if !d.Kind.Writes() && !steps.slot.Operator.Proxied() {
		return &InputError{errors.New("settle cannot disturb the requests of an operator that do not pass through it")}
	}
	if !steps.unsettled {
		if err := s.Settle(ctx); err != nil {
			return err
		}
	}
	number := steps.disturbed.count
	steps.disturbed.count++
	act := action{Step: trace.Step{Text: d.Text(), Intent: steps.intent}, disturbs: true}
	switch {
	case d.Kind.Writes():
		steps.disturbed.drifted = steps.disturbed.drifted || d.Kind.Part() == trace.Drift
		act.do = func(ctx context.Context) error { return s.writer.disturb(ctx, number, d) }
	case d.Kind.Restarts():
		act.do = func(ctx context.Context) error {
			steps.slot.Injector.Arm(number, d)
			return steps.restartOperator(ctx)
		}
	default:
		steps.slot.Injector.Arm(number, d)
		return nil
	}
	return s.act(ctx, act, nil)
}

// ExpectRepaired requires that the scenario has had drift, and that all of it was undone.
func (s *Scenario) ExpectRepaired(ctx context.Context) error {
	if !s.steps.disturbed.drifted {
		return errors.New(`there is nothing to repair: no step like "someone deletes" has come before`)
	}
	return s.ExpectNone(ctx, trace.NotRepaired)
}

// Wait watches the cluster for a time, and then waits for rest.
func (s *Scenario) Wait(ctx context.Context, length time.Duration) error {
	steps := s.steps
	defer func(within time.Duration) { steps.within = within }(steps.within)
	if err := s.start(ctx, trace.Intent{}); err != nil {
		return err
	}
	steps.within = cmp.Or(steps.within, steps.slot.Profile.Bounds.SettleWithin) + length
	watch := func(ctx context.Context) error {
		end := time.Now().Add(length)
		return steps.until(ctx, func(verdict.Progress) (bool, time.Duration) { return !time.Now().Before(end), 0 })
	}
	return s.act(ctx, action{Step: trace.Step{Text: fmt.Sprintf("I wait %g seconds", length.Seconds()), Intent: steps.intent}, do: watch}, nil)
}

// until waits within a step's writes.
func (s *stepper) until(ctx context.Context, goal wait.Goal) error {
	reached, err := s.loop().Until(ctx, goal)
	if err == nil && !reached {
		return errStepOver
	}
	return err
}

// attend does what the disturbances of the open step need next, and reports whether there was anything.
func (s *stepper) attend(ctx context.Context, p verdict.Progress) (acted bool, _ error) {
	if s.disturbed.count == 0 {
		return false, nil
	}
	injector := s.slot.Injector
	injector.CatchUp()
	holding, stale := injector.Holding()
	hasAnswered := p.Quiet >= stillness && p.Evident || p.Quiet >= s.slot.Profile.Bounds.QuietFor
	switch {
	case injector.Dying():
		return true, s.restartOperator(ctx)
	case holding:
		if s.heldLongEnough(p, stale) {
			injector.Release()
			s.disturbed.heldSince = time.Time{}
		}
		return true, nil
	case !p.AtRest && p.Idle && hasAnswered && s.needsReconcile():
		return true, s.restartOperator(ctx)
	}
	return false, nil
}

// heldLongEnough reports whether the operator has done all that it will do on what it knows.
func (s *stepper) heldLongEnough(p verdict.Progress, stale bool) bool {
	if s.disturbed.heldSince.IsZero() || p.Starting && time.Since(s.began) < s.slot.Profile.Bounds.SettleWithin {
		s.disturbed.heldSince = time.Now()
	}
	still := p.Quiet >= answeredLag && !p.Unanswered || p.Quiet >= unansweredLag && !stale
	return p.Idle && still || time.Since(s.disturbed.heldSince) >= longestLag
}

// needsReconcile reports whether only a forced reconcile can tell what a disturbance has done.
func (s *stepper) needsReconcile() bool {
	return recording.Ask(s.slot.Recording, (*verdict.Judge).NeedsReconcile)
}
