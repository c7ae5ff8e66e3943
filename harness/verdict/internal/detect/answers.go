package detect

import (
	"slices"

	"github.com/settle-harness/settle/harness/trace"
)

// answers holds the objects that a user has edited, and whether the operator has answered the edit in the
// status or with a warning Event. An edit that is refused in that way is no failure.
type answers map[trace.Ref]bool

func (a answers) follow(e *Event) {
	inStatus := func(f trace.Field) bool { return f.Path.Under("status") }
	switch w := e.Write; {
	case w != nil && !w.Plant && (w.Verb == trace.VerbCreate || w.Verb == trace.VerbUpdate):
		a[w.Object] = false
	case w != nil:
		delete(a, w.Object)
	case e.Log != nil:
		a.answer(e.Log.Object)
	case e.Role == Charged && slices.ContainsFunc(e.Change.Fields, inStatus):
		a.answer(e.Change.Object)
	}
}

func (a answers) answer(ref trace.Ref) {
	if _, edited := a[ref]; edited {
		a[ref] = true
	}
}

// explain reports whether an error may be the refusal of an edit. A nil error may be that of any.
func (a answers) explain(e *loggedError) bool {
	for ref, answered := range a {
		if answered && (e == nil || e.about(ref)) {
			return true
		}
	}
	return false
}
