package trace

import (
	"cmp"
	"time"
)

// Thresholds are the figures of the verdict that no profile sets. A trace carries them, so it keeps
// its verdict when a later release has other defaults. "The bound" is [Bounds.MaxChanges].
type Thresholds struct {
	// MinReturns is how many returns to earlier content tell a fight from a hand-off.
	MinReturns int `json:"minReturns"`
	// A loop that never repeats itself must pass LoopFactor times the bound, and the bound plus
	// ChurnSlack. A status that only takes new values must pass DriftFactor times the bound.
	LoopFactor  int `json:"loopFactor"`
	ChurnSlack  int `json:"churnSlack"`
	DriftFactor int `json:"driftFactor"`
	// A run of changes has ended after PaceFactor times its own gap, or after Grace. Grace is also how
	// long a failed step stays open for other objects that changed within JustNow and may loop too.
	PaceFactor int           `json:"paceFactor"`
	Grace      time.Duration `json:"grace"`
	JustNow    time.Duration `json:"justNow"`
	// Still is how long an object or a cluster must not change to count as still.
	Still time.Duration `json:"still"`

	// FirstRetry is the first backoff of a controller, which doubles with each failure.
	FirstRetry time.Duration `json:"firstRetry"`
	// RetryPatience is the wait for a retry, beyond the time for which errors have come in a still cluster.
	RetryPatience time.Duration `json:"retryPatience"`

	// Work that changes nothing holds a step open after StormHoldAfter, and is a storm after StormAfter.
	StormHoldAfter time.Duration `json:"stormHoldAfter"`
	StormAfter     time.Duration `json:"stormAfter"`
	// MinSpin is the fewest reconciles a second that count as a storm, however few the objects.
	MinSpin int `json:"minSpin"`

	// A refusal stands once the cluster has not changed for RefusalQuiet, or once it has come
	// Recurring times over RefusalSpan.
	RefusalQuiet time.Duration `json:"refusalQuiet"`
	RefusalSpan  time.Duration `json:"refusalSpan"`
	Recurring    int           `json:"recurring"`

	// Crowd is the number of outstanding objects beyond which they are not told apart while the cluster moves.
	Crowd int `json:"crowd"`
	// StuckAfter is how long nothing must have moved for lateness to be a failure.
	StuckAfter time.Duration `json:"stuckAfter"`
	// StallAfter is a pause between samples that means settle itself was not running.
	StallAfter time.Duration `json:"stallAfter"`
	// Overtime is how many times its deadline a step may take before it is inconclusive.
	Overtime int `json:"overtime"`

	// MaskAfter is how long something that would be a known finding is given to clear by itself.
	MaskAfter time.Duration `json:"maskAfter"`
	// KnownGrowthWait is how long a step waits for more objects after one that may belong to a known
	// unbounded-growth.
	KnownGrowthWait time.Duration `json:"knownGrowthWait"`

	// SightingGap is the least time between two times of last sight that do not set each other off.
	SightingGap time.Duration `json:"sightingGap,omitzero"`
	// GivenUpAfter is how long an operator with no work, timer or retry must leave an isolated cluster alone
	// for the deadline to be of no more use. With zero the deadline is always waited for.
	GivenUpAfter time.Duration `json:"givenUpAfter,omitzero"`
	// CollectorLag is how long the cluster's garbage collector may take to learn of a new kind. Up to twice as
	// much of a step's wait for Kubernetes to delete things does not count towards its deadline.
	CollectorLag time.Duration `json:"collectorLag,omitzero"`
}

// DefaultThresholds returns the thresholds of this release.
func DefaultThresholds() Thresholds {
	t := thresholdsV1()
	t.KnownGrowthWait, t.SightingGap, t.GivenUpAfter = time.Second, 500*time.Millisecond, 20*time.Second
	return t
}

// DefaultThresholdsFor returns those for a cluster that runs Kubernetes' own controller manager, or does not. That
// looks for new kinds every 30 s, and then retries what it could not do.
func DefaultThresholdsFor(controllerManager bool) Thresholds {
	t := DefaultThresholds()
	if controllerManager {
		t.CollectorLag = 45 * time.Second
	}
	return t
}

// KnowsHabits reports whether times of last sight, stages of work and what is made at boot are told from other
// changes. A trace of version 1 was judged without that.
func (t Thresholds) KnowsHabits() bool { return t.SightingGap > 0 }

// OrDefault returns t, or [DefaultThresholds] if t is zero.
func (t Thresholds) OrDefault() Thresholds { return cmp.Or(t, DefaultThresholds()) }
