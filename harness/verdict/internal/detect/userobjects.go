package detect

import (
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/world"
)

// UserObjects finds data-loss and user-value-lost in the objects that a scenario has planted.
type UserObjects struct {
	Base

	// planted maps each planted object to the user's fields in it, once it has come to rest.
	planted map[trace.Ref][]trace.Field
	// written holds the fields of each as the user's latest write left them, until it has come to rest.
	written map[trace.Ref][]trace.Field
	// reads holds the latest read of each since the cluster was last at rest.
	reads map[trace.Ref]*trace.Read
}

// Observe follows what is planted, and what is read back.
func (u *UserObjects) Observe(_ *View, e *Event) Report {
	switch {
	case e.Scenario != nil:
		u.planted, u.written, u.reads = map[trace.Ref][]trace.Field{}, map[trace.Ref][]trace.Field{}, map[trace.Ref]*trace.Read{}
	case e.Read != nil && e.Read.Version == "":
		u.reads[e.Read.Object] = e.Read
	case e.Write != nil:
		u.wrote(e.Write)
	}
	return Report{}
}

func (u *UserObjects) wrote(w *trace.Write) {
	_, planted := u.planted[w.Object]
	switch {
	case w.Plant:
		u.planted[w.Object], u.written[w.Object] = nil, w.Fields
	case !planted || w.Verb == trace.VerbSwitch:
	case w.Verb == trace.VerbDelete:
		delete(u.planted, w.Object)
	default:
		u.planted[w.Object], u.written[w.Object] = nil, w.Fields
	}
}

// Inspect compares each planted object with what the user wrote, and later with what it held when it first came to rest.
func (u *UserObjects) Inspect(*View, world.Snapshot) (findings []Finding) {
	for _, ref := range world.SortedRefs(u.planted) {
		switch r := u.reads[ref]; {
		case r == nil:
		case u.planted[ref] == nil:
			findings = append(findings, losses(r, u.written[ref], survives)...)
		default:
			findings = append(findings, losses(r, u.planted[ref], func(f trace.Field, now string) bool { return now == f.To })...)
		}
	}
	return findings
}

// survives reports whether a field that the user wrote has come through the operator's first answer, which may
// add to it and write it in another way.
func survives(f trace.Field, now string) bool {
	return f.Path.Under("status") || f.Path.IsOrder() || world.Preserves(f.To, now)
}

func losses(r *trace.Read, planted []trace.Field, intact func(f trace.Field, now string) bool) []Finding {
	if r.Missing {
		return []Finding{NewFinding(trace.DataLoss, r.Object, "is a user's object, and is gone")}
	}
	if r.Error != "" {
		return nil // Listing its CRD fails too, and names the cause.
	}
	now := map[trace.Path]string{}
	for _, f := range r.Fields {
		now[f.Path] = f.To
	}
	gone := NewFinding(trace.DataLoss, r.Object, "is a user's object, and has lost fields")
	changed := NewFinding(trace.UserValueLost, r.Object, "is a user's object, and its values were replaced")
	for _, f := range planted {
		switch value := now[f.Path]; {
		case intact(f, value):
		case value == "":
			gone.Fields = append(gone.Fields, describe(f.Path, f.To, value))
		default:
			changed.Fields = append(changed.Fields, describe(f.Path, f.To, value))
		}
	}
	if len(gone.Fields) > 0 {
		gone.Fields = append(gone.Fields, changed.Fields...)
		return []Finding{gone}
	}
	if len(changed.Fields) > 0 {
		return []Finding{changed}
	}
	return nil
}

// Conclude remembers the fields of the objects that have come to rest for the first time.
func (u *UserObjects) Conclude(_ *View, o Outcome) Report {
	if !o.Inspected {
		return Report{}
	}
	for ref, fields := range u.planted {
		switch r := u.reads[ref]; {
		case r == nil:
		case r.Missing:
			delete(u.planted, ref)
		case fields == nil:
			u.planted[ref] = r.Fields
		}
	}
	clear(u.reads)
	return Report{}
}
