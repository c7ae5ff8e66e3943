package world

import (
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/settle-harness/settle/harness/trace"
)

// fieldNoise is what differs from run to run within one object.
type fieldNoise struct {
	// whole holds the fields that may have any value.
	whole map[trace.Path]bool
	// gaps holds, for a field of which only some parts vary, how many do beside each fixed part.
	gaps map[trace.Path]map[anchor]int
	// keys holds the patterns of paths that have a generated name in them.
	keys []string
}

func newFieldNoise() *fieldNoise {
	return &fieldNoise{whole: map[trace.Path]bool{}, gaps: map[trace.Path]map[anchor]int{}}
}

// learn takes all that differs for noise.
func (n *fieldNoise) learn(d Delta) {
	for _, f := range d.Fields {
		gaps, aligned := gapsIn(d, f)
		if !aligned {
			n.whole[f.Path] = true
			n.learnKey(f, d.Fields)
			continue
		}
		if n.gaps[f.Path] == nil {
			n.gaps[f.Path] = map[anchor]int{}
		}
		for _, g := range gaps {
			size := g.a
			if g.a != g.b {
				size = math.MaxInt
			}
			for _, side := range g.sides {
				n.gaps[f.Path][side] = max(n.gaps[f.Path][side], size)
			}
		}
	}
}

// learnKey looks for a field that only the first run has among those that only the second has.
func (n *fieldNoise) learnKey(f trace.Field, all []trace.Field) {
	var best contrast
	for _, other := range all {
		if f.To != "" || other.From != "" {
			continue
		}
		if c := contrastOf(string(f.Path), string(other.Path)); c.shared() > best.shared() {
			best = c
		}
	}
	if best.pattern != "" && !slices.Contains(n.keys, best.pattern) {
		n.keys = append(n.keys, best.pattern)
	}
}

// filter returns the fields that differ beyond the noise. A nil fieldNoise knows of none.
func (n *fieldNoise) filter(d Delta) []trace.Field {
	if n == nil {
		return d.Fields
	}
	fields := slices.Clone(d.Fields)
	for _, key := range n.keys {
		fields = withoutKey(fields, key)
	}
	return slices.DeleteFunc(fields, func(f trace.Field) bool { return n.whole[f.Path] || n.explainsParts(d, f) })
}

// withoutKey drops the fields that fit the pattern of a generated path, if each side has as many.
func withoutKey(fields []trace.Field, pattern string) []trace.Field {
	fits := func(f trace.Field) bool { return (f.From == "" || f.To == "") && matches(pattern, string(f.Path)) }
	balance := 0
	for _, f := range fields {
		switch {
		case !fits(f):
		case f.To == "":
			balance++
		default:
			balance--
		}
	}
	if balance != 0 {
		return fields
	}
	return slices.DeleteFunc(fields, fits)
}

func (n *fieldNoise) explainsParts(d Delta, f trace.Field) bool {
	known := n.gaps[f.Path]
	if known == nil {
		return false
	}
	gaps, aligned := gapsIn(d, f)
	return aligned && !slices.ContainsFunc(gaps, func(g gap) bool {
		size := max(known[g.sides[0]], known[g.sides[1]])
		return size != math.MaxInt && (g.a != g.b || g.a > size)
	})
}

// anchor is a place in a value: next to a part, or with none at its start or its end.
type anchor struct {
	part   string
	before bool
}

// gap is a place where two values have a and b parts of their own.
type gap struct {
	sides [2]anchor
	a, b  int
}

// gapsIn returns where the two values of a field differ. They are not aligned if they have no parts,
// or have the same ones in another order.
func gapsIn(d Delta, f trace.Field) (gaps []gap, aligned bool) {
	a, b := d.A.layouts[f.Path].Parts(), d.B.layouts[f.Path].Parts()
	isSet := len(a) == 0 && len(b) == 0
	if isSet {
		a, b = items(f.From), items(f.To)
	}
	if len(a) == 0 || len(b) == 0 {
		return nil, false
	}
	common, ownA := split(a, b)
	commonB, ownB := split(b, a)
	if isSet {
		return []gap{{a: len(a) - len(common), b: len(b) - len(common)}}, true
	}
	if !slices.Equal(common, commonB) {
		return nil, false
	}
	edges := slices.Concat([]string{""}, common, []string{""})
	for i := range ownA {
		if ownA[i]+ownB[i] > 0 {
			gaps = append(gaps, gap{sides: [2]anchor{{part: edges[i]}, {part: edges[i+1], before: true}}, a: ownA[i], b: ownB[i]})
		}
	}
	return gaps, true
}

// split returns the parts that another value has too, and how many others lie before each and after the last.
func split(parts, other []string) (common []string, own []int) {
	left := map[string]int{}
	for _, part := range other {
		left[part]++
	}
	own = []int{0}
	for _, part := range parts {
		if left[part] == 0 {
			own[len(common)]++
			continue
		}
		left[part]--
		common, own = append(common, part), append(own, 0)
	}
	return common, own
}

// items returns those of a list that is stored whole.
func items(value string) (all []string) {
	if !strings.HasPrefix(value, "[") || !gjson.Valid(value) {
		return nil
	}
	for _, item := range gjson.Parse(value).Array() {
		all = append(all, trace.Timeless(item.Raw))
	}
	return all
}
