package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/settle-harness/settle/harness/internal/proc"
	"github.com/settle-harness/settle/harness/internal/recording"
	"github.com/settle-harness/settle/harness/internal/session"
	"github.com/settle-harness/settle/harness/internal/wait"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/internal/words"
	"github.com/settle-harness/settle/scenarios"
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

// action is a step and the way to make it.
type action struct {
	trace.Step

	// do, if set, makes the step's writes.
	do func(context.Context) error
	// noWait leaves the step open until the next begins.
	noWait bool
	// quiet is how long the operator must have changed nothing when the step ends.
	quiet time.Duration
	// firstVisit means that no scenario has been in the state before.
	firstVisit bool
	// disturbs means that it is a disturbance. The operator's timers are learned once for all of those.
	disturbs bool
	// like, if set, is the cause whose timers it shares. Trusted means that those are waited for only once they have
	// been seen to change something.
	like    string
	trusted bool
}

// causes names what the action asks of the operator.
func (a action) causes() (causes []string) {
	for _, name := range a.On {
		causes = append(causes, "+"+name)
	}
	for _, name := range a.Off {
		causes = append(causes, "-"+name)
	}
	if a.disturbs {
		return []string{"a disturbance"}
	}
	if len(causes) == 0 {
		return []string{cmp.Or(a.like, a.Text)}
	}
	return causes
}

// atRest is what a step does once the cluster has come to rest.
type atRest interface {
	// plant creates the users' objects that are due, and reports whether there were any.
	plant(context.Context) (bool, error)
	plantedUnheeded()
	// survey records what no watch shows.
	survey(context.Context) error
}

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
	// Nearly every state of a generated edit is new, and has the timers of the state that it comes from.
	a.firstVisit = !visited && !a.trusted && (s.Part != trace.Edits || a.Edits == "")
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

// rest waits for the cluster to come to rest, plants what is due, and surveys it.
func (s *stepper) rest(ctx context.Context, a action) (settled bool, err error) {
	loop := s.loop()
	if settled, err = loop.Until(ctx, wait.Rest(0)); !settled {
		return false, err
	}
	occasion := s.occasion(a)
	if p := s.progress(); !p.Evident {
		s.shared.pace.Learn(occasion, p.LongestPause)
	}
	planted, err := s.atRest.plant(ctx)
	if err != nil {
		return false, err
	}
	goal := wait.Rest(a.quiet)
	if a.Kind != trace.Probe {
		goal = s.shared.timers.Run(occasion, goal)
	}
	reached, _ := goal(s.progress())
	if planted || !reached {
		if settled, err = loop.Until(ctx, goal); !settled {
			return false, err
		}
	}
	if s.progress().Unanswered {
		s.atRest.plantedUnheeded()
	}
	if err := s.atRest.survey(ctx); err != nil {
		return false, err
	}
	patience := s.patience()
	hadSecondLook := a.quiet >= patience && !s.sleeps()
	if hadSecondLook || !recording.Ask(s.slot.Recording, (*verdict.Judge).Suspect) {
		return true, nil
	}
	if s.needsReconcile() {
		if err := s.restartOperator(ctx); err != nil {
			return false, err
		}
	}
	occasion.Thorough = s.disturbed.count == 0
	if settled, err = loop.Until(ctx, s.shared.timers.Run(occasion, wait.Rest(patience))); !settled {
		return false, err
	}
	return true, s.atRest.survey(ctx)
}

func (s *stepper) progress() verdict.Progress {
	return recording.Ask(s.slot.Recording, (*verdict.Judge).Progress)
}

func (s *stepper) occasion(a action) wait.Occasion {
	return wait.Occasion{Causes: s.causes, Bounds: s.slot.Profile.Bounds, FirstVisit: a.firstVisit, Trusted: a.trusted}
}

// patience is the length of a second look. Where no metrics vouch for the operator, that is the whole quiet
// window, whatever its pace has been.
func (s *stepper) patience() time.Duration {
	if s.progress().Evident {
		return stillness
	}
	return max(stillness, s.slot.Profile.Bounds.QuietFor)
}

// sleeps reports whether the operator may have a timer pending.
func (s *stepper) sleeps() bool {
	return slices.ContainsFunc(recording.Ask(s.slot.Recording, (*verdict.Judge).Timers), func(t verdict.Timer) bool { return !t.Retry })
}

// restless reports whether the cluster has yet to be seen at rest: the latest step did not wait, or the
// operator has changed something since.
func (s *stepper) restless() bool {
	return s.unsettled || recording.Ask(s.slot.Recording, (*verdict.Judge).Unjudged)
}

func (s *stepper) loop() wait.Loop {
	return wait.Loop{Recording: s.slot.Recording, Traffic: s.slot.Traffic, Scrape: s.scrape, MinPause: minPause, MaxPause: maxPause, Attend: s.attend, Waiting: s.waiting}
}

// waiting says what a long step waits for, now and then.
func (s *stepper) waiting(p verdict.Progress) {
	if s.shared.OnNote == nil || time.Since(s.spoke) < speakEvery {
		return
	}
	s.spoke = time.Now()
	note := fmt.Sprintf("after %s, %s still waits: %s", words.Brief(time.Since(s.began)), s.name, wait.Reason(p))
	s.shared.OnNote(s.slot.Secrets.Scrub(note))
}

func (s *stepper) scrape(ctx context.Context, sample *trace.Sample) error {
	sample.Starved = s.pressure.Since()
	if s.slot.Operator.Describe(ctx, sample) {
		sample.Waiting = s.awaitedComponents()
	}
	sample.Busy = cmp.Or(sample.Busy, s.slot.ControllersBusy())
	if s.slot.Injector.Dying() {
		sample.Busy = "the operator is about to be killed"
	}
	return nil
}

// recordCounters records the operator's counters, so that only later reconciles count as answers to a write.
func (s *stepper) recordCounters(ctx context.Context) error {
	sample, err := s.loop().Sample(ctx)
	if err == nil {
		sample.Waiting, sample.Busy = nil, "the step has just begun"
		s.slot.Recording.Append(trace.Event{Sample: sample})
	}
	return err
}
