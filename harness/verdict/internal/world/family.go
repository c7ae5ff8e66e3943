package world

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/settle-harness/settle/harness/trace"
)

// Shape identifies the paths with which an object was created. Zero means that they are not known.
type Shape uint64

func shapeOf(fields []trace.Field) Shape {
	var shape Shape
	for _, f := range fields {
		shape ^= Shape(xxhash.Sum64String(string(f.Path)))
	}
	return shape | 1
}

// Member is what tells whether an object belongs to a [Family].
type Member struct {
	Ref   trace.Ref
	Shape Shape
}

// AsMember describes an object, which is nil if it is gone.
func AsMember(ref trace.Ref, o *Object) Member {
	if o == nil {
		return Member{Ref: ref}
	}
	return Member{Ref: ref, Shape: o.shape}
}

// Family describes the objects that an operator keeps making under new names. It is narrower than
// its stem, so that an object with a fixed name that only begins alike is not taken for one of them.
type Family struct {
	Stem trace.Ref
	// Length is that of most of the names, or 0 if there is no such length.
	Length int
	// ending is the last part that most of the names have, if any.
	ending string
	// lengths and shapes are the usual ones. They are empty where they vary too much.
	lengths []int
	shapes  []Shape
}

// NewFamily describes a family from a sample of it, which may hold a few other objects.
func NewFamily(stem trace.Ref, sample []Member) Family {
	most, usual := len(sample)/2, len(sample)/5
	length := func(m Member) int { return len(m.Ref.Name) }
	return Family{
		Stem:    stem,
		Length:  cmp.Or(frequent(sample, most, length)...),
		ending:  cmp.Or(frequent(sample, most, func(m Member) string { return ending(m.Ref.Name) })...),
		lengths: frequent(sample, usual, length),
		shapes:  frequent(sample, usual, func(m Member) Shape { return m.Shape }),
	}
}

// ending returns a name from its last separator on, or "" if it has none.
func ending(name string) string {
	if i := strings.LastIndexAny(name, separators); i >= 0 {
		return name[i:]
	}
	return ""
}

// frequent returns, in order, the values of a trait that more than so many members have.
func frequent[T cmp.Ordered](sample []Member, over int, trait func(Member) T) (values []T) {
	counts := map[T]int{}
	for _, m := range sample {
		value := trait(m)
		counts[value]++
		if counts[value] == over+1 {
			values = append(values, value)
		}
	}
	slices.Sort(values)
	return values
}

// Has reports whether an object belongs to the family. Its name must begin and end as theirs do, and
// be numbered or as long as theirs, unless it was created with the same fields.
func (f Family) Has(m Member) bool {
	name := m.Ref.Name
	if !hasStem(m.Ref, f.Stem) || !strings.HasSuffix(name, f.ending) || name == f.Stem.Name {
		return false
	}
	if strings.Trim(name[len(f.Stem.Name):], "0123456789") == "" {
		return true
	}
	sameLength, sameShape := slices.Contains(f.lengths, len(name)), slices.Contains(f.shapes, m.Shape)
	shapeTells := m.Shape != 0 && len(f.shapes) > 0
	switch {
	case !shapeTells:
		return sameLength || len(f.lengths) == 0
	case f.Stem.Name == "" && f.ending == "":
		return sameLength && sameShape // Every name begins and ends as theirs do.
	}
	return sameLength || sameShape
}

// Families is a set of families.
type Families []Family

// With returns the set with one more family.
func (fs Families) With(f Family) Families {
	same := func(other Family) bool {
		return f.Stem == other.Stem && f.ending == other.ending && slices.Equal(f.lengths, other.lengths) && slices.Equal(f.shapes, other.shapes)
	}
	if slices.ContainsFunc(fs, same) {
		return fs
	}
	return append(fs, f)
}

// Has reports whether an object belongs to one of the families, or lies in a namespace that does.
func (fs Families) Has(m Member) bool {
	namespace := Member{Ref: trace.Ref{Kind: "Namespace", Name: m.Ref.Namespace}}
	return slices.ContainsFunc(fs, func(f Family) bool { return f.Has(m) || m.Ref.Namespace != "" && f.Has(namespace) })
}

// Belongs reports whether an object that the operator made, or one of its owners, is in one of the
// families. The object is nil if it is gone.
func (w *World) Belongs(families Families, ref trace.Ref, o *Object) bool {
	return len(families) > 0 && w.descends(ref, o, func(ref trace.Ref, o *Object) bool {
		return (o == nil || o.Origin == ByOperator) && families.Has(AsMember(ref, o))
	})
}

// Fits reports whether a name belongs to a family of which only the pattern and the length of its names are known.
func Fits(ref, pattern trace.Ref, length int) bool {
	stem := pattern
	stem.Name = strings.TrimSuffix(pattern.Name, Wildcard)
	return ref == pattern || hasStem(ref, stem) && len(ref.Name) == length
}
