package verdict

import (
	"fmt"
	"slices"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/world"
	"github.com/settle-harness/settle/internal/lists"
)

// With returns the finding with what another sighting of its cause adds.
func (f Finding) With(other Finding) Finding {
	f.Interrupted = f.Interrupted && other.Interrupted
	for _, field := range other.Fields {
		isNew := len(other.Traits) > 0 && !field.Incidental && !slices.Contains(f.Traits, traitOf(field))
		if isNew {
			f.Fields = append(slices.Clip(f.Fields), field)
		}
	}
	if f.Cause == "" {
		f.Cause = other.Cause
	}
	if added := lists.Without(other.essence().all(), f.Traits); len(added) > 0 {
		f.Traits = lists.SortedSet(slices.Concat(f.Traits, added))
	}
	return f
}

func (t traits) all() []string { return slices.Concat(t.fields, t.causes) }

// Distinct keeps one finding for each cause and object, in order of first appearance. A finding that
// fails the run is preferred to a masked one.
func Distinct(findings []Finding) []Finding {
	distinct := Ungroup(findings)
	// Joining two sightings may show that a third has the same cause.
	for before := -1; len(distinct) != before; {
		before, distinct = len(distinct), joinSightings(distinct)
	}
	byFingerprint := map[string][]Finding{}
	for _, f := range distinct {
		byFingerprint[f.Fingerprint] = append(byFingerprint[f.Fingerprint], f)
	}
	// A scenario that ends before it has shown that a family grows may blame single members.
	families := slices.DeleteFunc(slices.Clone(distinct), func(f Finding) bool { return f.NameLength == 0 })
	return slices.DeleteFunc(distinct, func(f Finding) bool {
		// A masked finding does not hide one that fails, which is about other fields.
		hides := func(cause Finding) bool { return cause.Fails() || !f.Fails() }
		inFamily := slices.ContainsFunc(families, func(family Finding) bool { return family.hasMember(f) && hides(family) })
		return inFamily || slices.ContainsFunc(f.explainers(), func(fingerprint string) bool {
			return slices.ContainsFunc(byFingerprint[fingerprint], func(cause Finding) bool { return cause.Explains(f) && hides(cause) })
		})
	})
}

func joinSightings(findings []Finding) (joined []Finding) {
	index := map[string][]int{}
	for _, f := range findings {
		candidates := index[f.Fingerprint]
		i := slices.IndexFunc(candidates, func(i int) bool { return joined[i].SameCause(f) })
		if i < 0 {
			index[f.Fingerprint], joined = append(candidates, len(joined)), append(joined, f)
			continue
		}
		first := &joined[candidates[i]]
		if f.Fails() && !first.Fails() {
			*first, f = f, *first
		}
		*first = first.With(f)
	}
	return joined
}

// distinctDifferences keeps the first difference with each cause, and each later one that has other
// fields. An order dependence accounts for a stale default in the same fields.
func distinctDifferences(all []Difference) (kept []Difference) {
	orders := map[string][]Finding{}
	for _, d := range all {
		if d.Class == trace.OrderDependence {
			stale := fingerprint(trace.StaleDefault, d.Object)
			orders[stale] = append(orders[stale], d.Finding)
		}
	}
	index := map[string][]int{}
	for _, d := range all {
		essence := d.essence()
		accounts := func(f Finding) bool { return f.essence().includes(essence) && (f.Fails() || !d.Fails()) }
		earlier := slices.IndexFunc(index[d.Fingerprint], func(i int) bool { return accounts(kept[i].Finding) })
		switch {
		case slices.ContainsFunc(orders[d.Fingerprint], accounts):
		case earlier >= 0:
			first := &kept[index[d.Fingerprint][earlier]]
			first.Finding = first.With(d.Finding)
		default:
			index[d.Fingerprint], kept = append(index[d.Fingerprint], len(kept)), append(kept, d)
		}
	}
	return kept
}

// hasMember reports whether f is about a family of objects, and other about one of them.
func (f Finding) hasMember(other Finding) bool {
	return other.Class != f.Class && world.Fits(other.Object, f.Object, f.NameLength)
}

// Group makes one finding of those that show one cause on several objects. The first holds the
// rest as its Others. The findings must be distinct.
func Group(findings []Finding) (groups []Finding) {
	index := map[string]int{}
	for _, f := range findings {
		symptom := f.symptom()
		if i, found := index[symptom]; found {
			groups[i].Others = append(groups[i].Others, f)
			continue
		}
		index[symptom], groups = len(groups), append(groups, f)
	}
	return groups
}

// Ungroup undoes [Group].
func Ungroup(groups []Finding) (findings []Finding) {
	for _, f := range groups {
		others := f.Others
		f.Others = nil
		findings = append(append(findings, f), Ungroup(others)...)
	}
	return findings
}

// symptom is equal for findings that differ only in their object: they have the same error, or the
// same fields and writers, or else the same kind and step.
func (f Finding) symptom() string {
	essence := f.essence()
	parts := []string{fmt.Sprint(f.Class, f.Known, f.Warning, f.Interrupted, essence)}
	switch {
	case f.NameLength > 0:
		parts = append(parts, f.Key())
	case f.Class == trace.EditNotApplied && len(f.Routes) > 1:
		parts = append([]string{fmt.Sprint(f.Class, f.Known, f.Warning)}, f.Routes[1]...) // One edit is one cause.
	case len(essence.causes) > 0:
	case len(essence.fields) > 0:
		parts = append(append(parts, f.Object.Group), lists.SortedSet(slices.Clone(f.Writers))...)
		for _, field := range f.Fields {
			if len(field.Values) == 1 { // It is a state, such as a finalizer, and not a change.
				parts = append(parts, field.Values...)
			}
		}
	case f.Step == "" || len(f.Fields) > 0 || f.Class.Info().Failing:
		parts = append(parts, f.Key()) // Nothing shows that it shares its cause.
	default:
		parts = append(parts, f.Object.Group, f.Object.Kind, f.Step)
	}
	return fmt.Sprintf("%q", parts)
}
