package harness

import (
	"fmt"

	"github.com/settle-harness/settle/harness/internal/operator"
	"github.com/settle-harness/settle/harness/profile"
)

// OneAtATime reports whether two instances of a profile's operator would collide on this machine.
func OneAtATime(p *profile.Profile) bool {
	return p.Operator.FixedPorts && !operator.Isolated(p.Operator)
}

// Isolated reports whether each instance of a profile's operator gets a private network on this machine.
func Isolated(p *profile.Profile) bool { return operator.Isolated(p.Operator) }

// checkIsolation says what the operator lacks where it asks for namespaces and gets none.
func (r *Run) checkIsolation() error {
	missing := operator.Missing(r.Profile.Operator)
	switch {
	case missing == nil:
	case r.Profile.Operator.Pod.Isolation == profile.IsolationRequired:
		return fmt.Errorf("operator.pod.isolation is required, but %w", missing)
	default:
		r.OnNote("the operator uses this machine's network, and has no service account files or KUBERNETES_SERVICE_HOST, because " + missing.Error())
	}
	return nil
}
