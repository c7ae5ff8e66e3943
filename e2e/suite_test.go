package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/e2e-framework/pkg/env"
	"sigs.k8s.io/e2e-framework/pkg/envconf"
	"sigs.k8s.io/e2e-framework/pkg/features"

	"github.com/settle-harness/settle/harness/cluster/kind"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/reports"
)

const (
	// binary is built by make, and outputs keeps the output folder of each run.
	binary  = "../bin/e2e/settle"
	outputs = "../bin/e2e/out"
	// runLimit bounds one run of settle.
	runLimit = 10 * time.Minute
)

var (
	environment env.Environment
	engine      kind.Engine
	short       = os.Getenv("SETTLE_E2E") == "short"
)

func TestMain(m *testing.M) {
	if os.Getenv("SETTLE_E2E") == "" {
		fmt.Println("SKIPPED: the tests on kind run under make e2e")
		return
	}
	// After Ctrl-C the tests fail at once, and still remove their clusters.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code := run(ctx, m)
	stop()
	os.Exit(code)
}

func run(ctx context.Context, m *testing.M) int {
	var err error
	if engine, err = kind.ChooseEngine(ctx); err == nil {
		environment, err = env.NewWithContext(ctx, envconf.New())
	}
	if err != nil {
		fmt.Println(err)
		return 1
	}
	return environment.Finish(removeOperatorImage).Run(m)
}

// check is one assessment.
type check struct {
	name string
	run  func(context.Context, *testing.T)
}

// assess makes the checks in order, and requires that they leave no container and no volume.
func assess(t *testing.T, checks ...check) {
	t.Helper()
	if short && t.Name() != "TestDeployed" {
		t.Skip("the short suite takes one cluster")
	}
	feature, before := features.New(string(engine)), remains(t)
	for _, c := range checks {
		feature.Assess(c.name, func(ctx context.Context, t *testing.T, _ *envconf.Config) context.Context {
			c.run(ctx, t)
			return ctx
		})
	}
	t.Cleanup(func() { NewWithT(t).Expect(remains(t)).To(ConsistOf(before), "containers and volumes") })
	environment.Test(t, feature.Feature())
}

// remains lists kind's containers, and all volumes.
func remains(t *testing.T) []string {
	t.Helper()
	ctx := context.WithoutCancel(t.Context())
	containers := askEngine(ctx, t, "ps", "--all", "--filter", "label=io.x-k8s.kind.cluster", "--format", "{{.Names}}")
	return strings.Fields(containers + askEngine(ctx, t, "volume", "ls", "--quiet"))
}

func askEngine(ctx context.Context, t *testing.T, args ...string) string {
	t.Helper()
	var complaint strings.Builder
	cmd := exec.CommandContext(ctx, string(engine), args...)
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	NewWithT(t).Expect(err).NotTo(HaveOccurred(), "%s %v: %s", engine, args, &complaint)
	return string(out)
}

// command returns a run of settle on one cluster, and its output folder. It is interrupted when ctx ends.
func command(ctx context.Context, t *testing.T, label string, args ...string) (*exec.Cmd, string) {
	t.Helper()
	out := filepath.Join(outputs, strings.ReplaceAll(t.Name(), "/", "-"), label)
	NewWithT(t).Expect(os.RemoveAll(out)).To(Succeed())
	if args[0] == "run" {
		args = append(args, "--parallel", "1")
	}
	cmd := exec.CommandContext(ctx, binary, append(args, "--out", out)...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 3 * time.Minute
	return cmd, out
}

// result is a run that has ended.
type result struct {
	*reports.Report

	// trace is the path of its first.
	trace string
}

// settle runs the command, and requires its exit code.
func settle(ctx context.Context, t *testing.T, label string, code int, args ...string) result {
	t.Helper()
	ctx, cancel := context.WithTimeout(ctx, runLimit)
	defer cancel()
	g := NewWithT(t)
	cmd, out := command(ctx, t, label, args...)
	output, err := cmd.CombinedOutput()
	g.Expect(cmd.ProcessState).NotTo(BeNil(), "settle did not start: %v", err)
	if short && strings.Contains(string(output), "start kind cluster") {
		t.Skipf("SKIPPED: this machine cannot start a node:\n%s", output)
	}
	g.Expect(cmd.ProcessState.ExitCode()).To(Equal(code), "settle %v printed:\n%s", args, output)
	report, err := reports.Read(out)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(report.Traces).NotTo(BeEmpty())
	return result{Report: report, trace: filepath.Join(out, report.Traces[0])}
}

// count returns the number of events in the trace that pass a test.
func (r result) count(t *testing.T, test func(*trace.Event) bool) (n int) {
	t.Helper()
	for e, err := range trace.File(r.trace) {
		if err != nil {
			t.Fatal(err)
		}
		if test(e) {
			n++
		}
	}
	return n
}

// route returns the file with the shortest route to a fault of the platform operator.
func route(fault string) string { return "../fixtures/routes/" + fault + ".feature" }
