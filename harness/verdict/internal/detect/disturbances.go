package detect

import (
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/world"
)

// disturbances holds the fields that a probe was the last to change, by the stable name of their object.
// An object that a probe created or deleted has none.
type disturbances map[trace.Ref]map[trace.Path]bool

// add takes a probe's change.
func (d disturbances) add(c *trace.Change) {
	ref := world.Stable(c.Object)
	paths, known := d[ref]
	whole := c.Op != trace.Updated || known && paths == nil
	if whole {
		d[ref] = nil
		return
	}
	if !known {
		d[ref] = map[trace.Path]bool{}
	}
	for _, f := range c.Fields {
		d[ref][f.Path] = true
	}
}

// remove takes the change of an action.
func (d disturbances) remove(c *trace.Change) {
	if len(d) == 0 {
		return
	}
	ref := world.Stable(c.Object)
	for _, f := range c.Fields {
		delete(d[ref], f.Path)
	}
	if c.Op != trace.Updated || len(d[ref]) == 0 {
		delete(d, ref)
	}
}
