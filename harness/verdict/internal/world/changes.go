package world

import (
	"strings"

	"github.com/settle-harness/settle/harness/trace"
)

const leaderAnnotation = "metadata.annotations[control-plane.alpha.kubernetes.io/leader]"

// IsLock reports whether the object serves leader election.
func (o *Object) IsLock() bool { return o.Fields[leaderAnnotation] != "" }

// Heartbeat reports whether a change to an object is leader election or a sign of life, not content.
func Heartbeat(c *trace.Change, o *Object) bool {
	switch {
	case c.Object.Routine():
		return true
	case c.Op != trace.Updated:
		return o.IsLock()
	}
	return len(c.Fields) == 1 && c.Fields[0].Path == leaderAnnotation
}

// Dying reports whether a change is only a stage of the object's deletion.
func Dying(c *trace.Change) bool {
	if c.Op != trace.Updated || !c.Terminating {
		return false
	}
	for _, f := range c.Fields {
		if !strings.HasPrefix(string(f.Path), "metadata.deletion") && !f.Path.Under("metadata.finalizers") {
			return false
		}
	}
	return true
}

// StatusOnly reports whether there are fields, and all of them lie in the status.
func StatusOnly(fields []trace.Field) bool {
	for _, f := range fields {
		if !f.Path.Under("status") {
			return false
		}
	}
	return len(fields) > 0
}
