package verdict

import (
	"slices"
	"time"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/detect"
)

// Finding is one cause of unrest or loss.
type Finding struct {
	Class  trace.Class `json:"class"`
	Object trace.Ref   `json:"object"`
	// Fingerprint stands for the class and the object, and Traits for each field and for the cause. They
	// are equal in any run, whatever the random names.
	Fingerprint string   `json:"fingerprint"`
	Traits      []string `json:"traits,omitempty"`
	// Summary says what happened to the object, as in "changed 7 times in 5.8s".
	Summary string `json:"summary"`
	// Step is the step that began it, and At its time in the trace.
	Step   string        `json:"step,omitzero"`
	At     time.Duration `json:"at,omitzero"`
	Fields []FieldValues `json:"fields,omitempty"`
	// Cause is the text of the error behind the finding, if there is one.
	Cause string `json:"cause,omitzero"`
	// Writers are field managers; Controllers are those that were busy or failing.
	Writers     []string `json:"writers,omitempty"`
	Controllers []string `json:"controllers,omitempty"`
	// Period is the mean time between the changes of a loop.
	Period time.Duration `json:"period,omitzero"`
	// NameLength is that of most names in the family, where Object stands for one that keeps growing.
	NameLength int `json:"nameLength,omitzero"`
	// Evidence holds the API server's messages, warning Events and log lines.
	Evidence []string `json:"evidence,omitempty"`
	// Fix is a line on the usual remedy.
	Fix string `json:"fix"`
	// Routes holds the two routes, as step texts, of a finding made by comparing end states.
	Routes [][]string `json:"routes,omitempty"`
	// Part is that of the exploration which showed it.
	Part trace.Part `json:"part,omitzero"`
	// Interrupted means that it was seen only after a step that did not wait.
	Interrupted bool `json:"interrupted,omitzero"`
	// Warning means that it fails a run only if that is strict.
	Warning bool `json:"warning,omitzero"`
	// Others are the same cause on further objects. See [Group].
	Others []Finding `json:"others,omitempty"`
	// Known says why the finding does not fail the run; it is empty if it does.
	Known Known `json:"known,omitzero"`
}

// FieldValues is a field's Path with the Values that it took, ready to show, or with a Note where they
// are too large. [trace.ClassInfo] says how the values belong together.
type FieldValues = detect.FieldValues

// Known is the reason for masking a finding.
type Known struct {
	Source Source `json:"source"`
	Reason string `json:"reason,omitzero"`
}

// Source is where a finding is known from.
type Source string

// The sources of known findings.
const (
	Accepted   Source = "accepted"
	InBaseline Source = "baseline"
	// Repeated is a finding that an earlier scenario of this run has reported.
	Repeated Source = "repeated"
	// Warning is a warning in a run that is not strict.
	Warning Source = "warning"
)

// Fails reports whether the finding fails a run.
func (f Finding) Fails() bool { return f.Known.Source == "" }

// Warns reports whether the finding is a warning that no accept entry or baseline has silenced.
func (f Finding) Warns() bool {
	return f.Warning && f.Known.Source != Accepted && f.Known.Source != InBaseline
}

// excused reports whether a step goes on past the finding. A warning never cuts one short.
func (f Finding) excused() bool { return !f.Fails() || f.Warning }

// essential returns the fields that a finding is about.
func essential(fields []FieldValues) []FieldValues {
	return slices.DeleteFunc(slices.Clone(fields), func(field FieldValues) bool { return field.Incidental })
}

// complete gives a detector's finding its fingerprint and its fix.
func complete(f detect.Finding) Finding {
	whole := Finding{
		Class: f.Class, Object: f.Object, Fingerprint: fingerprint(f.Class, f.Identity), Traits: traitsOf(f.Fields, f.Cause),
		Summary: f.Summary, Fields: f.Fields, Cause: f.Cause, Warning: f.Warning,
		Writers: f.Writers, Controllers: f.Controllers, Period: f.Period, Evidence: f.Evidence, Fix: f.Class.Info().Fix,
	}
	if f.Warning {
		whole.Fingerprint = warningPrefix + whole.Fingerprint
	}
	if f.Family != nil {
		whole.NameLength = f.Family.Length
	}
	return whole
}
