package session

import (
	"context"
	"slices"
	"time"

	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/trace"
)

// Describe fills in what a sample says of the operator, and reports whether it has come up.
func (o *Operator) Describe(ctx context.Context, sample *trace.Sample) (up bool) {
	sample.Busy = o.notUp(ctx)
	sample.Starting = sample.Busy != "" && !o.starting.IsZero()
	if sample.Starting {
		o.starting = time.Now() // A slow start is no part of the quiet window.
	}
	if sample.Busy != "" {
		return o.starting.IsZero()
	}
	var err error
	if sample.Controllers, sample.Metered, err = o.Scrape(ctx); err != nil {
		sample.Busy = err.Error()
	} else if !o.starting.IsZero() {
		sample.Busy = o.cameUp(sample)
	}
	return o.starting.IsZero()
}

// notUp says why the operator is not up yet, judging by everything but its metrics.
func (o *Operator) notUp(ctx context.Context) string {
	if why := o.Starting(ctx); why != "" || o.direct || o.starting.IsZero() {
		return why
	}
	s, known := o.session, false
	for _, c := range s.Profile.Components {
		if target, err := s.User.HandleFor(c.Target); err == nil {
			if read, _ := s.Traffic.Reads(target.Resource.GroupResource()); read {
				return ""
			}
			known = true
		}
	}
	if known || !s.Traffic.ReadsAny() {
		return "the operator has not listed its targets"
	}
	return ""
}

// cameUp notes that the operator is up, unless its metrics have yet to show a controller.
func (o *Operator) cameUp(sample *trace.Sample) (why string) {
	s := o.session
	switch {
	case sample.Metered:
	case !expectsMetrics(s.Profile.Operator):
		s.Recording.Unchecked("the operator's queues and error backoff: it has no metrics, so a quiet window stands in")
	case time.Since(o.starting) < s.Profile.Bounds.QuietFor:
		return "the operator's metrics show no controller yet"
	default:
		s.Recording.Unchecked("the operator's queues: its metrics show no controller-runtime controller, so a quiet window stands in")
	}
	o.starting = time.Time{}
	return ""
}

func expectsMetrics(o profile.Operator) bool {
	if o.Deploy != nil {
		return o.Deploy.MetricsPort != 0
	}
	return o.Metrics != "" && !slices.ContainsFunc(o.Processes, func(p profile.Process) bool { return p.Metrics == "" })
}
