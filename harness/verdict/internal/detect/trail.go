package detect

import (
	"cmp"
	"maps"
	"slices"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/world"
	"github.com/settle-harness/settle/internal/words"
)

// Trail is what the operator has done on the way that no snapshot shows. Probes are left out.
type Trail struct {
	deleted map[trace.Ref]int
	// rekeyed counts the replacements of a Secret's values.
	rekeyed map[objectField]int
	// foreign holds its changes to objects that others made, such as a StatefulSet's claims.
	foreign map[objectField]trace.Field
}

func newTrail() Trail {
	return Trail{deleted: map[trace.Ref]int{}, rekeyed: map[objectField]int{}, foreign: map[objectField]trace.Field{}}
}

// Observe takes an event of the scenario.
func (t *Trail) Observe(v *View, e *Event) {
	if t.deleted == nil {
		*t = newTrail()
	}
	if v.Step == nil || v.Step.Kind == trace.Probe {
		return
	}
	switch r, c := e.Request, e.Change; {
	case r != nil && r.Verb == "delete" && r.Outcome == trace.Changed:
		t.deleted[r.Object]++
	case c != nil && c.Op == trace.Deleted && len(t.foreign) > 0:
		maps.DeleteFunc(t.foreign, func(field objectField, _ trace.Field) bool { return field.object == c.Object })
	case e.Role == Charged && c.Op == trace.Updated && !c.Terminating:
		for _, f := range c.Fields {
			t.changed(e, f)
		}
	}
}

func (t *Trail) changed(e *Event, f trace.Field) {
	field := objectField{e.Change.Object, f.Path}
	if field.object.Is("", "Secret") && f.Path.Under("data") && f.From != "" && f.To != "" && !mayBeMadeAtBoot(f.Path) {
		t.rekeyed[field]++
	}
	if e.Object.Origin == world.ByOthers && !f.Path.IsOrder() && !runsOnce(field.object) {
		if first, again := t.foreign[field]; again {
			f.From = first.From
		}
		t.foreign[field] = f
	}
}

// runsOnce reports whether objects of that kind are replaced as a matter of course.
func runsOnce(ref trace.Ref) bool { return ref.Is("", "Pod") || ref.Is("batch", "Job") }

// Now returns the trail as it counts at this point, under names that are the same in every run. A deletion counts
// if the object holds users' data or is back: one that is rightly gone has done no harm.
func (t *Trail) Now(v *View) Trail {
	if len(t.deleted)+len(t.rekeyed)+len(t.foreign) == 0 {
		return Trail{}
	}
	now := newTrail()
	for ref, times := range t.deleted {
		if (v.World.Object(ref) != nil || world.Kept(ref)) && !runsOnce(ref) {
			now.deleted[world.Hashless(ref)] += times
		}
	}
	for field, times := range t.rekeyed {
		now.rekeyed[objectField{world.Hashless(field.object), field.path}] += times
	}
	for field, f := range t.foreign {
		now.foreign[objectField{world.Hashless(field.object), field.path}] = f
	}
	return now
}

// beyond returns the findings on what the trail has and those of the undisturbed runs do not, and the reverse.
func (t Trail) beyond(undisturbed []EndState, class trace.Class) (findings []Finding) {
	most := func(count func(Trail) int) (n int) {
		for _, other := range undisturbed {
			n = max(n, count(other.Trail))
		}
		return n
	}
	for _, ref := range world.SortedRefs(t.deleted) {
		if usual := most(func(other Trail) int { return other.deleted[ref] }); t.deleted[ref] > usual {
			findings = append(findings, NewFinding(class, ref, "was deleted %s by the operator when it was disturbed, and %s when it was not",
				words.Count(t.deleted[ref], "time"), words.Count(usual, "time")))
		}
	}
	for _, field := range sortedFields(t.rekeyed) {
		if t.rekeyed[field] > most(func(other Trail) int { return other.rekeyed[field] }) {
			f := NewFinding(class, field.object, "had a stored value replaced only when the operator was disturbed")
			f.Fields = []FieldValues{{Path: field.path, Note: "was stored, and then changed"}}
			findings = append(findings, f)
		}
	}
	for _, field := range sortedFields(undisturbed[0].Trail.foreign) {
		usual := undisturbed[0].Trail.foreign[field]
		varies := slices.ContainsFunc(undisturbed, func(other EndState) bool { return other.Trail.foreign[field].To != usual.To })
		got, written := t.foreign[field]
		if !written {
			got.To = usual.From
		}
		if !varies && got.To != usual.To && !world.IsTime(usual.To) {
			f := NewFinding(class, field.object, endsDifferently)
			f.Fields = []FieldValues{describe(field.path, usual.To, got.To)}
			findings = append(findings, f)
		}
	}
	return findings
}

func sortedFields[V int | trace.Field](m map[objectField]V) []objectField {
	return slices.SortedFunc(maps.Keys(m), func(a, b objectField) int { return cmp.Or(a.object.Compare(b.object), cmp.Compare(a.path, b.path)) })
}
