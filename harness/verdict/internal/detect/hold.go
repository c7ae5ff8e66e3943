package detect

import "time"

// Hold is a reason why a step has not settled.
type Hold struct {
	Reason string
	Since  time.Duration
	// Finding is what the hold becomes once it is ripe. A hold of [RankNone] has none.
	Finding Finding
	Rank    Rank
	Ripe    Ripeness
	// Passive means that the hold can become a finding, but does not itself keep the step open.
	Passive bool
}

// Ripeness says when a hold becomes a finding.
type Ripeness int

// The degrees of ripeness.
const (
	// WhenStuck is past the deadline, once the cluster has stopped moving.
	WhenStuck Ripeness = iota
	// NotYet waits for the detector to say otherwise.
	NotYet
	// WithOthers is as soon as another hold of its rank is ripe.
	WithOthers
	Now
)

// nowIf returns [Now] if a hold is due, and otherwise the given ripeness.
func nowIf(due bool, otherwise Ripeness) Ripeness {
	if due {
		return Now
	}
	return otherwise
}

// Rank orders holds by how much they explain: a refused write explains a failing controller, which
// explains a component that is not ready. Of the ripe holds, only those of the top rank are reported.
type Rank int

// The ranks, lowest first.
const (
	RankNone Rank = iota
	RankPending
	RankWaiting
	RankSpinning
	RankStorm
	RankFailing
	RankStuck
	RankRefused
	RankUnrest
)

// Excuses reports whether a known finding of this rank accounts for a hold of another.
func (r Rank) Excuses(other Rank) bool {
	switch other {
	case RankSpinning:
		return r == RankStorm
	case RankPending, RankWaiting, RankFailing:
		return r >= RankFailing && r > other
	default:
		return false
	}
}
