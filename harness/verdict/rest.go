package verdict

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/detect"
	"github.com/settle-harness/settle/internal/words"
)

// Progress is the state of the open step, as of its latest sample.
type Progress struct {
	// AtRest means that every piece of evidence says that the cluster has settled.
	AtRest bool
	// Done means that waiting longer is useless: there is a finding, or time has run out.
	Done bool
	// Reason says what the step is waiting for.
	Reason string
	// Quiet is the time since the operator last changed anything or was given something to do.
	Quiet time.Duration
	// Unanswered means that no reconcile has finished since a write that the operator watches.
	Unanswered bool
	// LongestPause is the longest time in this step after which a request or an event has come.
	LongestPause time.Duration
	// Idle means that the operator shows no work, Evident that its metrics vouch for that, and Starting that it is not up yet.
	Idle, Evident, Starting bool

	// Timers are those that may be pending in a cluster at rest. Lull is how long it has been at rest, and
	// LongestLull the longest rest in this step that the operator ended with a change.
	Timers            []Timer
	Lull, LongestLull time.Duration
}

// Timer is work that a Controller has put off.
type Timer = detect.Timer

// evidence returns what a sample says of the operator, with no conclusion drawn.
func (s *openStep) evidence(sample *trace.Sample) Progress {
	o := &s.view.Operator
	return Progress{
		Quiet: s.quiet(), Unanswered: o.Unanswered, LongestPause: s.longestPause, Idle: o.Idle, Evident: !s.needsWindow(sample), Starting: sample.Starting,
	}
}

// advance works out the progress from a sample and the detectors' combined report on it.
func (s *openStep) advance(sample *trace.Sample, all *detect.Report) {
	v := s.view
	p := s.evidence(sample)
	p.Reason = s.unrest(sample, all.Holds)
	hasDeadline := s.Kind != trace.Observe
	s.onKubernetes = v.Operator.Idle && waitsForKubernetes(all.Holds)
	// A timer may lead to a failure and no change. The deadline must apply to that too.
	if slices.ContainsFunc(all.Holds, func(h detect.Hold) bool { return !h.Passive && h.Rank != detect.RankNone }) {
		s.rested = false
	}
	switch {
	case s.failed && hasDeadline:
		p.Done = !all.MoreToCome || v.Now-s.failedAt > v.Thresholds.Grace
	case p.Reason != "":
		p.Done = hasDeadline && s.elapsed() > time.Duration(v.Thresholds.Overtime)*s.Bound+v.Bounds.QuietFor
	default:
		p.AtRest = true
		s.rest(sample)
		p.Timers, p.Lull, p.LongestLull = v.Timers.Pending(), v.Now-s.restedAt, s.longestLull
	}
	s.progress = p
}

// waitsForKubernetes reports whether the control plane has deletions to finish, and no fault stands in its way.
func waitsForKubernetes(holds []detect.Hold) bool {
	return slices.ContainsFunc(holds, func(h detect.Hold) bool { return h.OnKubernetes }) &&
		!slices.ContainsFunc(holds, func(h detect.Hold) bool { return !h.OnKubernetes && !h.Passive && h.Rank > detect.RankWaiting })
}

// rest notes when the cluster came to rest. Neither a quiet window nor Kubernetes' delays are part of the time that this took.
func (s *openStep) rest(sample *trace.Sample) {
	if s.rested {
		return
	}
	s.rested, s.restedAt, s.Took = true, s.view.Now, s.view.Now-s.At
	if s.needsWindow(sample) {
		s.Took -= s.quiet()
	}
	s.Took -= min(s.delayed, s.Took)
}

// unrest says why the cluster is not at rest, or returns "".
func (s *openStep) unrest(sample *trace.Sample, holds []detect.Hold) string {
	for _, h := range holds {
		if !h.Passive {
			return h.Reason
		}
	}
	v, circling := s.view, s.circling()
	switch {
	case sample.Busy != "" && !circling:
		return sample.Busy
	case !v.Operator.Idle && !circling:
		return "the operator is busy: " + cmp.Or(strings.Join(v.Operator.BusySince(v.Now), ", "), "requests or events are arriving")
	case s.needsWindow(sample) && s.quiet() < s.window(sample):
		return "no reconcile is known to have run, so the cluster must stay quiet for " + words.Brief(s.window(sample))
	}
	return ""
}

func (s *openStep) elapsed() time.Duration {
	return s.view.Now - s.At - s.stalled - s.delayed - s.disturbed
}

func (s *openStep) overdue() bool {
	return s.elapsed() > s.Bound && !s.rested && s.Kind != trace.Observe
}

func (s *openStep) quiet() time.Duration {
	return s.view.Now - max(s.view.Step.LastChange, s.view.Operator.Cue)
}

// needsWindow reports whether there is no evidence that the operator has reacted.
func (s *openStep) needsWindow(sample *trace.Sample) bool {
	return !sample.Metered || s.view.Operator.Unanswered
}

// window is how long the cluster must stay quiet where there is no such evidence.
func (s *openStep) window(sample *trace.Sample) time.Duration {
	if s.QuietFor > 0 && !sample.Metered {
		return s.QuietFor
	}
	return s.view.Bounds.QuietFor
}

// circling reports whether the operator is busy only with known findings. They have gone round many
// times without changing anything else, so the rest of the work is done.
func (s *openStep) circling() bool {
	v := s.view
	return s.laps > v.Thresholds.LoopFactor*v.Step.ChangeBound && s.quiet() >= v.Thresholds.Still && v.Operator.Circled()
}

// stuck reports whether the deadline has passed and the cluster has stopped moving. Lateness is the
// operator's failure only if it has stopped trying, or hangs with CPU to spare.
//
// An operator that has given up is stuck before the deadline, unless the user has said to expect a long wait.
func (s *openStep) stuck() bool {
	v := s.view
	usualDeadline := s.Kind != trace.Observe && s.Within == 0 && s.Bound <= trace.DefaultBounds().SettleWithin
	if usualDeadline && !s.rested && s.stalled == 0 && v.GivenUp() {
		return true
	}
	hung := v.Now-s.lastTraffic >= v.Thresholds.StuckAfter && s.Starved < s.elapsed()/4
	still := v.Now-v.Step.LastStir >= min(v.Thresholds.StuckAfter, s.Bound/2)
	return s.overdue() && still && (v.Operator.Idle || hung || s.circling())
}
