package detect

import (
	"slices"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/world"
)

// Repairs finds not-repaired: drift that is still there after a restart, or that nothing but a restart undoes.
type Repairs struct {
	Base

	// drift is that of the open step, or nil.
	drift *drift
}

type drift struct {
	trace.Injection

	// was is the object before.
	was world.Object
	// fields holds what was changed, and replaced means that another object has taken its place.
	fields   []trace.Field
	replaced bool
	// outlived means that the drift was still there when the operator restarted, with the sleepers' timers pending.
	outlived bool
	sleepers []string
	metered  bool
}

// Observe follows the drifted object.
func (r *Repairs) Observe(v *View, e *Event) Report {
	switch in, d := e.Injection, r.drift; {
	case e.Step != nil:
		r.drift = nil
	case in != nil && in.Kind.Part() == trace.Drift && in.Phase == trace.Armed && v.World.Object(in.Object) != nil:
		r.drift = &drift{Injection: *in, was: *v.World.Object(in.Object)}
	case d == nil:
	case in != nil && in.Number == d.Number:
		d.Phase = in.Phase
	case e.Process != nil && !d.outlived:
		d.outlived = r.Unrepaired(v)
	case e.Sample != nil && !d.outlived:
		d.sleepers, d.metered = v.Timers.sleepers(), e.Sample.Metered
	case e.Change != nil:
		d.changed(e)
	}
	return Report{}
}

func (d *drift) changed(e *Event) {
	c := e.Change
	switch {
	case c.Op == trace.Created:
		d.replaced = d.replaced || world.Succeeds(c.Object, e.Object, d.Object, &d.was)
	case c.Object == d.Object && c.Writer == trace.PeerManager && d.fields == nil:
		d.fields = withoutOrder(c.Fields)
	}
}

func withoutOrder(fields []trace.Field) []trace.Field {
	return slices.DeleteFunc(slices.Clone(fields), func(f trace.Field) bool { return f.Path.IsOrder() })
}

// Unrepaired reports whether the open step's drift is still there.
func (r *Repairs) Unrepaired(v *View) bool {
	d := r.drift
	if d == nil || d.Phase != trace.Fired || d.replaced {
		return false
	}
	o := v.World.Object(d.Object)
	return d.Kind == trace.DeleteChild || o == nil || slices.ContainsFunc(d.fields, func(f trace.Field) bool { return o.Fields[f.Path] == f.To })
}

// Check holds the step open until the drift is undone, or a restart has been tried.
func (r *Repairs) Check(v *View, _ Moment) Report {
	if !r.Unrepaired(v) || r.drift.outlived {
		return Report{}
	}
	return Report{Holds: []Hold{{Reason: r.drift.Object.String() + " has not been repaired"}}}
}

// Inspect grades drift that took a restart. A controller that had a timer pending, and sets one again when it has
// nothing to do, would have repaired it by itself.
func (r *Repairs) Inspect(v *View, _ world.Snapshot) []Finding {
	d := r.drift
	if d == nil || !d.outlived {
		return nil
	}
	what := map[bool]string{true: "was deleted, and is", false: "was changed, and is"}[d.Kind == trace.DeleteChild]
	f := NewFinding(trace.NotRepaired, world.Display(d.Object), "%s repaired only when the operator restarts", what)
	// With no fields to tell it by, a deletion would stand for any drift of the object.
	f.Identity = world.Hashless(d.Object)
	f.Identity.Group += " " + string(d.Kind)
	for _, field := range d.fields {
		f.Fields = append(f.Fields, describe(field.Path, field.From, field.To))
	}
	periodic := slices.ContainsFunc(v.Timers.sleepers(), func(name string) bool { return slices.Contains(d.sleepers, name) })
	switch {
	case r.Unrepaired(v) && !d.was.Owned():
		f.Summary, f.Warning = what+" not repaired; it has no owner, so it may be made once on purpose", true
	case r.Unrepaired(v):
		f.Summary = what + " not repaired, not even after a restart"
	case periodic:
		return nil
	case !d.metered:
		f.Summary, f.Warning = f.Summary+"; with no metrics, a timer cannot be ruled out", true
	}
	return []Finding{f}
}
