package detect

import (
	"cmp"
	"strings"
	"time"
)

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
	// OnKubernetes means that it waits for the control plane to delete something, at a pace of its own.
	OnKubernetes bool
	// Refusal is the API server's message, if the hold is for a refused write.
	Refusal string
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

// Excuses reports whether this hold, if it is a known finding, accounts for another.
func (h Hold) Excuses(other Hold) bool {
	switch other.Rank {
	case RankSpinning:
		return h.Rank == RankStorm
	case RankPending, RankWaiting:
		return h.Rank >= RankFailing
	case RankFailing:
		return h.Rank > RankFailing && h.behind(other.Finding)
	default:
		return false
	}
}

// behind reports whether a controller's error is about this hold, or has not been logged.
func (h Hold) behind(failing Finding) bool {
	text, cause := failing.Cause+"\n"+strings.Join(failing.Evidence, "\n"), cmp.Or(h.Refusal, h.Finding.Cause)
	sameError := cause != "" && (strings.Contains(text, cause) || strings.Contains(cause, failing.Cause))
	name := h.Finding.Object.Name
	return failing.Cause == "" || sameError || name != "" && strings.Contains(failing.Cause, name)
}
