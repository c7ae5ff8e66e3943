package timeline

import (
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

// Contents follows the content of every object through a trace, across its scenarios. Two versions
// are the same exactly where the verdict takes one for a return to the other.
type Contents map[trace.Ref]verdict.Digest

// Apply follows a change.
func (c Contents) Apply(change *trace.Change) {
	if change.Op != trace.Updated {
		delete(c, change.Object)
	}
	if change.Op != trace.Deleted {
		c[change.Object] = c[change.Object].After(change.Fields)
	}
}
