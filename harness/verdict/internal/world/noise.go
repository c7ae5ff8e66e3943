package world

import (
	"slices"
	"strconv"

	"github.com/settle-harness/settle/harness/trace"
)

// Noise is what differs from run to run, whatever the route. The zero value knows of none.
type Noise struct {
	// Families holds those that grow, and so have other members each time.
	Families Families
	Staged   Staged

	// fields holds the noise within objects, by name or by the pattern of a generated name.
	fields map[trace.Ref]*fieldNoise
	// generated holds the patterns of generated names, in the order in which they were learned.
	generated []*generatedName
	// fixed holds the names that two runs had, and varied those that only one of two had.
	fixed, varied map[trace.Ref]bool
	// optional holds the names and patterns of objects that only some runs of a route have.
	optional map[trace.Ref]bool
}

// generatedName is the name of an object that is called differently in each run.
type generatedName struct {
	pattern trace.Ref
	// examples holds one name of each length that was seen.
	examples []trace.Ref
}

func (g *generatedName) matches(ref trace.Ref) bool {
	return sameKind(ref, g.pattern) && matches(fullName(g.pattern), fullName(ref))
}

func (g *generatedName) hasLength(ref trace.Ref) bool {
	return slices.ContainsFunc(g.examples, func(example trace.Ref) bool { return len(fullName(example)) == len(fullName(ref)) })
}

// Learn takes what differs between two runs of one route for noise. Both must have the same base.
func (n *Noise) Learn(a, b Variant) {
	if n.fields == nil {
		n.fields, n.fixed, n.varied, n.optional = map[trace.Ref]*fieldNoise{}, map[trace.Ref]bool{}, map[trace.Ref]bool{}, map[trace.Ref]bool{}
	}
	for _, e := range a.sharedWith(b) {
		n.fixed[e.Name] = true
	}
	deltas, rest := compare(a, b)
	for _, e := range slices.Concat(rest.a, rest.b) {
		n.varied[e.Name] = true
	}
	for _, d := range rest.pair(func(a, b *Entry) bool { return !a.Unknown && !b.Unknown || standsFor(a, b) }) {
		d.Ref = n.learnName(d.A, d.B)
		deltas = append(deltas, d)
	}
	for _, d := range deltas {
		if n.fields[d.Ref] == nil {
			n.fields[d.Ref] = newFieldNoise()
		}
		n.fields[d.Ref].learn(d)
	}
	for _, d := range rest.deltas() {
		for _, name := range n.namesOf(d.Ref) {
			n.optional[name] = true
		}
	}
}

// learnName notes that two objects are one under generated names, and returns their pattern.
func (n *Noise) learnName(a, b *Entry) trace.Ref {
	pattern := withFullName(a.Name, a.contrast(b).pattern)
	i := slices.IndexFunc(n.generated, func(g *generatedName) bool { return g.pattern == pattern })
	if i < 0 {
		i, n.generated = len(n.generated), append(n.generated, &generatedName{pattern: pattern})
	}
	for _, name := range []trace.Ref{a.Name, b.Name} {
		if g := n.generated[i]; !g.hasLength(name) {
			g.examples = append(g.examples, name)
		}
	}
	return pattern
}

// isFixed reports whether a name is known to be the same in every run.
func (n *Noise) isFixed(ref trace.Ref) bool { return n.fixed[ref] && !n.varied[ref] }

// generates reports whether a name is one of a pattern's. To begin and end as they do is not enough.
func (n *Noise) generates(g *generatedName, ref trace.Ref) bool {
	return g.matches(ref) && !n.isFixed(ref) && (n.varied[ref] || g.hasLength(ref) || lookGenerated(g.examples[0], ref))
}

// namesOf returns an object's name, and the patterns under which it is known.
func (n *Noise) namesOf(ref trace.Ref) []trace.Ref {
	names := []trace.Ref{ref}
	for _, g := range n.generated {
		if n.generates(g, ref) {
			names = append(names, g.pattern)
		}
	}
	return names
}

// sameObject reports whether two objects differ in name only because that is generated.
func (n *Noise) sameObject(a, b *Entry) bool {
	return standsFor(a, b) || slices.ContainsFunc(n.generated, func(g *generatedName) bool {
		fitsAny := n.varied[a.Name] && g.matches(b.Name) && !n.isFixed(b.Name)
		return n.generates(g, a.Name) && (fitsAny || n.generates(g, b.Name))
	})
}

// Compare returns what differs, beyond the noise, between two variants of one base.
func (n *Noise) Compare(a, b Variant) []Delta {
	deltas, rest := compare(a, b)
	rest.drop(func(e *Entry) bool { return n.Families.Has(e.member) })
	if len(rest.a)+len(rest.b) > 0 {
		deltas = append(deltas, n.match(rest, a.sharedWith(b))...)
	}
	var left []Delta
	for _, d := range deltas {
		for _, name := range n.namesOf(d.Ref) {
			d.Fields = n.fields[name].filter(d)
		}
		differs := len(d.Fields) > 0 || d.Unmatched()
		if differs && !n.Families.Has(d.Entry().member) {
			d.Ref = n.display(d.Ref)
			left = append(left, d)
		}
	}
	slices.SortStableFunc(left, func(x, y Delta) int { return x.Ref.Compare(y.Ref) })
	return n.Staged.without(left)
}

// match returns how the objects differ that two states do not have under one name. Shared are the others.
func (n *Noise) match(rest unmatched, shared []*Entry) []Delta {
	rest.drop(func(e *Entry) bool { return e.revises(shared) })
	deltas := rest.pair(n.sameObject)
	paired := make([]*Entry, len(deltas))
	for i, d := range deltas {
		paired[i] = d.A
	}
	rest.drop(func(e *Entry) bool {
		optional := slices.ContainsFunc(n.namesOf(e.Name), func(name trace.Ref) bool { return n.optional[name] })
		return optional || e.Unknown || e.revises(paired)
	})
	for _, d := range rest.pair(renames) {
		name := trace.Field{Path: NamePath, From: strconv.Quote(d.A.Name.Name), To: strconv.Quote(d.B.Name.Name)}
		d.Fields = slices.Insert(d.Fields, 0, name)
		deltas = append(deltas, d)
	}
	return append(deltas, rest.deltas()...)
}

// display returns a name with a [Wildcard] for the part that is known to be generated.
func (n *Noise) display(ref trace.Ref) trace.Ref {
	if shown := Display(ref); shown != ref {
		return shown
	}
	for _, g := range n.generated {
		if n.generates(g, ref) && (n.varied[ref] || lookGenerated(g.examples[0], ref)) {
			return g.pattern
		}
	}
	return ref
}
