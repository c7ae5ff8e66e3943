package verdict

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/settle-harness/settle/harness/trace"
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
	// Evidence holds the API server's messages, warning Events and log lines.
	Evidence []string `json:"evidence,omitempty"`
	// Fix is a line on the usual remedy.
	Fix string `json:"fix"`
	// Routes holds the two routes, as step texts, of a finding made by comparing end states.
	Routes [][]string `json:"routes,omitempty"`
	// Known says why the finding does not fail the run; it is empty if it does.
	Known Known `json:"known,omitzero"`
}

// FieldValues is a field and the values that it took.
type FieldValues struct {
	Path trace.Path `json:"path"`
	// Values are ready to show. They alternate in a fight, follow each other in churn, and are
	// one per route, or the expected and the found one, elsewhere.
	Values []string `json:"values,omitempty"`
	// Note stands in for values too large to show, as in "41 fields differ".
	Note string `json:"note,omitzero"`
}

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
)

// Fails reports whether the finding fails a run.
func (f Finding) Fails() bool { return f.Known.Source == "" }

func newFinding(class trace.Class, object trace.Ref, format string, args ...any) Finding {
	return Finding{
		Class: class, Object: object, Fingerprint: fingerprint(class, object),
		Summary: fmt.Sprintf(format, args...), Fix: class.Info().Fix,
	}
}

func fingerprint(class trace.Class, object trace.Ref) string {
	object = stable(object)
	return fmt.Sprintf("%s-%012x", class, xxhash.Sum64String(object.Group+"/"+object.String())>>16)
}

// randomPart matches a part of a name that was generated: Kubernetes' own suffixes, which have
// no vowels, and UUIDs, hashes and counters of seconds.
var randomPart = regexp.MustCompile(
	`-([0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{8,}|[bcdfghjklmnpqrstvwxz2456789]{5,10})\b`)

// stable replaces the generated parts of a name with *.
func stable(object trace.Ref) trace.Ref {
	if strings.Contains(object.Name, "-") && !object.IsCRD() {
		object.Name = randomPart.ReplaceAllLiteralString(object.Name, "-*")
	}
	return object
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
	// A masked finding does not hide one that fails, which is about other fields.
	return slices.DeleteFunc(slices.Clone(distinct), func(f Finding) bool {
		return f.explained(func(fingerprint string) bool {
			i, found := index[fingerprint]
			return found && (distinct[i].Fails() || !f.Fails())
		})
	})
}
