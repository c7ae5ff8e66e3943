package scenario

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/settle-harness/settle/harness/internal/poll"
	"github.com/settle-harness/settle/harness/internal/recording"
	"github.com/settle-harness/settle/harness/internal/wait"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

// Get returns an object of the cluster at rest as JSON, or nil if it does not exist.
func (s *Scenario) Get(ctx context.Context, kind, name string) (ref trace.Ref, object []byte, err error) {
	if err := s.Settle(ctx); err != nil {
		return ref, nil, err
	}
	slot := s.steps.slot
	err = guarded(ctx, slot.Session, func(ctx context.Context) error {
		target, err := slot.User.HandleNamed(kind, name)
		if err == nil {
			ref = target.Ref
			object, err = slot.User.JSON(ctx, target)
		}
		return err
	})
	return ref, object, err
}

// Expect records an assertion with what the object holds, if it names one, and returns the verdict.
// Before a breach is recorded the cluster gets a second to prove that it really is at rest, or the quiet
// window if a timer is pending.
func (s *Scenario) Expect(ctx context.Context, kind, name string, e trace.Expectation) error {
	slot := s.steps.slot
	err := s.read(ctx, kind, name, &e)
	readsState := e.Exists != nil || len(e.Fields) > 0
	breached := func() bool {
		return err == nil && readsState && !recording.Ask(slot.Recording, func(j *verdict.Judge) bool { return j.Meets(&e) })
	}
	patience := stillness
	if s.steps.sleeps() || s.steps.window > 0 {
		patience = max(patience, wait.Occasion{Bounds: slot.Profile.Bounds}.Window())
	}
	for waited := time.Duration(0); waited < patience && breached(); waited += stillness {
		if err = environment(poll.Sleep(ctx, stillness)); err == nil {
			err = s.read(ctx, kind, name, &e)
		}
	}
	if err != nil {
		return err
	}
	for i, check := range e.Fields {
		e.Fields[i] = slot.Secrets.Conceal(e.Object, check)
	}
	slot.Recording.Append(trace.Event{Expectation: &e})
	return s.steps.verdict()
}

// read fills in what an expectation says of its object.
func (s *Scenario) read(ctx context.Context, kind, name string, e *trace.Expectation) error {
	if kind == "" {
		return s.Settle(ctx)
	}
	ref, object, err := s.Get(ctx, kind, name)
	e.Object, e.Missing, e.Fields = ref, object == nil, slices.Clone(e.Fields)
	for i, check := range e.Fields {
		e.Fields[i].Got = check.Path.Lookup(object)
	}
	return err
}

// ExpectNone returns the scenario's findings of the classes, other than known ones, as an error.
func (s *Scenario) ExpectNone(ctx context.Context, classes ...trace.Class) error {
	if err := s.Settle(ctx); err != nil {
		return err
	}
	if slices.Equal(classes, []trace.Class{trace.NotReady}) {
		if err := s.demandReady(ctx); err != nil {
			return err
		}
	}
	failing := recording.Ask(s.steps.slot.Recording, func(j *verdict.Judge) []verdict.Finding { return j.Current().Failing() })
	failing = slices.DeleteFunc(failing, func(f verdict.Finding) bool { return !slices.Contains(classes, f.Class) })
	if len(failing) > 0 {
		return &FindingsError{failing}
	}
	return nil
}

// ExpectSameEndState has the state of the cluster compared with a fresh install when the run ends.
func (s *Scenario) ExpectSameEndState(ctx context.Context) error {
	if err := s.Settle(ctx); err != nil {
		return err
	}
	if !s.steps.intent.Installable() {
		return errors.New("this end state cannot be compared: no fresh install has an older version, an unmanaged component or a deleted top-level resource")
	}
	s.steps.shared.demanded.Store(s.steps.intent.Key(), true)
	return nil
}
