package e2e

import (
	"context"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/fixtures"
	"github.com/settle-harness/settle/harness/cluster/kind"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/trace"
)

// TestExisting has one cluster, which settle takes for somebody else's. Each run must leave it fit for the next.
func TestExisting(t *testing.T) {
	var cluster *kind.Cluster
	whole := t
	run := func(ctx context.Context, t *testing.T, code int, args ...string) result {
		t.Helper()
		if cluster == nil {
			t.Skip("there is no cluster")
		}
		return settle(ctx, t, "existing", code, append(args, "--backend", "existing", "--context", "kind-"+cluster.Name())...)
	}
	assess(t,
		check{"is at rest when idle", func(ctx context.Context, t *testing.T) {
			cluster = startCluster(ctx, t, whole)
			settle(ctx, t, "watch", 0, "watch", "all", "--for", "10s", "--kubeconfig", cluster.Kubeconfig())
		}},
		check{"shows a deployed operator's fight over CRDs that have no owner", func(ctx context.Context, t *testing.T) {
			r := run(ctx, t, 1, "run", "--config", deployment{fault: "shared-crd-loop"}.write(ctx, t), route("shared-crd-loop"))
			g := NewWithT(t)
			g.Expect(r.Findings).To(HaveEach(And(HaveField("Class", trace.Fight), HaveField("Object.Kind", "CustomResourceDefinition"))))
			g.Expect(askEngine(ctx, t, "exec", cluster.Name()+"-control-plane", "kubectl", "get", "crds", "--output=name")).To(BeEmpty())
		}},
		check{"shows a deployed operator's writes that change nothing", func(ctx context.Context, t *testing.T) {
			onEnvtest := settle(ctx, t, "envtest", 1, "run", "--reference", "platform", "--fault", "noop-updates", route("noop-updates"))
			r := run(ctx, t, 1, "run", "--config", deployment{fault: "noop-updates"}.write(ctx, t), route("noop-updates"))
			NewWithT(t).Expect(r.Fingerprints()).To(Equal(onEnvtest.Fingerprints()))
		}},
		check{"shows a local operator's fault, behind its webhook", func(ctx context.Context, t *testing.T) {
			r := run(ctx, t, 1, "run", "--reference", "platform", "--fault", "lossy-cleanup", route("lossy-cleanup"))
			NewWithT(t).Expect(r.Findings).To(HaveEach(HaveField("Class", trace.UserValueLost)))
		}},
		check{"disturbs a deployed operator", func(ctx context.Context, t *testing.T) {
			r := run(ctx, t, 0, "run", "--config", deployment{}.write(ctx, t), "testdata/disturbed.feature")
			fired := func(e *trace.Event) bool { return e.Injection != nil && e.Injection.Phase == trace.Fired }
			NewWithT(t).Expect(r.count(t, fired)).To(Equal(2))
		}},
		// This one leaves CRDs behind.
		check{"probes the new leader of an operator that does not use the proxy", func(ctx context.Context, t *testing.T) {
			r := run(ctx, t, 0, "run", "--config", deployment{direct: true}.write(ctx, t), "testdata/serving.feature")
			probing := false
			reconciledInProbe := func(e *trace.Event) bool {
				if e.Step != nil {
					probing = e.Step.Kind == trace.Probe
				}
				return probing && e.Sample != nil && len(e.Sample.Controllers) > 0 && e.Sample.Controllers[0].Reconciles > 0
			}
			g := NewWithT(t)
			g.Expect(r.count(t, reconciledInProbe)).To(BeNumerically(">", 0))
			g.Expect(r.Unchecked).To(ContainElement(ContainSubstring("operator.deploy.direct")))
		}},
	)
}

// startCluster starts one that has the platform operator's images, and is the kubeconfig's until the whole test ends.
func startCluster(ctx context.Context, t, whole *testing.T) *kind.Cluster {
	t.Helper()
	g := NewWithT(t)
	var log strings.Builder
	cluster, err := kind.Start(ctx, kind.Options{Log: &log})
	g.Expect(err).NotTo(HaveOccurred(), log.String())
	whole.Cleanup(func() { NewWithT(whole).Expect(cluster.Delete()).To(Succeed()) })
	whole.Setenv("KUBECONFIG", cluster.Kubeconfig())

	config, err := fixtures.Extract(t.TempDir())
	g.Expect(err).NotTo(HaveOccurred())
	reference, err := profile.Load(config, nil)
	g.Expect(err).NotTo(HaveOccurred())
	importOperatorImage(ctx, t)
	g.Expect(cluster.LoadImages(ctx, operatorImage)).To(Succeed())
	g.Expect(cluster.StandInImages(ctx, reference.Setup.StandInImages...)).To(Succeed())
	return cluster
}
