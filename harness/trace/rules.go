package trace

import "time"

// Bounds are the limits within which a cluster must come to rest.
type Bounds struct {
	// SettleWithin is the deadline of one step.
	SettleWithin time.Duration `json:"settleWithin"`
	// QuietFor stands in for evidence of rest where the operator has no metrics.
	QuietFor time.Duration `json:"quietFor"`
	// MaxChanges is how often one object may change in one step.
	MaxChanges int `json:"maxChanges"`
	// MaxNoOpRate is the sustained rate, per second and object, allowed to writes that change nothing.
	MaxNoOpRate float64 `json:"maxNoOpRate"`
}

// DefaultBounds returns the bounds that apply where a profile sets none.
func DefaultBounds() Bounds {
	return Bounds{SettleWithin: time.Minute, QuietFor: 10 * time.Second, MaxChanges: 6, MaxNoOpRate: 1}
}

// Accept masks findings that a maintainer knows about.
type Accept struct {
	Class Class `json:"class"`
	// Object is a pattern on [Ref.String], in which * matches any text.
	Object string `json:"object"`
	// Field, a pattern too, limits the entry to a path and everything below it.
	Field string `json:"field,omitzero"`
	// Error, a pattern too, limits the entry to findings whose cause holds that text.
	Error  string `json:"error,omitzero"`
	Reason string `json:"reason"`
	// Expires is the last day on which the entry holds; zero means never.
	Expires time.Time `json:"expires,omitzero"`
}
