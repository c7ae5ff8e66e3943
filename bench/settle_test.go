package bench

import (
	"bufio"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/tools/clientcmd"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/settle-harness/settle/reports"
)

func TestMain(m *testing.M) {
	ctrl.SetLogger(logr.Discard())
	if len(os.Args) == 3 && os.Args[1] == fanOutCommand {
		fanOut(os.Args[2])
	}
	os.Exit(m.Run())
}

// variable returns an environment variable that a benchmark cannot do without.
func variable(b *testing.B, name string) string {
	b.Helper()
	if os.Getenv(name) == "" {
		b.Skip(name + " is not set")
	}
	return os.Getenv(name)
}

func write(b *testing.B, dir, name, text string) string {
	b.Helper()
	path := filepath.Join(dir, name)
	NewWithT(b).Expect(os.WriteFile(path, []byte(text), 0o644)).To(Succeed())
	return path
}

func feature(b *testing.B, tags, steps string) string {
	b.Helper()
	return write(b, b.TempDir(), "bench.feature", "Feature: Bench\n"+tags+"\nScenario: Bench\n"+steps+"\n")
}

// outcome is one run of the command.
type outcome struct {
	code   int
	took   time.Duration
	out    string
	report *reports.Report
	// peak is the most memory that settle's own process held, in MB.
	peak float64
}

// settle runs a command that ends in a report.
func settle(b *testing.B, args ...string) outcome {
	b.Helper()
	out := b.TempDir()
	o := timed(b, append(args, "--out", out)...)
	report, err := reports.Read(out)
	NewWithT(b).Expect(err).NotTo(HaveOccurred())
	o.out, o.report = out, report
	return o
}

func timed(b *testing.B, args ...string) (o outcome) {
	b.Helper()
	cmd := exec.CommandContext(b.Context(), variable(b, "SETTLE"), args...)
	began := time.Now()
	NewWithT(b).Expect(cmd.Start()).To(Succeed())
	done := make(chan struct{})
	go func() {
		_ = cmd.Wait() // Its exit code is the result.
		close(done)
	}()
	for running := true; running; {
		o.peak = max(o.peak, peakMemory(cmd.Process.Pid))
		select {
		case <-done:
			running = false
		case <-time.After(50 * time.Millisecond):
		}
	}
	o.took, o.code = time.Since(began), cmd.ProcessState.ExitCode()
	return o
}

// peakMemory is read while the process lives, because its final resource usage includes its children's.
func peakMemory(pid int) float64 {
	status, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/status")
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	kilobytes, _ := strconv.ParseFloat(append(strings.Fields(rest), "0")[0], 64)
	return kilobytes / 1000
}

// stage is a cluster with a running operator, on which a peer is timed. The peer is not charged for
// starting either.
type stage struct {
	kubeconfig string
	client     client.Client
	close      func()
}

func newStage(b *testing.B, steps string, args ...string) stage {
	b.Helper()
	g := NewWithT(b)
	args = append([]string{"run", feature(b, "@no-probe", steps), "--keep", "--out", b.TempDir()}, args...)
	cmd := exec.CommandContext(b.Context(), variable(b, "SETTLE"), args...)
	output, err := cmd.StdoutPipe()
	g.Expect(errors.Join(err, cmd.Start())).To(Succeed())
	s := stage{close: func() { _, _ = cmd.Process.Signal(os.Interrupt), cmd.Wait() }}
	for lines := bufio.NewScanner(output); s.kubeconfig == "" && lines.Scan(); {
		_, s.kubeconfig, _ = strings.Cut(lines.Text(), "KUBECONFIG=")
	}
	config, err := clientcmd.BuildConfigFromFlags("", s.kubeconfig)
	g.Expect(s.kubeconfig, err).NotTo(BeEmpty())
	config.QPS = -1
	s.client, err = client.New(config, client.Options{})
	g.Expect(err).NotTo(HaveOccurred())
	return s
}

const atRest = "Then the cluster settles"
