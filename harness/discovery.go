package harness

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// FindMetrics returns the URL, as a profile writes it, at which the operator's process shows the metrics of
// its controllers, or "". A scenario must have started it. It fails on a system that does not tell a process's ports.
func (h *Harness) FindMetrics(ctx context.Context) (string, error) {
	if local := h.slot.Operator.Local(); local != nil {
		return local.FindMetrics(ctx)
	}
	return "", nil
}

// MissingKinds returns the kinds of other projects that the log of the operator's process says the cluster
// lacks. A kind is empty if the log names only its API.
func (h *Harness) MissingKinds() []schema.GroupVersionKind {
	if local := h.slot.Operator.Local(); local != nil {
		return local.MissingKinds()
	}
	return nil
}
