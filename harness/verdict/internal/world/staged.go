package world

import (
	"slices"

	"github.com/settle-harness/settle/harness/trace"
)

// Staged is what work behind a long timer changes. Two routes are caught at different stages of it. The zero
// value is empty.
type Staged struct {
	paths map[trace.Ref][]trace.Path
	// made holds the objects that come or go.
	made map[trace.Ref]bool
}

// Add takes some fields of an object or, with none, its presence.
func (s *Staged) Add(ref trace.Ref, paths []trace.Path) {
	if s.paths == nil {
		s.paths, s.made = map[trace.Ref][]trace.Path{}, map[trace.Ref]bool{}
	}
	ref = Stable(ref)
	s.made[ref] = s.made[ref] || len(paths) == 0
	s.paths[ref] = slices.Compact(slices.Sorted(slices.Values(append(s.paths[ref], paths...))))
}

// without returns the deltas without what is staged.
func (s *Staged) without(deltas []Delta) (left []Delta) {
	for _, d := range deltas {
		ref := Stable(d.Ref)
		d.Fields = slices.DeleteFunc(d.Fields, func(f trace.Field) bool { return slices.Contains(s.paths[ref], f.Path) })
		if !s.made[ref] && (len(d.Fields) > 0 || d.Unmatched()) {
			left = append(left, d)
		}
	}
	return left
}
