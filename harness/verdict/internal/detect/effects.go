package detect

import (
	"regexp"
	"slices"
	"strings"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/world"
)

// effects is what the operator has written in answer to one edit.
type effects struct {
	// changed holds the other objects, and whether the template of their Pods has changed.
	changed map[trace.Ref]bool
	// rewritten holds those that it has written as they are.
	rewritten map[trace.Ref]bool
	deleted   int
	inStatus  bool
	// asked holds the user's changes, and written the paths and values of the operator's.
	asked   []trace.Field
	written []string
}

func (f *effects) observe(edited trace.Ref, e *Event) {
	c := e.Change
	if c.Object == edited && c.Actor == trace.User {
		f.asked = append(f.asked, c.Fields...)
	}
	if e.Role != Charged {
		return
	}
	fields := slices.DeleteFunc(slices.Clone(c.Fields), world.IsBookkeeping)
	if c.Object == edited {
		f.inStatus = f.inStatus || len(fields) > 0
		return
	}
	if len(fields) == 0 && c.Op == trace.Updated {
		return
	}
	if f.changed == nil {
		f.changed = map[trace.Ref]bool{}
	}
	if c.Op == trace.Deleted {
		f.deleted++
	}
	f.changed[c.Object] = f.changed[c.Object] || slices.ContainsFunc(fields, func(field trace.Field) bool { return field.Path.Under("spec.template") })
	for _, field := range fields {
		f.written = append(f.written, string(field.Path), field.To)
	}
}

func (f *effects) requested(r *trace.Request) {
	if r.Outcome != trace.NoOp || r.Subresource != "" {
		return
	}
	if f.rewritten == nil {
		f.rewritten = map[trace.Ref]bool{}
	}
	f.rewritten[r.Object] = true
}

// distinctive matches the words that are too long to turn up by chance.
var distinctive = regexp.MustCompile(`[a-z]{4,}-[a-z0-9]{6,}`)

func (f *effects) reached() (paths []trace.Path) {
	written := strings.Join(f.written, " ")
	for _, field := range f.asked {
		if slices.ContainsFunc(distinctive.FindAllString(field.To, -1), func(word string) bool { return strings.Contains(written, word) }) {
			paths = append(paths, field.Path)
		}
	}
	return paths
}
