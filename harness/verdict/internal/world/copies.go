package world

import (
	"maps"
	"slices"

	"github.com/settle-harness/settle/harness/trace"
)

// Copy is a field that holds the same random value as a Secret does.
type Copy struct {
	Object, Original   trace.Ref
	Path, OriginalPath trace.Path
}

// BrokenCopies returns the copies that agree with their Secret in two runs, each time on another value, and that do not
// in a third.
func BrokenCopies(first, second, third Variant) (broken []Copy) {
	value := func(v Variant, ref trace.Ref, path trace.Path) string {
		if e := v.Lookup(ref); e != nil {
			return e.fields[path]
		}
		return ""
	}
	entries := first.sharedWith(second)
	slices.SortFunc(entries, func(a, b *Entry) int { return a.Name.Compare(b.Name) })
	originals := map[string]Copy{}
	for _, e := range entries {
		for _, path := range slices.Sorted(maps.Keys(e.fields)) {
			_, known := originals[e.fields[path]]
			if !known && e.Name.Is("", "Secret") && path.Under("data") && e.fields[path] != value(second, e.Name, path) {
				originals[e.fields[path]] = Copy{Original: e.Name, OriginalPath: path}
			}
		}
	}
	for _, e := range entries {
		for _, path := range slices.Sorted(maps.Keys(e.fields)) {
			c, isCopy := originals[e.fields[path]]
			if !isCopy || value(second, e.Name, path) != value(second, c.Original, c.OriginalPath) {
				continue
			}
			copied, original := value(third, e.Name, path), value(third, c.Original, c.OriginalPath)
			if copied != original && copied != "" && original != "" {
				c.Object, c.Path = e.Name, path
				broken = append(broken, c)
			}
		}
	}
	return broken
}
