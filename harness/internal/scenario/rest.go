package scenario

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/settle-harness/settle/harness/internal/recording"
	"github.com/settle-harness/settle/harness/internal/wait"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/internal/words"
)

// atRest is what a step does once the cluster has come to rest.
type atRest interface {
	// plant creates the users' objects that are due, and reports whether there were any.
	plant(context.Context) (bool, error)
	plantedUnheeded()
	// survey records what no watch shows.
	survey(context.Context) error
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
	return wait.Occasion{
		Causes: s.causes, Bounds: s.slot.Profile.Bounds, FirstVisit: a.firstVisit, Trusted: a.trusted,
		Brief: s.Part == trace.Edits || s.Part == trace.Instances,
	}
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
