package e2e

import (
	"context"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
)

// TestInterrupted signals settle and its children together, as a terminal does.
func TestInterrupted(t *testing.T) {
	interrupt := func(signal syscall.Signal, due func(out string) bool) func(context.Context, *testing.T) {
		return func(ctx context.Context, t *testing.T) {
			g, before := NewWithT(t), remains(t)
			cmd, out := command(ctx, t, "kind", "run", "--reference", "platform", "--backend", "kind", "testdata/serving.feature")
			cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			g.Expect(cmd.Start()).To(Succeed())
			stop := func() error {
				_ = syscall.Kill(-cmd.Process.Pid, signal) // If it has ended already, Wait says how.
				return cmd.Wait()
			}
			defer func() {
				if cmd.ProcessState == nil {
					_ = stop()
				}
			}()
			// A node has a container and a volume.
			g.Eventually(ctx, func() bool { return due(out) && len(remains(t)) >= len(before)+2 }, "5m", "500ms").Should(BeTrue())
			g.Expect(stop()).NotTo(Succeed())
			if signal == syscall.SIGKILL {
				g.Eventually(func() []string { return remains(t) }, "2m", "500ms").Should(ConsistOf(before))
			}
			g.Expect(remains(t)).To(ConsistOf(before))
		}
	}
	booting := func(string) bool { return true }
	operating := func(out string) bool {
		log, err := os.Stat(filepath.Join(out, "logs", "cluster-1", "operator.log"))
		return err == nil && log.Size() > 0
	}
	assess(t,
		check{"Ctrl-C while the node boots", interrupt(syscall.SIGINT, booting)},
		check{"SIGKILL while the node boots", interrupt(syscall.SIGKILL, booting)},
		check{"Ctrl-C in a scenario", interrupt(syscall.SIGINT, operating)},
	)
}
