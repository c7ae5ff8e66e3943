package world

import (
	"cmp"
	"maps"
	"slices"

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
		same := have != nil && !have.Unknown && !e.Unknown && len(differences(have, e)) == 0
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

func (v Variant) lookup(ref trace.Ref) *Entry {
	if e, ok := v.overlay[ref]; ok {
		return e
	}
	return v.base[ref]
}

// Delta is how one object differs between two snapshots. A or B is nil where it is absent.
type Delta struct {
	Ref    trace.Ref
	A, B   *Entry
	Fields []trace.Field
}

// Unmatched reports whether only one of the snapshots has the object.
func (d Delta) Unmatched() bool { return (d.A == nil) != (d.B == nil) }

// Entry returns the object in A, or else in B.
func (d Delta) Entry() *Entry { return cmp.Or(d.A, d.B) }

func compare(a, b Variant) (deltas []Delta) {
	refs := maps.Clone(a.overlay)
	maps.Copy(refs, b.overlay)
	for _, ref := range SortedRefs(refs) {
		d := Delta{Ref: ref, A: a.lookup(ref), B: b.lookup(ref)}
		if d.A != nil && d.B != nil {
			d.Fields = differences(d.A, d.B)
		}
		if len(d.Fields) > 0 || d.Unmatched() && !d.Entry().Unknown {
			deltas = append(deltas, d)
		}
	}
	return deltas
}

// Noise is what differs from run to run, whatever the route. The zero value knows of none.
type Noise struct {
	// Families holds those that grow, and so have other members each time.
	Families Families
	Staged   Staged

	paths map[trace.Ref]map[trace.Path]bool
	// stems begin the names that are random.
	stems []trace.Ref
}

// Learn takes what differs between two runs of one route for noise. Both must have the same base.
func (n *Noise) Learn(a, b Variant) {
	if n.paths == nil {
		n.paths = map[trace.Ref]map[trace.Path]bool{}
	}
	var unmatched []trace.Ref
	for _, d := range compare(a, b) {
		if d.Unmatched() {
			unmatched = append(unmatched, d.Ref)
		}
		if n.paths[d.Ref] == nil {
			n.paths[d.Ref] = map[trace.Path]bool{}
		}
		for _, f := range d.Fields {
			n.paths[d.Ref][f.Path] = true
		}
	}
	for _, stem := range pairedStems(unmatched) {
		if !slices.Contains(n.stems, stem) {
			n.stems = append(n.stems, stem)
		}
	}
}

// Compare returns what differs, beyond the noise, between two variants of one base.
func (n *Noise) Compare(a, b Variant) (deltas []Delta) {
	for _, d := range compare(a, b) {
		d.Fields = slices.DeleteFunc(d.Fields, func(f trace.Field) bool { return n.paths[d.Ref][f.Path] })
		differs := len(d.Fields) > 0 || d.Unmatched() && !n.randomName(d.Ref)
		if differs && !n.Families.Has(d.Entry().member) {
			deltas = append(deltas, d)
		}
	}
	return n.Staged.without(deltas)
}

func (n *Noise) randomName(ref trace.Ref) bool {
	return slices.ContainsFunc(n.stems, func(stem trace.Ref) bool { return hasStem(ref, stem) })
}
