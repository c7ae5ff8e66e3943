package detect

import (
	"slices"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/world"
)

// edits follows the user's own writes in a scenario, and tells what the operator may have made for them.
type edits struct {
	all []*edit
	// cause is what the operator is answering now, and causes what it was when it made each object.
	cause  *cause
	causes map[trace.Ref]*cause
	// digest is the Edits of the latest step's intent.
	digest string
}

// edit is a write of the user's to one object.
type edit struct {
	trace.Write

	// object is the one that was written to. It is nil until the step has ended.
	object *world.Object
	// undoes means that it deletes what an earlier edit created.
	undoes bool
	// installed holds the components at the time.
	installed []string
}

// cause is what the user asked for in one step, or in several with no rest between them.
type cause struct {
	on    []string
	edits []*edit
	// known counts the scenario's edits up to and including these.
	known int
}

func (l *edits) observe(v *View, e *Event) {
	switch {
	case e.Scenario != nil:
		*l = edits{cause: &cause{}, causes: map[trace.Ref]*cause{}}
	case e.Step != nil:
		asks := len(e.Step.On)+len(e.Step.Off) > 0 || e.Step.Edits != l.digest || len(e.Step.Edit.Paths) > 0
		if asks && !v.Scenario.lastEnd.Unawaited {
			l.cause = &cause{known: len(l.all)}
		}
		l.cause.on, l.digest = append(l.cause.on, e.Step.On...), e.Step.Edits
	case e.Write != nil && e.Write.Verb != trace.VerbSwitch && !e.Write.Plant:
		l.add(&edit{Write: *e.Write, installed: v.Step.Installed})
	case e.Change != nil && e.Change.Op == trace.Created:
		l.causes[world.Alias(e.Change.Object, e.Object)] = l.cause
	}
}

func (l *edits) add(e *edit) {
	created := func(earlier *edit) bool { return earlier.Object == e.Object && earlier.Verb == trace.VerbCreate }
	e.undoes = e.Verb == trace.VerbDelete && slices.ContainsFunc(l.all, created)
	l.all, l.cause.edits = append(l.all, e), append(l.cause.edits, e)
	l.cause.known = len(l.all)
}

// bind ties the edits of a step that has ended to their objects.
func (l *edits) bind(v *View) {
	for _, e := range l.cause.edits {
		if e.object == nil {
			e.object = v.World.Object(e.Object)
		}
	}
}

// stands reports whether an edit is still in the cluster: its object has not gone, or come back, since.
func (e *edit) stands(v *View) bool {
	o := v.World.Object(e.Object)
	if e.Verb == trace.VerbDelete {
		return o == nil && !e.undoes
	}
	return o != nil && (e.object == nil || e.object == o)
}

// keeps reports whether what the operator made in answer to an edit may still be there.
func (e *edit) keeps(v *View) bool {
	if e.Verb == trace.VerbDelete {
		return !e.undoes && anyInstalled(v, e.installed)
	}
	return e.stands(v) && (v.Scenario.IsUsers(e.Object) || anyInstalled(v, e.installed))
}

// anyInstalled reports whether one of the components still is, or there are none.
func anyInstalled(v *View, components []string) bool {
	return len(components) == 0 || slices.ContainsFunc(components, v.Step.Has)
}

func (l *edits) standing(v *View) []*edit {
	return slices.DeleteFunc(slices.Clone(l.all), func(e *edit) bool { return !e.stands(v) })
}

// accountFor reports whether an object may be there because of an edit after the first few.
func (l *edits) accountFor(v *View, ref trace.Ref, after int) bool {
	c := l.causes[ref]
	switch {
	case slices.ContainsFunc(l.all[after:], func(e *edit) bool { return e.Object == trace.Unnamed() }):
		return true
	case c == nil || c.known <= after:
		return false
	case slices.ContainsFunc(c.edits, func(e *edit) bool { return e.keeps(v) }):
		return true
	case len(c.edits) > 0 && len(c.on) == 0:
		return false
	}
	return anyInstalled(v, c.on) && slices.ContainsFunc(l.all[after:c.known], func(e *edit) bool { return e.stands(v) })
}
