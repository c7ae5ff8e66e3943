package harness

import (
	"context"
	"time"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/scenarios"
)

// Disturb does something to the operator or its objects that leaves the intent as it is. A disturbance of a
// request or a watch is armed for the next action that waits. [Harness.CompareRoutes] returns what it did to
// the end state.
func (h *Harness) Disturb(ctx context.Context, d trace.Disturbance) error {
	return h.Do(ctx, scenarios.Step{Action: scenarios.Disturb, Disturbance: d})
}

// ExpectRepaired requires that the scenario has had drift, and that the operator has undone it.
func (h *Harness) ExpectRepaired(ctx context.Context) error { return h.open.ExpectRepaired(ctx) }

// Wait watches the cluster for a time, and then waits for rest.
func (h *Harness) Wait(ctx context.Context, length time.Duration) error {
	return h.open.Wait(ctx, length)
}
