package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/settle-harness/settle/harness/internal/proc"
	"github.com/settle-harness/settle/harness/internal/recording"
	"github.com/settle-harness/settle/harness/internal/session"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

const (
	// stillness is how long the operator must have written nothing before a probe, so that a
	// timestamp, which counts seconds, would come out differently. It is also the length of the second
	// look that anything suspicious gets.
	stillness = 1020 * time.Millisecond
	// Evidence is gathered every minPause while things move, and at least every maxPause.
	minPause = 4 * time.Millisecond
	maxPause = 100 * time.Millisecond
	// speakEvery is how often a step says what it waits for.
	speakEvery = 8 * time.Second
)

// stepper records the steps of a scenario, and waits for the verdict on each.
type stepper struct {
	trace.Scenario

	slot   *session.Slot
	shared *Shared
	atRest atRest
	// intent is that of the latest step.
	intent trace.Intent
	// within and maxChanges replace the profile's bounds.
	within     time.Duration
	maxChanges int

	// name is that of the open step, began its start, and spoke when it last said what it waits for.
	name         string
	began, spoke time.Time

	pressure proc.Pressure
	// unsettled means that the latest step did not wait, and open that its end is not recorded yet.
	unsettled, open bool
	// demandsReady means that Pods which are kept down excuse no component.
	demandsReady bool
	// causes are those of the steps since the cluster was last at rest.
	causes []string
	// window is the latest step's quiet window, if the operator's pace has shortened that.
	window time.Duration
	// reported counts the findings that have been returned as errors.
	reported  int
	disturbed disturbed
}

// errStepOver ends a step's writes early, because the judge has seen enough.
var errStepOver = errors.New("the step is over")

// step records one step and returns its verdict.
func (s *stepper) step(ctx context.Context, a action) error {
	s.closeUnawaited()
	a.Within, a.MaxChanges = s.within, s.maxChanges
	if !s.unsettled {
		s.causes = nil
	}
	s.causes = append(s.causes, a.causes()...)
	if a.Key() != s.intent.Key() {
		s.slot.Injector.NextStep()
	}
	if !a.noWait && (a.do != nil || s.unsettled) {
		defer s.slot.Injector.Disarm()
	}
	s.intent, s.unsettled, s.open = a.Intent, a.noWait, true
	s.window = s.shared.pace.Window(s.occasion(a))
	a.QuietFor = s.window
	s.slot.Recording.Append(trace.Event{Step: &a.Step})
	s.name, s.began, s.spoke = strconv.Quote(a.Text), time.Now(), time.Now()
	if a.Kind == trace.Probe {
		s.name = "the probe"
	}
	s.pressure.Since()
	var end trace.End
	err := guarded(ctx, s.slot.Session, func(ctx context.Context) (err error) {
		if a.Kind == trace.Action {
			err = cmp.Or(s.recordCounters(ctx), s.slot.KeepAdopted(ctx))
		}
		if err == nil && a.do != nil {
			err = a.do(ctx)
		}
		if err == nil && !a.noWait {
			end.Settled, err = s.rest(ctx, a)
		}
		return err
	})
	if !a.noWait || err != nil {
		end.Unawaited = a.noWait && !errors.Is(err, errStepOver)
		s.close(end)
	}
	crash := s.slot.Operator.Crash()
	if crash != nil && a.Kind == trace.Start && ctx.Err() == nil && s.slot.Err() == nil {
		return &EnvironmentError{fmt.Errorf("%s ended while starting (%s). The end of its log:\n  %s", crash.Name, crash.Exit, strings.Join(crash.LogTail, "\n  "))}
	}
	if err == nil || errors.Is(err, errStepOver) {
		return s.verdict()
	}
	if Broken(err) {
		return err
	}
	// A write that fails because the operator has crashed or its webhook panics is that finding.
	judged := s.verdict()
	if _, found := errors.AsType[*FindingsError](judged); found || crash != nil && judged != nil {
		return judged
	}
	return err
}

func (s *stepper) close(end trace.End) {
	s.open = false
	s.slot.Recording.Append(trace.Event{End: &end})
	if s.shared.OnStep != nil {
		s.shared.OnStep(record.Clean(s.slot.Secrets, s.Scenario).Name, record.Clean(s.slot.Secrets, s.last()))
	}
}

func (s *stepper) closeUnawaited() {
	if s.open {
		s.close(trace.End{Unawaited: true})
	}
}

// last returns the latest step that has ended.
func (s *stepper) last() verdict.Step {
	return recording.Ask(s.slot.Recording, func(j *verdict.Judge) verdict.Step { return j.Current().Steps[len(j.Current().Steps)-1] })
}

// judgedFailure is a failed step that the judge has found, and so need not be told of.
type judgedFailure string

func (f judgedFailure) Error() string { return string(f) }

// verdict returns as an error the scenario's new findings, or else why it cannot pass.
func (s *stepper) verdict() error {
	return recording.Ask(s.slot.Recording, func(j *verdict.Judge) error {
		current := j.Current()
		switch fresh := current.Failing()[s.reported:]; {
		case len(fresh) > 0:
			s.reported += len(fresh)
			return &FindingsError{fresh}
		case current.Failure != "":
			return judgedFailure(current.Failure)
		case current.Doubt != "":
			return fmt.Errorf("%w: %s", ErrInconclusive, current.Doubt)
		}
		return nil
	})
}
