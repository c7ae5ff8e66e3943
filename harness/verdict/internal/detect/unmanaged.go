package detect

import (
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/world"
	"github.com/settle-harness/settle/internal/words"
)

// Unmanaged finds data-loss in a component whose objects go when it is only left unmanaged.
type Unmanaged struct {
	Base

	component string
	deleted   []trace.Ref
}

// Observe collects what is deleted in a step that leaves a component unmanaged.
func (u *Unmanaged) Observe(v *View, e *Event) Report {
	switch {
	case e.Scenario != nil:
		u.deleted = nil
	case e.Role == Charged && e.Change.Op == trace.Deleted && v.Step.Unmanaged != "":
		u.component, u.deleted = v.Step.Unmanaged, append(u.deleted, e.Change.Object)
	}
	return Report{}
}

// Inspect returns one finding for all that was deleted.
func (u *Unmanaged) Inspect(*View, world.Snapshot) []Finding {
	if len(u.deleted) == 0 {
		return nil
	}
	f := NewFinding(trace.DataLoss, trace.Ref{Kind: "Component", Name: u.component},
		"lost %s when it was only left unmanaged", words.Count(len(u.deleted), "object"))
	for _, ref := range u.deleted[:min(len(u.deleted), shownValues)] {
		f.Evidence = append(f.Evidence, ref.String()+" was deleted")
	}
	return []Finding{f}
}

// Conclude forgets the deletions that have been judged.
func (u *Unmanaged) Conclude(_ *View, o Outcome) Report {
	if o.Inspected {
		u.deleted = nil
	}
	return Report{}
}
