package observe

import (
	"context"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/settle-harness/settle/harness/internal/metrics"
	"github.com/settle-harness/settle/harness/internal/wait"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

const (
	sampleEvery = 20 * time.Millisecond
	// Lull is a pause in the changes that shows the watches to have delivered what came before.
	Lull = 100 * time.Millisecond
	// refresh is the pace of [Observer.Follow].
	refresh = 250 * time.Millisecond
	// reconnectWithin is how long a watch that is down at the end may take to come back.
	reconnectWithin = 3 * time.Second
)

// Rest waits until the cluster is at rest or the open step is over, and reports which. The registry,
// if not nil, holds the metrics of the operator. Causes name what the operator is answering: its timers
// get the whole quiet window once for each.
func (o *Observer) Rest(ctx context.Context, registry prometheus.Gatherer, causes []string) (rested bool, err error) {
	behind := time.Now()
	loop := wait.Loop{Recording: o.recording, Traffic: o.traffic, MinPause: sampleEvery, MaxPause: sampleEvery}
	loop.Scrape = func(_ context.Context, sample *trace.Sample) error {
		if o.watcher.Behind() != "" {
			behind = time.Now()
		}
		if registry == nil {
			return nil
		}
		families, err := registry.Gather()
		if err != nil {
			return fmt.Errorf("gather the metrics: %w", err)
		}
		sample.Controllers = metrics.Controllers(families, "")
		sample.Metered = len(sample.Controllers) > 0
		return nil
	}
	// A watch that has just reconnected may have changes to deliver yet.
	caughtUp := func(p verdict.Progress) (bool, time.Duration) { return p.AtRest && time.Since(behind) >= Lull, 0 }
	return loop.Until(ctx, o.timers.Run(wait.Occasion{Causes: causes, Bounds: o.bounds, FirstVisit: true}, caughtUp))
}

// Follow judges the open step, and calls show after each sample, until ctx ends. It returns why that
// gives no verdict, or "".
func (o *Observer) Follow(ctx context.Context, show func(State)) (aborted string) {
	loop := wait.Loop{Recording: o.recording, Traffic: o.traffic, MinPause: refresh, MaxPause: refresh}
	defer func() {
		_, _ = loop.Judge(ctx) // Only a scrape can fail.
		show(o.State())
	}()
	if !o.watcher.Readable() {
		return "none of the kinds could be read"
	}
	_, _ = loop.Until(ctx, func(verdict.Progress) (bool, time.Duration) { // It ends with ctx.
		show(o.State())
		return false, 0
	})
	return o.reconnect(context.WithoutCancel(ctx))
}

// reconnect gives a watch that is down a last chance, and says what is missing otherwise.
func (o *Observer) reconnect(ctx context.Context) (aborted string) {
	behind := o.watcher.Behind()
	if behind == "" {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, reconnectWithin)
	defer cancel()
	if o.watcher.CatchUp(ctx) != nil {
		return "the last changes may have been missed: " + behind
	}
	time.Sleep(refresh) // What it missed follows the answer to a new watch, with no mark at its end.
	return ""
}
