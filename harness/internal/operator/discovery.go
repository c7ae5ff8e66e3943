package operator

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/settle-harness/settle/harness/internal/metrics"
	"github.com/settle-harness/settle/harness/internal/proc"
)

// FindMetrics returns the URL, as a profile writes it, at which the running main process shows the metrics of a
// controller, or "". It asks only ports on which that process listens, and fails where the system does not tell them.
func (l *Local) FindMetrics(ctx context.Context) (string, error) {
	const patience = 5 * time.Second
	if l.members[0].running == nil {
		return "", nil
	}
	ports, err := proc.ListeningPorts(l.members[0].running.pid)
	for _, port := range ports {
		for _, scheme := range []string{"http", "https"} {
			bounded, cancel := context.WithTimeout(ctx, patience)
			page, err := l.client.get(bounded, fmt.Sprintf("%s://127.0.0.1:%d/metrics", scheme, port))
			cancel()
			if controllers, _ := metrics.Parse(page, ""); err == nil && len(controllers) > 0 {
				return fmt.Sprintf("%s://127.0.0.1:%s/metrics", scheme, l.sandbox.spell(port)), nil
			}
		}
	}
	return "", err
}

// spell returns the variable that stands for a port, or else its number.
func (s *sandbox) spell(port int) string {
	for name, value := range s.variables {
		if strings.HasSuffix(name, "_PORT") && value == strconv.Itoa(port) {
			return "${" + name + "}"
		}
	}
	return strconv.Itoa(port)
}

// MissingKinds returns the kinds of other projects that the log says the cluster lacks. A kind is empty if
// the log names only its API.
func (l *Local) MissingKinds() (kinds []schema.GroupVersionKind) {
	for _, kind := range missingKinds(l.complaints()) {
		if !builtIn(kind.Group) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}
