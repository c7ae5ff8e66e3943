package verdict

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/settle-harness/settle/harness/trace"
)

// masks decides which findings are known.
type masks struct {
	accept   []acceptance
	baseline []string
	strict   bool
}

type acceptance struct {
	trace.Accept

	object, field, cause *regexp.Regexp
}

func newAcceptance(a trace.Accept) acceptance {
	pattern := func(head, text, tail string) *regexp.Regexp {
		return regexp.MustCompile("(?s)" + head + strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(text, "?")), `\*`, ".*") + tail)
	}
	return acceptance{Accept: a, object: pattern("^", a.Object, "$"), field: pattern("^", a.Field, `($|[.\[ ])`), cause: pattern("", a.Error, "")}
}

func newMasks(header *trace.Header) masks {
	m := masks{baseline: header.Baseline, strict: header.Strict}
	for _, a := range header.Accept {
		if !Expired(a, header.Started) {
			m.accept = append(m.accept, newAcceptance(a))
		}
	}
	return m
}

func (a acceptance) names(f Finding) bool {
	ofClass := a.Class == f.Class || slices.Contains(f.Class.Info().ExplainedBy, a.Class)
	ofCause := a.Error == "" || f.Cause != "" && a.cause.MatchString(f.Cause)
	return ofClass && a.object.MatchString(f.Object.String()) && ofCause
}

func (a acceptance) covers(field FieldValues) bool { return a.field.MatchString(string(field.Path)) }

// maskedFields returns the fields that a mask must cover, and then hides: those that a finding is about or,
// if all are incidental, all.
func maskedFields(fields []FieldValues) []FieldValues {
	if kept := essential(fields); len(kept) > 0 {
		return kept
	}
	return slices.Clone(fields)
}

// known says why f is masked. Entries that name a field mask it only if together they cover all
// the fields that it is about.
func (m masks) known(f Finding, repeated []string) Known {
	left := maskedFields(f.Fields)
	for _, a := range m.accept {
		if !a.names(f) {
			continue
		}
		left = slices.DeleteFunc(left, a.covers)
		allCovered := len(left) == 0 && len(f.Fields) > 0
		if a.Field == "" || allCovered {
			return Known{Source: Accepted, Reason: a.Reason}
		}
	}
	switch {
	case f.Among(m.baseline):
		return Known{Source: InBaseline}
	case f.Warning && !m.strict:
		return Known{Source: Warning}
	case f.Among(repeated):
		return Known{Source: Repeated}
	}
	return Known{}
}

// anyKnown reports whether some finding of the class might be masked.
func (m masks) anyKnown(class trace.Class, repeated []string) bool {
	ofClass := func(fingerprint string) bool { return strings.HasPrefix(fingerprint, string(class)) }
	return slices.ContainsFunc(m.accept, func(a acceptance) bool { return a.Class == class }) ||
		slices.ContainsFunc(m.baseline, ofClass) || slices.ContainsFunc(repeated, ofClass)
}

// Expired reports whether an accept entry's last day was over at the given time.
func Expired(a trace.Accept, at time.Time) bool {
	return !a.Expires.IsZero() && !at.Before(a.Expires.AddDate(0, 0, 1))
}

// Stale reports whether an accept entry applies to none of the findings.
func Stale(a trace.Accept, findings []Finding) bool {
	entry := newAcceptance(a)
	return !slices.ContainsFunc(findings, func(f Finding) bool {
		return entry.names(f) && (a.Field == "" || slices.ContainsFunc(f.Fields, entry.covers))
	})
}
