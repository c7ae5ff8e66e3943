package verdict

import (
	"time"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/detect"
)

// openStep is the verdict on a step as it is being written, and the evidence of its rest.
type openStep struct {
	Step

	view     *detect.View
	progress Progress
	// rested means that the cluster has been at rest, and nothing has happened since.
	rested   bool
	failed   bool
	failedAt time.Duration
	// restedAt is when it came to rest, and longestLull the longest rest that the operator has ended.
	restedAt, longestLull time.Duration

	// laps counts the turns of known findings since the last change that counts.
	laps int
	// degraded means that a known finding keeps the cluster from the state that was asked for.
	degraded bool

	// stalled is time in which settle itself did not run.
	stalled, lastSample time.Duration
	// disturbed is the time up to its latest disturbance, from which the deadline counts.
	disturbed time.Duration
	// delayed is time in which an idle operator waited for Kubernetes, as it does now if onKubernetes is set.
	delayed      time.Duration
	onKubernetes bool
	// lastTraffic is when the count of requests last moved, and traffic that count.
	lastTraffic  time.Duration
	traffic      uint64
	longestPause time.Duration
}

func (s *openStep) observe(e *detect.Event) {
	switch {
	case e.Role == detect.Lap:
		s.laps++
	case e.Role == detect.Foreign:
		s.rested = false
	case e.Role == detect.Charged:
		if s.rested {
			s.longestLull = max(s.longestLull, e.At-s.restedAt)
		}
		s.rested, s.laps = false, 0
		s.count(e)
	case e.Request != nil:
		s.Requests.add(e.Request.Outcome)
		if s.degraded && e.Request.Outcome == trace.Refused {
			s.laps++
		}
	case e.Injection != nil && e.Injection.Phase != trace.Armed:
		s.rested, s.laps, s.progress.AtRest, s.disturbed = false, 0, false, e.At-s.At-s.stalled-s.delayed
	case e.Write != nil:
		s.rested, s.laps, s.progress.AtRest = false, 0, false
	case e.Sample != nil:
		s.sampled(e.Sample, e.At)
	case e.End != nil && !s.rested:
		s.Took = e.At - s.At
	}
}

func (s *openStep) count(e *detect.Event) {
	if !e.Counts() {
		return
	}
	s.Changes++
	if e.Change.Object.IsCRD() {
		s.CRDChanges++
	}
}

func (s *openStep) sampled(sample *trace.Sample, now time.Duration) {
	if pause := now - s.lastSample; pause > s.view.Thresholds.StallAfter {
		s.stalled += pause
	} else if s.onKubernetes {
		s.delayed = min(s.delayed+pause, 2*s.view.Thresholds.CollectorLag)
	}
	s.lastSample = now
	if !s.rested {
		s.Starved += sample.Starved
	}
	if sample.Traffic != s.traffic || sample.Busy != "" {
		s.longestPause = max(s.longestPause, now-max(s.lastTraffic, s.At, s.view.Operator.Cue))
		s.lastTraffic, s.traffic = now, sample.Traffic
	}
}

func (s *openStep) fail(now time.Duration) {
	if !s.failed {
		s.failed, s.failedAt = true, now
	}
}

func (s *openStep) excuse(e detect.Excuse) {
	s.laps, s.degraded = s.laps+e.Laps, s.degraded || e.Degrades
}

// comparable reports whether the state at the end of the step can be compared with another.
func (s *openStep) comparable() bool {
	return s.Kind != trace.Probe && !s.degraded && !s.Edit.Refusable
}

// supported returns as much of a recorded end as the evidence bears out.
func (s *openStep) supported(end trace.End) trace.End {
	// A trace may have been judged live by other rules.
	unproven := end.Settled && s.progress.Reason != ""
	// A step that does not wait may still have been watched until its time ran out.
	gaveUp := end.Unawaited && s.progress.Done
	if (unproven || gaveUp) && s.Kind != trace.Observe && !s.failed {
		return trace.End{}
	}
	return end
}

func (s *openStep) outcome(end trace.End) detect.Outcome {
	return detect.Outcome{
		Settled: end.Settled, Failed: s.failed, Inspected: end.Settled && s.Kind != trace.Observe,
		Took: s.Took, Stalled: s.stalled + s.disturbed, Starved: s.Starved,
	}
}
