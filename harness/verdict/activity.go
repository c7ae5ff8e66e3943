package verdict

import (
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
	Paths   []string
	Writers []string
	// Class is set once the object is known to loop.
	Class trace.Class
}

// Activity returns what has changed in the open step, the busiest first.
func (j *Judge) Activity() []Activity {
	if j.step == nil {
		return nil
	}
	var all []Activity
	for _, ref := range sortedRefs(j.step.objects) {
		h := j.step.objects[ref]
		a := Activity{Object: ref, Changes: h.changes + h.deletions, Ago: j.now - h.last, Writers: slices.Clone(h.writers)}
		for _, field := range h.fields(1) {
			a.Paths = append(a.Paths, field.Path)
		}
		a.Class, _ = h.classify(j.step.maxChanges, false)
		all = append(all, a)
	}
	slices.SortStableFunc(all, func(a, b Activity) int { return b.Changes - a.Changes })
	return all
}
