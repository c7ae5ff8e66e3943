// Package scenario runs one scenario on a session: it follows the user's intent from step to step, makes
// each step's writes, and waits for the verdict.
package scenario

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/settle-harness/settle/harness/internal/components"
	"github.com/settle-harness/settle/harness/internal/recording"
	"github.com/settle-harness/settle/harness/internal/session"
	"github.com/settle-harness/settle/harness/internal/wait"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/scenarios"
)

// Shared is what the scenarios of one run have in common. It is safe for concurrent use.
type Shared struct {
	Model *scenarios.Model
	// OnStep, if set, is called after every step.
	OnStep func(scenario string, step verdict.Step)
	// OnNote, if set, is told what a long step waits for.
	OnNote func(string)

	timers wait.Timers
	pace   wait.Pace
	// unheeded is a set of users' objects that the operator does not answer.
	unheeded sync.Map
	// visited and probed are sets of visits, demanded one of the keys of intents that must be compared, and
	// accepted one of the origins of writes that the API server has taken.
	visited, probed, demanded, accepted sync.Map
	// edits holds a recipe for the key of each intent with edits.
	edits sync.Map
}

// visit is an intent in one attempt. Each is probed once.
type visit struct {
	attempt int
	intent  string
	// upgradedFrom is set if an upgrade led there, which leaves other objects than an install does.
	upgradedFrom string
}

// Demanded reports whether a scenario has asked for the intent's end states to be compared.
func (s *Shared) Demanded(intent trace.Intent) bool {
	_, ok := s.demanded.Load(intent.Key())
	return ok
}

// Scenario is an open scenario. It serves one goroutine.
type Scenario struct {
	steps   *stepper
	writer  *writer
	started bool
	edits   history
	wishes  wishes
	refusal refusal
	second  components.Second
	// replayed, if set, is the Edits of the intent that the next step of a replay reaches.
	replayed string
}

// Begin opens a scenario. Its first action resets the cluster and starts the operator.
func Begin(info trace.Scenario, slot *session.Slot, shared *Shared) *Scenario {
	slot.Recording.Append(trace.Event{Scenario: &info})
	steps := &stepper{Scenario: info, slot: slot, shared: shared}
	s := &Scenario{steps: steps, writer: newWriter(steps)}
	steps.atRest = s.writer
	return s
}

// SetBounds replaces the deadline and the change bound for the steps to come.
func (s *Scenario) SetBounds(within time.Duration, maxChanges int) {
	s.steps.within, s.steps.maxChanges = within, maxChanges
}

// End closes the scenario and returns the verdict on it.
func (s *Scenario) End(ctx context.Context, err error, lines []trace.Line) verdict.Scenario {
	if err == nil && s.steps.restless() {
		err = s.Settle(ctx)
	}
	s.steps.closeUnawaited()
	result := &trace.Result{Lines: lines}
	_, judged := errors.AsType[judgedFailure](err)
	_, found := errors.AsType[*FindingsError](err)
	switch {
	case Broken(err):
		result.Aborted = err.Error()
	case err != nil && !found && !judged && !errors.Is(err, ErrInconclusive):
		result.Failure = err.Error()
	}
	slot := s.steps.slot
	slot.Recording.Append(trace.Event{Result: result})
	slot.Operator.Pause(ctx)
	slot.Injector.Disarm()
	return recording.Ask(slot.Recording, func(j *verdict.Judge) verdict.Scenario { return j.Scenarios()[len(j.Scenarios())-1] })
}

// Do makes one step of a route, which the profile must allow.
func (s *Scenario) Do(ctx context.Context, step scenarios.Step) error {
	switch step.Action {
	case scenarios.Disturb:
		return s.Disturb(ctx, step.Disturbance)
	case scenarios.Set, scenarios.Unset:
		return s.set(ctx, step)
	case scenarios.AddSecond, scenarios.RemoveSecond:
		return s.switchSecond(ctx, step)
	default:
	}
	if step.Action == scenarios.StartAt && s.started {
		return errors.New("the operator's version can be chosen only in a scenario's first step")
	}
	before := s.steps.intent
	if step.Action == scenarios.Unmanage && !before.Has(step.Component) {
		return fmt.Errorf("%s is not installed, so it cannot be left unmanaged", step.Component)
	}
	after := s.steps.shared.Model.After(before, step)
	if after.Version == profile.Current {
		after.Version = ""
	}
	act := action{Step: trace.Step{Text: step.Text(), Intent: after, On: step.Install, Off: step.Uninstall}, noWait: step.NoWait}
	switch step.Action {
	case scenarios.StartAt:
		return s.start(ctx, after)
	case scenarios.Restart, scenarios.Upgrade:
		act.Intent = s.withEdits(after)
		act.Upgrade, act.do = step.Action == scenarios.Upgrade, s.steps.restartOperator
		return s.act(ctx, act, nil)
	case scenarios.Unmanage:
		act.Unmanaged = step.Component
	case scenarios.DeleteInBackground, scenarios.DeleteInForeground:
		act.Off = slices.DeleteFunc(slices.Clone(before.Installed), after.Has)
	default:
	}
	writes, err := components.Plan(s.steps.slot.Profile, step, before, after)
	if writes = s.second.Spare(writes); err == nil {
		s.wishes.specs, err = s.wishes.specs.Follow(writes)
	}
	if err != nil {
		return &InputError{err}
	}
	if len(act.Off) > 0 && s.edits.mayLapse() {
		s.wishes.others = s.steps.slot.Secrets.Digest(s.wishes.others + act.Text)
	}
	act.Intent = s.withEdits(after)
	act.trusted = s.steps.Part == trace.Instances && len(act.Off) > 0
	act.Foreground = !step.NoWait && (step.Foreground || step.Action == scenarios.DeleteInForeground)
	send := s.writer.switchAll
	if act.Foreground {
		send = s.writer.deleteInForeground
	}
	act.do = func(ctx context.Context) error { return send(ctx, writes) }
	return s.act(ctx, act, writes)
}

// act makes a step that the scenario asked for. Writes are those of its own that a deletion could hold up.
func (s *Scenario) act(ctx context.Context, a action, writes []components.Write) error {
	if err := s.start(ctx, trace.Intent{}); err != nil {
		return err
	}
	if !s.steps.unsettled && a.Text != settles {
		if err := s.Settle(ctx); err != nil {
			return err
		}
	}
	if err := s.writer.awaitDeletions(ctx, writes); err != nil {
		return err
	}
	a.Kind = trace.Action
	defer s.noteEdits()
	return s.steps.act(ctx, a)
}

// settles is the text of a step that only waits.
const settles = "the cluster settles"

// Settle returns once the cluster is at rest.
func (s *Scenario) Settle(ctx context.Context) error {
	if err := s.start(ctx, trace.Intent{}); err != nil || !s.steps.restless() {
		return err
	}
	return s.act(ctx, action{Step: trace.Step{Text: settles, Intent: s.steps.intent}}, nil)
}

// Probe forces the operator to reconcile everything again, unless the last step did.
func (s *Scenario) Probe(ctx context.Context) error {
	if err := s.Settle(ctx); err != nil || s.steps.last().Kind == trace.Probe {
		return err
	}
	return s.steps.probed(ctx, action{Step: trace.Step{Kind: trace.Action, Text: trace.ProbeAssertion, Intent: s.steps.intent}})
}
