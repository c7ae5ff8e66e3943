package trace

import "time"

// Expectation is an assertion of a scenario, with what settle read to check it. Whether it holds is
// for the verdict to say. A breach is a finding of Class or, without a class, a failed step.
type Expectation struct {
	Class  Class `json:"class,omitzero"`
	Object Ref   `json:"object"`
	// Text says what a breach of Fields means: a finding's summary, or the step's own text.
	Text string `json:"text,omitzero"`

	// Within bounds the time that the last action took.
	Within *time.Duration `json:"within,omitzero"`
	// MaxChanges bounds the operator's changes to Object in this scenario.
	MaxChanges *int `json:"maxChanges,omitzero"`
	// Planted requires that the scenario has planted a user's object.
	Planted bool `json:"planted,omitzero"`
	// None requires that no known finding has kept findings of these classes from showing.
	None []Class `json:"none,omitempty"`
	// Exists requires that Object exists, or that it does not.
	Exists *bool `json:"exists,omitzero"`
	// Fields requires that Object exists, and that its fields are as stated.
	Fields []FieldCheck `json:"fields,omitempty"`

	// Missing means that Object was read and does not exist.
	Missing bool `json:"missing,omitzero"`
}

// Comparison is how a field is compared with what a scenario wrote.
type Comparison string

// The comparisons.
const (
	Is       Comparison = "is"
	Contains Comparison = "contains"
	Absent   Comparison = "absent"
	Present  Comparison = "present"
)

// FieldCheck is what a scenario says of one field, and what the field held.
type FieldCheck struct {
	Path       Path       `json:"path"`
	Comparison Comparison `json:"comparison"`
	// Want is as the scenario wrote it: a string without its quotes, or any other JSON.
	Want string `json:"want,omitzero"`
	// Got is JSON, or empty if the field is absent. Where it is secret, it and Want are masked in
	// a way that keeps the outcome of the comparison.
	Got string `json:"got,omitzero"`
}
