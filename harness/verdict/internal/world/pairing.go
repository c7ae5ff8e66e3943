package world

import (
	"cmp"
	"slices"
)

// unmatched holds the objects that only one of two snapshots has by name.
type unmatched struct{ a, b []*Entry }

// pair takes out the objects that stand for each other under different names, as far as may allows.
// Those whose names, and then whose fields, have the most in common go together.
func (u *unmatched) pair(may func(a, b *Entry) bool) (pairs []Delta) {
	type candidate struct {
		a, b                  *Entry
		known, shared, fields int
	}
	var candidates []candidate
	for _, a := range u.a {
		for _, b := range u.b {
			if !sameKind(a.Name, b.Name) || !may(a, b) {
				continue
			}
			c := candidate{a: a, b: b, shared: a.contrast(b).shared(), fields: equalFields(a, b)}
			if !a.Unknown && !b.Unknown {
				c.known = 1
			}
			candidates = append(candidates, c)
		}
	}
	slices.SortStableFunc(candidates, func(x, y candidate) int { return cmp.Or(y.shared-x.shared, y.known-x.known, y.fields-x.fields) })
	taken := map[*Entry]bool{}
	for _, c := range candidates {
		if !taken[c.a] && !taken[c.b] {
			taken[c.a], taken[c.b] = true, true
			pairs = append(pairs, Delta{Ref: c.a.Name, A: c.a, B: c.b, Fields: differences(c.a, c.b)})
		}
	}
	u.drop(func(e *Entry) bool { return taken[e] })
	return pairs
}

func (u *unmatched) drop(goes func(*Entry) bool) {
	u.a, u.b = slices.DeleteFunc(u.a, goes), slices.DeleteFunc(u.b, goes)
}

// deltas returns one for each object that is left, unless it is unknown.
func (u *unmatched) deltas() (deltas []Delta) {
	u.drop(func(e *Entry) bool { return e.Unknown })
	for _, e := range u.a {
		deltas = append(deltas, Delta{Ref: e.Name, A: e})
	}
	for _, e := range u.b {
		deltas = append(deltas, Delta{Ref: e.Name, B: e})
	}
	return deltas
}

func (e *Entry) contrast(other *Entry) contrast {
	return contrastOf(fullName(e.Name), fullName(other.Name))
}

func equalFields(a, b *Entry) (n int) {
	for path, value := range a.fields {
		if b.fields[path] == value {
			n++
		}
	}
	return n
}

// standsFor reports whether two objects are the same one under generated names, on their looks alone.
func standsFor(a, b *Entry) bool {
	eitherUnknown := a.Unknown || b.Unknown
	return lookGenerated(a.Name, b.Name) || eitherUnknown && Stable(a.Name) == Stable(b.Name)
}

// replaces reports whether one object is there in place of another: two of these hold. They were made with
// the same fields; their names differ in one place; the words that differ are of the same lengths.
func replaces(a, b *Entry) bool {
	c := a.contrast(b)
	sameLengths := c.every(func(a, b string) bool { return len(a) == len(b) })
	if a.member.Shape == b.member.Shape {
		return len(c.stretches) == 1 || sameLengths
	}
	return len(c.stretches) == 1 && sameLengths
}

// renames reports whether one route has made the same kind of thing as another, in the same place, under another name.
func renames(a, b *Entry) bool {
	return !Kept(a.Name) && a.Name.Namespace == b.Name.Namespace && a.member.Shape == b.member.Shape && replaces(a, b)
}

// revises reports whether an object is another revision of one among some others: a live resource
// owns it, and their names differ by a hash.
func (e *Entry) revises(others []*Entry) bool {
	return e.Owner.Kind != "" && slices.ContainsFunc(others, func(other *Entry) bool {
		return sameKind(e.Owner, other.Owner) && lookGenerated(e.Name, other.Name)
	})
}

// Beyond returns the objects that s has more than an earlier snapshot. An object that has only
// taken the place of another is none of them, whatever its name.
func (s Snapshot) Beyond(earlier Snapshot) (extra []*Entry) {
	u := unmatched{a: earlier.without(s), b: s.without(earlier)}
	if len(u.b) == 0 {
		return nil
	}
	u.pair(standsFor)
	u.pair(replaces)
	all := earlier.without(nil)
	return slices.DeleteFunc(u.b, func(e *Entry) bool { return e.revises(all) || earlier.leavesOpen(e.Name) })
}

// without returns, in order, the entries whose names another snapshot lacks.
func (s Snapshot) without(other Snapshot) (entries []*Entry) {
	for ref, e := range s {
		if other[ref] == nil && !e.Applied {
			entries = append(entries, e)
		}
	}
	slices.SortFunc(entries, func(a, b *Entry) int { return a.Name.Compare(b.Name) })
	return entries
}
