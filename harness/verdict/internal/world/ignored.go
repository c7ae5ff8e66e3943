package world

import (
	"slices"

	"github.com/settle-harness/settle/harness/trace"
)

// Ignored is what known findings go on changing, and so no longer counts. The zero value is empty.
type Ignored struct {
	// Families holds those that are known to grow.
	Families Families
	// loops holds the looping paths of each object. With no paths, the whole object loops.
	loops map[trace.Ref]map[trace.Path]bool
}

// AddLoop ignores some paths of an object or, with none, all of it.
func (i *Ignored) AddLoop(ref trace.Ref, paths ...trace.Path) {
	if i.loops == nil {
		i.loops = map[trace.Ref]map[trace.Path]bool{}
	}
	if i.loops[ref] == nil {
		i.loops[ref] = map[trace.Path]bool{}
	}
	for _, path := range paths {
		i.loops[ref][path] = true
	}
}

// Ignores reports whether a change to an object is only another turn of what is ignored.
func (w *World) Ignores(i *Ignored, c *trace.Change, o *Object) bool {
	paths, loops := i.loops[c.Object]
	switch {
	case w.Belongs(i.Families, c.Object, o):
		return true
	case !loops || len(paths) == 0:
		return loops
	}
	return c.Op == trace.Updated && !slices.ContainsFunc(c.Fields, func(f trace.Field) bool { return !paths[f.Path] })
}
