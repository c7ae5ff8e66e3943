package world

import (
	"cmp"
	"maps"

	"github.com/settle-harness/settle/harness/trace"
)

// Variant is a snapshot, stored as its differences from a base that many share.
type Variant struct {
	base Snapshot
	// overlay holds nil for an object that only the base has.
	overlay map[trace.Ref]*Entry
}

// Variant returns other as a variant of s.
func (s Snapshot) Variant(other Snapshot) Variant {
	overlay := map[trace.Ref]*Entry{}
	for ref, e := range other {
		have := s[ref]
		same := have != nil && !have.Unknown && !e.Unknown && len(have.open)+len(e.open) == 0 && len(differences(have, e)) == 0
		if !same {
			overlay[ref] = e
		}
	}
	for ref := range s {
		if other[ref] == nil {
			overlay[ref] = nil
		}
	}
	return Variant{base: s, overlay: overlay}
}

// Lookup returns the entry of that name, or nil.
func (v Variant) Lookup(ref trace.Ref) *Entry {
	if e, ok := v.overlay[ref]; ok {
		return e
	}
	return v.base[ref]
}

func (v Variant) whole() Snapshot {
	all := maps.Clone(v.base)
	maps.Copy(all, v.overlay)
	maps.DeleteFunc(all, func(_ trace.Ref, e *Entry) bool { return e == nil })
	return all
}

// Rebased returns another variant with the same base as this one, so that the two can be compared.
func (v Variant) Rebased(other Variant) Variant { return v.base.Variant(other.whole()) }

// Dependents counts the objects that one owns.
func (v Variant) Dependents(owner trace.Ref) (n int) {
	for _, e := range v.whole() {
		if e.Owner == owner {
			n++
		}
	}
	return n
}

// sharedWith returns the objects that another variant has under the same name.
func (v Variant) sharedWith(other Variant) (shared []*Entry) {
	for ref, e := range v.whole() {
		if other.Lookup(ref) != nil {
			shared = append(shared, e)
		}
	}
	return shared
}

// Delta is how one object differs between two snapshots. A or B is nil where it is absent.
type Delta struct {
	// Ref names the object in a way that is the same in every run, as far as that is known.
	Ref    trace.Ref
	A, B   *Entry
	Fields []trace.Field
}

// NamePath is the pseudo-field that differs when one route has an object in place of another's.
const NamePath trace.Path = "metadata.name"

// Unmatched reports whether only one of the snapshots has the object.
func (d Delta) Unmatched() bool { return (d.A == nil) != (d.B == nil) }

// Renamed reports whether B is there in place of A, under a name that is not generated.
func (d Delta) Renamed() bool { return len(d.Fields) > 0 && d.Fields[0].Path == NamePath }

// Entry returns the object in A, or else in B.
func (d Delta) Entry() *Entry { return cmp.Or(d.A, d.B) }

// compare returns how the objects differ that two variants of one base have by name, and the others.
func compare(a, b Variant) (deltas []Delta, rest unmatched) {
	refs := maps.Clone(a.overlay)
	maps.Copy(refs, b.overlay)
	for _, ref := range SortedRefs(refs) {
		switch d := (Delta{Ref: ref, A: a.Lookup(ref), B: b.Lookup(ref)}); {
		case d.A != nil && d.B != nil:
			d.Fields = differences(d.A, d.B)
			deltas = append(deltas, d)
		case d.A != nil:
			rest.a = append(rest.a, d.A)
		case d.B != nil:
			rest.b = append(rest.b, d.B)
		}
	}
	return deltas, rest
}
