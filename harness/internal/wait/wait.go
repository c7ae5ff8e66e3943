// Package wait holds the one loop in which runs, the matchers and settle watch wait for a verdict: it
// records samples of the evidence, and asks the judge about the open step after each.
package wait

import (
	"cmp"
	"context"
	"time"

	"github.com/settle-harness/settle/harness/internal/poll"
	"github.com/settle-harness/settle/harness/internal/recording"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

// Traffic is the requests to a cluster.
type Traffic interface {
	// Count rises with every request.
	Count() uint64
	// Busy names unfinished work, or returns "".
	Busy() string
}

// Loop gathers the evidence of rest.
type Loop struct {
	Recording *recording.Recording
	Traffic   Traffic
	// Scrape, if set, fills in what a sample says of the operator.
	Scrape func(context.Context, *trace.Sample) error
	// Samples are MinPause apart while requests are made, and up to MaxPause the longer none is.
	MinPause, MaxPause time.Duration
	// Attend, if set, may act on each sample. One that it has acted on does not end the wait.
	Attend func(context.Context, verdict.Progress) (acted bool, err error)
	// Waiting, if set, is called after each sample that does not end the wait.
	Waiting func(verdict.Progress)
}

// Goal says whether a wait is over. If it is not, it may say how soon to look again.
type Goal func(verdict.Progress) (reached bool, within time.Duration)

// Rest is the goal of a cluster at rest in which the operator has changed nothing for so long.
func Rest(quiet time.Duration) Goal {
	return func(p verdict.Progress) (bool, time.Duration) {
		if !p.AtRest {
			return false, 0
		}
		return p.Quiet >= quiet, quiet - p.Quiet
	}
}

// Reason says what a step that is not over waits for.
func Reason(p verdict.Progress) string {
	switch {
	case p.Reason != "":
		return p.Reason
	case len(p.Timers) > 0:
		return "controller " + p.Timers[0].Controller + " has set a timer, which may yet change something"
	}
	return "the cluster must stay at rest a little longer"
}

// Sample reads the evidence once. The metrics are read between two looks at the traffic, so that no
// work can pass from one to the other unseen.
func (l Loop) Sample(ctx context.Context) (*trace.Sample, error) {
	sample := &trace.Sample{Traffic: l.Traffic.Count()}
	if l.Scrape != nil {
		if err := l.Scrape(ctx, sample); err != nil {
			return nil, err
		}
	}
	sample.Busy = cmp.Or(sample.Busy, l.Traffic.Busy())
	if l.Traffic.Count() != sample.Traffic {
		sample.Busy = cmp.Or(sample.Busy, "requests are being made")
	}
	return sample, nil
}

// Judge records a sample, and returns the state of the open step after it.
func (l Loop) Judge(ctx context.Context) (verdict.Progress, error) {
	sample, err := l.Sample(ctx)
	if err != nil {
		return verdict.Progress{}, err
	}
	l.Recording.Append(trace.Event{Sample: sample})
	return recording.Ask(l.Recording, (*verdict.Judge).Progress), nil
}

// Until samples until the goal is reached, or until the judge has seen enough, and reports which.
func (l Loop) Until(ctx context.Context, goal Goal) (reached bool, err error) {
	count, moved, sampled := l.Traffic.Count(), time.Now(), time.Time{}
	for pause := time.Duration(0); ; {
		if err := poll.Sleep(ctx, pause); err != nil {
			return false, err
		}
		// A scrape takes CPU from the operator, so few are made while it is plainly busy.
		plainlyBusy := l.Traffic.Count() != count || l.Traffic.Busy() != ""
		if plainlyBusy {
			count, moved = l.Traffic.Count(), time.Now()
		}
		pause = min(max(l.MinPause, time.Since(moved)/4), l.MaxPause)
		if plainlyBusy && time.Since(sampled) < l.MaxPause {
			continue
		}
		sampled = time.Now()
		progress, err := l.Judge(ctx)
		if err != nil || progress.Done {
			return false, err
		}
		if l.Attend != nil {
			acted, err := l.Attend(ctx, progress)
			if err != nil {
				return false, err
			}
			if acted {
				continue
			}
		}
		reached, within := goal(progress)
		if reached {
			return true, nil
		}
		if l.Waiting != nil {
			l.Waiting(progress)
		}
		if within > 0 {
			pause = min(l.MaxPause, within)
		}
	}
}
