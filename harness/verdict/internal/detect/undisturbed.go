package detect

import (
	"slices"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/world"
)

const endsDifferently = "ends differently when the operator is disturbed"

// CompareDisturbed finds what a disturbance has done, by comparing with undisturbed runs of the same route. A
// difference counts only if it sets the disturbed run apart from all of them. With just one, that may be of
// another route, and only the states are compared.
func CompareDisturbed(undisturbed []EndState, disturbed EndState, kind trace.DisturbanceKind, noise *world.Noise) (findings []Finding) {
	class := kind.Class()
	deltas := lastingDeltas(undisturbed[0], disturbed, noise)
	for _, other := range undisturbed[1:] {
		if len(deltas) == 0 {
			break
		}
		again := lastingDeltas(other, disturbed, noise)
		deltas = slices.DeleteFunc(deltas, func(d world.Delta) bool {
			return !slices.ContainsFunc(again, func(same world.Delta) bool { return world.Hashless(same.Ref) == world.Hashless(d.Ref) })
		})
	}
	for _, d := range deltas {
		ownerToo := slices.ContainsFunc(deltas, func(owner world.Delta) bool { return owner.Unmatched() && owner.Entry().Name == d.Entry().Owner })
		if !d.Unmatched() || !ownerToo {
			findings = append(findings, disturbedDelta(class, d))
		}
	}
	if len(undisturbed) < 2 || kind.Writes() {
		return findings // To repair drift, an operator may well rebuild or make a new value.
	}
	for _, c := range world.BrokenCopies(undisturbed[0].State, undisturbed[1].State, disturbed.State) {
		f := NewFinding(class, c.Object, "no longer agrees with %s when the operator is disturbed", c.Original)
		f.Fields = []FieldValues{{Path: c.Path, Note: "is a copy of " + string(c.OriginalPath) + " in undisturbed runs"}}
		findings = append(findings, f)
	}
	return append(findings, disturbed.Trail.beyond(undisturbed, class)...)
}

// lastingDeltas leaves out a time that only one of the states has. It says that something happened, which it did.
func lastingDeltas(undisturbed, disturbed EndState, noise *world.Noise) (deltas []world.Delta) {
	for _, d := range undisturbed.Deltas(disturbed, noise) {
		d.Fields = slices.DeleteFunc(d.Fields, world.IsHistory)
		if len(d.Fields) > 0 || d.Unmatched() {
			deltas = append(deltas, d)
		}
	}
	return deltas
}

func disturbedDelta(class trace.Class, d world.Delta) Finding {
	f := NewFinding(class, d.Ref, endsDifferently)
	switch {
	case d.B == nil:
		f.Summary = "is missing when the operator is disturbed"
	case d.A == nil:
		f.Summary = "is there only when the operator is disturbed"
	}
	f.Identity = world.Hashless(d.Ref)
	for _, field := range d.Fields {
		f.Fields = append(f.Fields, describe(field.Path, field.From, field.To))
	}
	f.Fields = tellingFirst(f.Fields)
	return f
}
