// Package edits generates edits of a resource from its schema and its sample, and packs those that are
// independent into batches. It knows no cluster and no operator: equal arguments give equal results.
package edits

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/settle-harness/settle/harness/trace"
)

// Change gives a field a JSON value, or removes it if that is empty.
type Change struct {
	Path  trace.Path
	Value string
}

// Need is an object that a value names, and that must exist.
type Need struct{ Kind, Name string }

// Risk says how likely an edit is to keep others from being judged.
type Risk int

// The risks, in the order in which edits are tried.
const (
	// Plain values are known to be valid.
	Plain Risk = iota
	// Alone edits are often refused, or cannot be undone.
	Alone
	// Guess values fit the schema, and may mean nothing to the operator.
	Guess
)

// Edit is one change of one field.
type Edit struct {
	Change

	// Field is the field of the schema that it covers.
	Field trace.Path
	// Given is in the spec from the start, and With is set along with the change, as the schema requires.
	Given, With []Change
	// Fallbacks are values to try if admission refuses the first.
	Fallbacks []string
	Needs     []Need
	// Marker is a word that its value holds, and that of no other field.
	Marker string
	Risk   Risk
	// OneWay means that it is not to be undone, as a volume cannot shrink.
	OneWay bool
	// Invented means that it makes up a key, a selector or a comment, which the operator may rightly ignore.
	Invented bool
	// Image is the one that it names, if any. Failing means that Pods with that image are to fail.
	Image   string
	Failing bool
	// Next changes the value that this edit has set, or is nil.
	Next *Edit
}

// conflicts reports whether two edits cannot be made at once.
func (e *Edit) conflicts(other *Edit) bool {
	return e.Path.Under(other.Path) || other.Path.Under(e.Path) || e.undermines(other) || other.undermines(e)
}

// undermines reports whether an edit changes what another relies on.
func (e *Edit) undermines(other *Edit) bool {
	return slices.ContainsFunc(slices.Concat(other.With, other.Given), func(c Change) bool {
		differently := func(own Change) bool { return own.Path == c.Path && own.Value != c.Value }
		return c.Path.Under(e.Path) || slices.ContainsFunc(e.With, differently) || slices.ContainsFunc(e.Given, differently)
	})
}

// Batch is edits that are made in one write.
type Batch []Edit

// batchSizes holds how many edits of each risk go together.
var batchSizes = map[Risk]int{Plain: 64, Alone: 1, Guess: 24}

// Pack puts each edit into the first batch of its risk that can take it.
func Pack(all []Edit) (batches []Batch) {
	// Only the latest few are tried, so that the time grows with the number of edits and not with its square.
	const mostOpen = 16
	open := map[Risk][]int{}
	for _, e := range all {
		at := slices.IndexFunc(open[e.Risk], func(i int) bool {
			return len(batches[i]) < batchSizes[e.Risk] && !slices.ContainsFunc(batches[i], func(other Edit) bool { return e.conflicts(&other) })
		})
		if at >= 0 {
			i := open[e.Risk][at]
			batches[i] = append(batches[i], e)
			continue
		}
		open[e.Risk] = append(open[e.Risk][max(0, len(open[e.Risk])-mostOpen):], len(batches))
		batches = append(batches, Batch{e})
	}
	slices.SortStableFunc(batches, func(a, b Batch) int { return int(a[0].Risk - b[0].Risk) })
	return batches
}

// Worth orders batches by what trying one is likely to show. Guesses deep within a spec are mostly refused.
func (b Batch) Worth() (worth int) {
	for _, e := range b {
		deep := len(e.Field.Segments()) > 4 || strings.Contains(string(e.Field), "[0]") && len(e.With) > 0
		switch {
		case deep && e.Risk != Plain:
			worth++
		case e.Risk == Alone:
			worth += 32
		case e.Risk == Plain:
			worth += 16
		default:
			worth += 6
		}
	}
	return worth
}

// Before returns the resource that the batch starts from.
func (b Batch) Before(sample []byte) []byte {
	return apply(sample, b.collect(func(e Edit) []Change { return e.Given }))
}

// After returns the resource with the batch's edits.
func (b Batch) After(sample []byte) []byte {
	after := apply(b.Before(sample), b.collect(func(e Edit) []Change { return e.With }))
	return apply(after, b.collect(func(e Edit) []Change { return []Change{e.Change} }))
}

// collect returns some changes of each edit, once, and those of a block before those within it.
func (b Batch) collect(of func(Edit) []Change) (all []Change) {
	for _, e := range b {
		for _, c := range of(e) {
			if !slices.Contains(all, c) {
				all = append(all, c)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b Change) int { return len(a.Path.Segments()) - len(b.Path.Segments()) })
	return all
}

func apply(object []byte, changes []Change) []byte {
	for _, c := range changes {
		object = c.Path.With(object, c.Value)
	}
	return object
}

// Needs returns the objects that must exist.
func (b Batch) Needs() (needs []Need) {
	for _, e := range b {
		for _, need := range e.Needs {
			if !slices.Contains(needs, need) {
				needs = append(needs, need)
			}
		}
	}
	return needs
}

// Next returns the edits that change what the batch has set. They are known to be taken, so they are no risk.
func (b Batch) Next() (next []Edit) {
	for _, e := range b {
		if e.Next != nil {
			next = append(next, *e.Next)
		}
	}
	return next
}

// Marked divides the batch into the edits whose marker a text holds, and the others.
func (b Batch) Marked(text string) (marked, rest Batch) {
	return b.divide(func(e Edit) bool { return e.Marker != "" && strings.Contains(text, e.Marker) })
}

var identifier = regexp.MustCompile(`\w+`)

// Named divides the batch into the edits whose field, or a member of whose value, a text names, and the others.
func (b Batch) Named(text string) (named, rest Batch) {
	return b.mentioned(text, func(e Edit) []string {
		segments := e.Field.Segments()
		return append(keys(gjson.Parse(e.Value).Map()), segments[len(segments)-1])
	})
}

// Near divides the batch into the edits within a block that a text names, and the others.
func (b Batch) Near(text string) (near, rest Batch) {
	return b.mentioned(text, func(e Edit) []string {
		return slices.DeleteFunc(e.Field.Segments(), func(name string) bool { return name == "metadata" || name == "template" })
	})
}

func (b Batch) mentioned(text string, names func(Edit) []string) (yes, no Batch) {
	const shortest = 5
	inText := map[string]bool{}
	for _, name := range identifier.FindAllString(text, -1) {
		inText[strings.ToLower(name)] = len(name) >= shortest
	}
	// A field is often named as the one that it sets, with a word more.
	const shortestStem = 12
	mentions := func(name string) bool {
		name = strings.ToLower(name)
		for end := shortestStem; end < len(name); end++ {
			if inText[name[:end]] {
				return true
			}
		}
		return inText[name]
	}
	return b.divide(func(e Edit) bool { return slices.ContainsFunc(names(e), mentions) })
}

// Block returns the path of the block that holds the edit's field, or "" if that is the spec itself.
func (e Edit) Block() (block trace.Path) {
	if segments := e.Field.Segments(); len(segments) > 2 {
		return trace.Path(strings.Join(segments[:len(segments)-1], "."))
	}
	return ""
}

func (b Batch) divide(holds func(Edit) bool) (yes, no Batch) {
	for _, e := range b {
		if holds(e) {
			yes = append(yes, e)
		} else {
			no = append(no, e)
		}
	}
	return yes, no
}

// Between returns the changes that lead from one version of an object to another. A list changes as a whole.
func Between(before, after []byte) []Change {
	return between("", gjson.ParseBytes(before), gjson.ParseBytes(after))
}

func between(path trace.Path, before, after gjson.Result) (changes []Change) {
	was, now := before.Map(), after.Map()
	// Setting the only member of a block makes that block too.
	descends := after.IsObject() && (before.IsObject() || !before.Exists() && len(now) == 1)
	switch {
	case before.Raw == after.Raw:
		return nil
	case !descends:
		return []Change{{path, after.Raw}}
	}
	for _, key := range keys(was, now) {
		if strings.Contains(key, "]") {
			return []Change{{path, after.Raw}} // No path can name that member.
		}
		changes = append(changes, between(path.Child(key), was[key], now[key])...)
	}
	return changes
}
