package scenario

import (
	"cmp"
	"context"
	"time"

	"github.com/settle-harness/settle/harness/trace"
)

// action is a step and the way to make it.
type action struct {
	trace.Step

	// do, if set, makes the step's writes.
	do func(context.Context) error
	// noWait leaves the step open until the next begins.
	noWait bool
	// quiet is how long the operator must have changed nothing when the step ends.
	quiet time.Duration
	// firstVisit means that no scenario has been in the state before.
	firstVisit bool
	// disturbs means that it is a disturbance. The operator's timers are learned once for all of those.
	disturbs bool
	// like, if set, is the cause whose timers it shares. Trusted means that those are waited for only once they have
	// been seen to change something.
	like    string
	trusted bool
}

// causes names what the action asks of the operator.
func (a action) causes() (causes []string) {
	for _, name := range a.On {
		causes = append(causes, "+"+name)
	}
	for _, name := range a.Off {
		causes = append(causes, "-"+name)
	}
	if a.disturbs {
		return []string{"a disturbance"}
	}
	if len(causes) == 0 {
		return []string{cmp.Or(a.like, a.Text)}
	}
	return causes
}
