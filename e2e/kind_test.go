package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/e2e-framework/pkg/env"
	"sigs.k8s.io/e2e-framework/pkg/envconf"
	"sigs.k8s.io/e2e-framework/pkg/features"

	"github.com/settle-harness/settle/harness/cluster/kind"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/reports"
)

var (
	environment = env.New()
	binary      string
)

func TestMain(m *testing.M) {
	if os.Getenv("SETTLE_E2E") == "" {
		fmt.Println("SKIPPED: the tests on kind run under make e2e")
		return
	}
	environment.Setup(func(ctx context.Context, _ *envconf.Config) (context.Context, error) {
		var err error
		if binary, err = filepath.Abs("../bin/settle"); err != nil {
			return ctx, err
		}
		build := exec.CommandContext(ctx, "go", "build", "-o", binary, "../cmd/settle")
		build.Stderr = os.Stderr
		return ctx, build.Run()
	})
	environment.AfterEachTest(func(ctx context.Context, _ *envconf.Config, t *testing.T) (context.Context, error) {
		left, err := exec.CommandContext(ctx, "docker", "ps", "--all", "--quiet", "--filter", "name=^settle-").Output()
		NewWithT(t).Expect(left, err).To(BeEmpty(), "containers left behind")
		return ctx, nil
	})
	os.Exit(environment.Run(m))
}

// settle runs the command, requires its exit code, and returns its report and output folder.
func settle(ctx context.Context, t *testing.T, code int, args ...string) (*reports.Report, string) {
	t.Helper()
	g, out := NewWithT(t), t.TempDir()
	cmd := exec.CommandContext(ctx, binary, append(args, "--out", out)...)
	output, _ := cmd.CombinedOutput()
	g.Expect(cmd.ProcessState.ExitCode()).To(Equal(code), "settle %v printed:\n%s", args, output)
	report, err := reports.Read(out)
	g.Expect(err).NotTo(HaveOccurred())
	return report, out
}

func TestSuiteOnKind(t *testing.T) {
	environment.Test(t, features.New("the embedded suite").
		Assess("passes, with real pods", func(ctx context.Context, t *testing.T, _ *envconf.Config) context.Context {
			report, out := settle(ctx, t, 0, "run", "--backend", "kind")
			running := false
			for e, err := range trace.File(filepath.Join(out, report.Traces[0])) {
				if err != nil {
					t.Fatal(err)
				}
				if e.Change != nil && e.Change.Object.Is("", "Pod") && e.Change.Object.Namespace == "opendatahub" {
					for _, f := range e.Change.Fields {
						running = running || f.Path == "status.phase" && f.To == `"Running"`
					}
				}
			}
			NewWithT(t).Expect(running).To(BeTrue(), "a pod of a component ran")
			return ctx
		}).Feature())
}

func TestFaultsOnKind(t *testing.T) {
	feature := features.New("the upstream faults")
	for _, fault := range []struct {
		name, file string
		class      trace.Class
	}{
		{"shared-crd-loop", "shared-crds", trace.Fight},
		{"conversion-webhook", "orders", trace.RejectedWrite},
		{"stale-defaults", "registry-defaults", trace.StaleDefault},
		{"lossy-cleanup", "registry-user-values", trace.UserValueLost},
	} {
		feature.Assess(fault.name+" gives the findings that it gives on envtest", func(ctx context.Context, t *testing.T, _ *envconf.Config) context.Context {
			args := []string{"run", "../features/" + fault.file + ".feature", "--fault", fault.name, "--fail-fast", "--parallel", "1"}
			onEnvtest, _ := settle(ctx, t, 1, args...)
			onKind, _ := settle(ctx, t, 1, append(args, "--backend", "kind")...)
			g := NewWithT(t)
			g.Expect(onKind.Findings).To(HaveEach(HaveField("Class", fault.class)))
			g.Expect(onKind.Fingerprints()).To(Equal(onEnvtest.Fingerprints()))
			return ctx
		})
	}
	environment.Test(t, feature.Feature())
}

func TestWatchOnKind(t *testing.T) {
	var cluster *kind.Cluster
	environment.Test(t, features.New("an idle cluster").
		Setup(func(ctx context.Context, t *testing.T, _ *envconf.Config) context.Context {
			var log bytes.Buffer
			var err error
			if cluster, err = kind.Start(ctx, kind.Options{Log: &log}); err != nil {
				t.Fatal(errors.Join(err, errors.New(log.String())))
			}
			return ctx
		}).
		Assess("is at rest with all kinds watched", func(ctx context.Context, t *testing.T, _ *envconf.Config) context.Context {
			settle(ctx, t, 0, "watch", "all", "--for", "15s", "--kubeconfig", cluster.Kubeconfig())
			return ctx
		}).
		Teardown(func(ctx context.Context, t *testing.T, _ *envconf.Config) context.Context {
			NewWithT(t).Expect(cluster.Delete()).To(Succeed())
			return ctx
		}).Feature())
}
