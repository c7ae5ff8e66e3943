package harness

import (
	"cmp"
	"context"
	"time"

	"github.com/settle-harness/settle/harness/trace"
)

// baseline reads the operator's counters, so that only later reconciles count as answers to a write.
func (h *Harness) baseline(ctx context.Context) {
	sample := h.sample(ctx)
	sample.Waiting, sample.Busy = nil, "the step has just begun"
	h.tape.Append(trace.Event{Sample: sample})
}

// sample gathers the evidence of rest. The metrics are read between two looks at the traffic, so
// that no work can pass from one to the other unseen.
func (h *Harness) sample(ctx context.Context) *trace.Sample {
	s := h.session
	sample := &trace.Sample{Traffic: s.traffic.Count(), Starved: h.pressure.Since()}
	if sample.Busy = h.starting(ctx); sample.Busy == "" {
		var err error
		if sample.Controllers, sample.Metered, err = s.operator.Scrape(ctx); err != nil {
			sample.Busy = err.Error()
		} else {
			sample.Busy = h.started(sample)
		}
	}
	sample.Busy = cmp.Or(sample.Busy, s.controllersBusy(), s.traffic.BusySince(sample.Traffic))
	if h.state.starting.IsZero() {
		sample.Waiting = h.waiting()
	}
	return sample
}

// starting says why the operator is not up yet, judging by everything but its metrics.
func (h *Harness) starting(ctx context.Context) string {
	s := h.session
	if why := s.operator.Starting(ctx); why != "" || s.local == nil || h.state.starting.IsZero() {
		return why
	}
	known := false
	for _, c := range h.run.Profile.Components {
		if target, err := h.target(&c); err == nil {
			if read, _ := s.traffic.Reads(target.resource.GroupResource()); read {
				return ""
			}
			known = true
		}
	}
	if known || !s.traffic.ReadsAny() {
		return "the operator has not listed its targets"
	}
	return ""
}

// started notes that the operator is up, unless its metrics have yet to show a controller.
func (h *Harness) started(sample *trace.Sample) (why string) {
	if h.state.starting.IsZero() {
		return ""
	}
	if !sample.Metered && h.expectsMetrics() {
		if time.Since(h.state.starting) < h.run.Profile.Bounds.QuietFor {
			return "the operator's metrics show no controller yet"
		}
		h.note("the operator's queues: its metrics show no controller-runtime controller, so a quiet window stands in")
	} else if !sample.Metered {
		h.note("the operator's queues and error backoff: it has no metrics, so a quiet window stands in")
	}
	h.state.starting = time.Time{}
	return ""
}

func (h *Harness) expectsMetrics() bool {
	o := h.run.Profile.Operator
	if o.Deploy != nil {
		return o.Deploy.MetricsPort != 0
	}
	for _, p := range o.Processes {
		if p.Metrics == "" {
			return false
		}
	}
	return o.Metrics != ""
}
