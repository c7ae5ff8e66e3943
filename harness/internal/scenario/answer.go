package scenario

import (
	"context"
	"fmt"

	"github.com/settle-harness/settle/harness/internal/client"
	"github.com/settle-harness/settle/harness/profile"
)

// Answer has an exec answered for the rest of the scenario, before any earlier answer.
type Answer profile.Exec

func (a Answer) text() string {
	return fmt.Sprintf("the command %q in the Pod %q is answered", a.Command, a.Pod)
}

func (a Answer) send(_ context.Context, w *writer) ([]client.Written, error) { //nolint:unparam // Other edits write.
	w.slot.Containers.Prefer(profile.Exec(a))
	return nil, nil
}
