package verdict

import (
	"fmt"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/detect"
	"github.com/settle-harness/settle/harness/verdict/internal/world"
)

// Finding is one cause of unrest or loss.
type Finding struct {
	Class  trace.Class `json:"class"`
	Object trace.Ref   `json:"object"`
	// Fingerprint is equal for one cause in any run, whatever the random names.
	Fingerprint string `json:"fingerprint"`
	// Summary says what happened to the object, as in "changed 7 times in 5.8s".
	Summary string `json:"summary"`
	// Step is the step that began it, and At its time in the trace.
	Step   string        `json:"step,omitzero"`
	At     time.Duration `json:"at,omitzero"`
	Fields []FieldValues `json:"fields,omitempty"`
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
	// Warning is a finding that is only worth a mention.
	Warning Source = "warning"
)

// Fails reports whether the finding fails a run.
func (f Finding) Fails() bool { return f.Known.Source == "" }

// complete gives a detector's finding its fingerprint and its fix.
func complete(f detect.Finding) Finding {
	whole := Finding{
		Class: f.Class, Object: f.Object, Fingerprint: fingerprint(f.Class, f.Identity), Summary: f.Summary, Fields: f.Fields,
		Writers: f.Writers, Controllers: f.Controllers, Period: f.Period, Evidence: f.Evidence, Fix: f.Class.Info().Fix,
	}
	if f.Family != nil {
		whole.NameLength = f.Family.Length
	}
	return whole
}

func fingerprint(class trace.Class, object trace.Ref) string {
	object = world.Stable(object)
	return fmt.Sprintf("%s-%012x", class, xxhash.Sum64String(object.Group+"/"+object.String())>>16)
}

// hasMember reports whether f is about a family of objects, and other about one of them.
func (f Finding) hasMember(other Finding) bool {
	return other.Class != f.Class && world.Fits(other.Object, f.Object, f.NameLength)
}

// explained reports whether has holds for the fingerprint of a finding that accounts for f.
func (f Finding) explained(has func(fingerprint string) bool) bool {
	return slices.ContainsFunc(f.Class.Info().ExplainedBy, func(class trace.Class) bool { return has(fingerprint(class, f.Object)) })
}

// Among reports whether the fingerprints hold the finding's own, or that of one that accounts for it.
func (f Finding) Among(fingerprints []string) bool {
	has := func(fingerprint string) bool { return slices.Contains(fingerprints, fingerprint) }
	return has(f.Fingerprint) || f.explained(has)
}

// Distinct keeps one finding for each cause, in order of first appearance. A finding that fails
// the run is preferred to a masked one.
func Distinct(findings []Finding) []Finding {
	var distinct []Finding
	index := map[string]int{}
	for _, f := range findings {
		if i, ok := index[f.Fingerprint]; !ok {
			index[f.Fingerprint] = len(distinct)
			distinct = append(distinct, f)
		} else if f.Fails() && !distinct[i].Fails() {
			distinct[i] = f
		}
	}
	// A scenario that ends before it has shown that a family grows may blame single members.
	families := slices.DeleteFunc(slices.Clone(distinct), func(f Finding) bool { return f.NameLength == 0 })
	return slices.DeleteFunc(slices.Clone(distinct), func(f Finding) bool {
		// A masked finding does not hide one that fails, which is about other fields.
		hides := func(cause Finding) bool { return cause.Fails() || !f.Fails() }
		inFamily := slices.ContainsFunc(families, func(family Finding) bool { return family.hasMember(f) && hides(family) })
		return inFamily || f.explained(func(fingerprint string) bool {
			i, found := index[fingerprint]
			return found && hides(distinct[i])
		})
	})
}
