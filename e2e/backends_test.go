package e2e

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/e2e/internal/endstate"
	"github.com/settle-harness/settle/harness/trace"
)

// TestBackendsAgree holds the simulated cluster to the real one, with each operator on this machine.
func TestBackendsAgree(t *testing.T) {
	assess(t,
		check{"platform", func(ctx context.Context, t *testing.T) {
			onBoth(ctx, t, 0, "run", "--reference", "platform", "testdata/serving.feature", "testdata/registry.feature")
		}},
		check{"broker", func(ctx context.Context, t *testing.T) {
			onBoth(ctx, t, 0, "run", "--reference", "broker", "testdata/broker.feature")
		}},
		check{"broker's fault", func(ctx context.Context, t *testing.T) {
			r := onBoth(ctx, t, 1, "run", "--reference", "broker", "--fault", "rebuilds-terminating", "../fixtures/broker/routes/rebuilds-terminating.feature")
			NewWithT(t).Expect(r.Findings).To(HaveEach(HaveField("Class", trace.RecreateLoop)))
		}},
		check{"platform's faults", func(ctx context.Context, t *testing.T) {
			r := onBoth(ctx, t, 1, "run", "--reference", "platform", "--fault", "shared-crd-loop,stale-defaults", route("shared-crd-loop"), route("stale-defaults"))
			NewWithT(t).Expect(r.Findings).To(ContainElements(HaveField("Class", trace.Fight), HaveField("Class", trace.StaleDefault)))
		}},
	)
}

// onBoth runs settle on envtest and on a new kind cluster. It requires the same findings, and the same end states
// but for what the manual lists. It returns the run on kind.
func onBoth(ctx context.Context, t *testing.T, code int, args ...string) result {
	t.Helper()
	g := NewWithT(t)
	onEnvtest, onKind := settle(ctx, t, "envtest", code, args...), settle(ctx, t, "kind", code, append(args, "--backend", "kind")...)
	g.Expect(onKind.Fingerprints()).To(Equal(onEnvtest.Fingerprints()))
	if differences := unlisted(t, onEnvtest.trace, onKind.trace); len(differences) > 0 {
		t.Errorf("fix these in the simulation, or list them in docs/clusters.md:\n%s", strings.Join(differences, "\n"))
	}
	return onKind
}

// unlisted describes the differences between the end states of two traces that the manual does not admit.
func unlisted(t *testing.T, onEnvtest, onKind string) []string {
	t.Helper()
	g := NewWithT(t)
	page, err := os.ReadFile("../docs/clusters.md")
	g.Expect(err).NotTo(HaveOccurred())
	listed := endstate.ListedIn(string(page), "### Differences from a real cluster")
	simulated, err := endstate.Read(trace.File(onEnvtest))
	g.Expect(err).NotTo(HaveOccurred())
	actual, err := endstate.Read(trace.File(onKind))
	g.Expect(err).NotTo(HaveOccurred())
	steps := slices.Sorted(maps.Keys(simulated))
	g.Expect(slices.Sorted(maps.Keys(actual))).To(And(Equal(steps), Not(BeEmpty())))

	found := map[endstate.Field]string{}
	for _, step := range steps {
		for _, d := range endstate.Differences(simulated[step], actual[step]) {
			if !listed.Has(d) {
				found[d.Field] = fmt.Sprintf("%s %s: %v on envtest, %v on kind, after %s", d.Object, d.Path, d.A, d.B, step)
			}
		}
	}
	return slices.Sorted(maps.Values(found))
}
