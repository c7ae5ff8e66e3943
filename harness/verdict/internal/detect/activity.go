package detect

import (
	"cmp"
	"slices"
	"time"

	"github.com/settle-harness/settle/harness/trace"
)

// Activity is one object that has changed in the open step.
type Activity struct {
	Object  trace.Ref
	Changes int
	// Ago is the time since its last change.
	Ago time.Duration
	// Paths are the fields that changed, the most telling first.
	Paths   []trace.Path
	Writers []string
	// Class is set once the object is known to loop.
	Class trace.Class
}

// Activity returns what has changed in the open step, the busiest first.
func (l *Loops) Activity(v *View) []Activity {
	all := make([]Activity, 0, len(l.objects))
	for ref, h := range l.objects {
		a := Activity{Object: ref, Changes: h.changes + h.deletions, Ago: v.Now - h.last, Writers: slices.Clone(h.writers), Class: h.loop(v, unfinished)}
		for _, field := range h.fields(1) {
			a.Paths = append(a.Paths, field.Path)
		}
		all = append(all, a)
	}
	slices.SortFunc(all, func(a, b Activity) int { return cmp.Or(b.Changes-a.Changes, a.Object.Compare(b.Object)) })
	return all
}
