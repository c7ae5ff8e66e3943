package detect

import (
	"fmt"
	"slices"
	"time"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/world"
	"github.com/settle-harness/settle/internal/words"
)

// shownValues is how many values or objects a finding lists.
const shownValues = 4

// Finding is what a detector has to say of one cause. The judge adds the fingerprint, the step and
// whether it is known.
type Finding struct {
	Class  trace.Class
	Object trace.Ref
	// Identity is what the fingerprint is made from. It is usually the object.
	Identity    trace.Ref
	Summary     string
	Fields      []FieldValues
	Writers     []string
	Controllers []string
	Period      time.Duration
	Evidence    []string

	// Family is set if the finding accounts for whatever else is found about a family's members.
	Family *world.Family
	// Asserted means that a scenario named the object, so that no family accounts for the finding.
	Asserted bool
	// Cause is the text of the error behind the finding, where one object can fail in several ways.
	Cause string
	// Warning means that it is worth a mention, and fails a run only under --strict. Its IfKnown applies.
	Warning bool
	// IfKnown is what follows for the step if the finding is masked.
	IfKnown Excuse
}

// Excuse is what a known finding means for the rest of its step and scenario.
type Excuse struct {
	// Loop means that the finding's fields go on changing, and are to be ignored.
	Loop bool
	// Degrades means that the cluster does not reach the state that was asked for, so that it cannot be compared.
	Degrades bool
	// Laps counts the turns that the operator has spent on the finding.
	Laps int
}

// NewFinding returns a finding about an object, with a formatted summary.
func NewFinding(class trace.Class, object trace.Ref, format string, args ...any) Finding {
	return Finding{Class: class, Object: object, Identity: object, Summary: fmt.Sprintf(format, args...)}
}

// FieldValues is a field and the values that it took.
type FieldValues struct {
	Path trace.Path `json:"path"`
	// Values are ready to show. They alternate in a fight, follow each other in churn, and are
	// one per route, or the expected and the found one, elsewhere.
	Values []string `json:"values,omitempty"`
	// Note stands in for values too large to show, as in "41 fields differ".
	Note string `json:"note,omitzero"`
	// Incidental means that the field changed beside a loop, and may not in another run. Masks leave it out.
	Incidental bool `json:"incidental,omitzero"`
}

// describe shows the values of a field.
func describe(path trace.Path, values ...string) FieldValues {
	if path.IsOrder() {
		return FieldValues{Path: path, Note: "the same items in another order"}
	}
	field := FieldValues{Path: path}
	for _, value := range values {
		field.Values = append(field.Values, trace.Show(value))
	}
	return field
}

// describeSchema shows a field that is too large for its values, by how much differs within it.
func describeSchema(path trace.Path, differing int) FieldValues {
	if differing == 1 {
		return FieldValues{Path: path, Note: "1 field differs"}
	}
	return FieldValues{Path: path, Note: words.Count(differing, "field") + " differ"}
}

// tellingFirst puts fields with two real values before those that only come and go.
func tellingFirst(fields []FieldValues) []FieldValues {
	rank := func(f FieldValues) int {
		switch {
		case f.Note != "":
			return 1
		case slices.Contains(f.Values, trace.Show("")):
			return 2
		}
		return 0
	}
	slices.SortStableFunc(fields, func(a, b FieldValues) int { return rank(a) - rank(b) })
	return fields
}
