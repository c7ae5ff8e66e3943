package matchers_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/settle-harness/settle/internal/testenv"

	"github.com/settle-harness/settle/harness/cluster/envtest"
	"github.com/settle-harness/settle/harness/record"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"

	"github.com/settle-harness/settle/harness/cluster"
	"github.com/settle-harness/settle/harness/internal/proc"
)

// cfg reaches an API server with no controllers, as a plain envtest is.
var cfg *rest.Config

func TestMain(m *testing.M) {
	watchdog, err := proc.NewWatchdog()
	must(err)
	c, err := envtest.Provider{}.Start(context.Background(), cluster.Options{}, cluster.Host{Dir: watchdog.Dir, LogDir: watchdog.Dir, Secrets: record.NewSecrets(), Watchdog: watchdog})
	must(err)
	cfg = rest.CopyConfig(c.Config)
	cfg.QPS, cfg.WarningHandler = -1, rest.NoWarnings{}
	cfg.UserAgent = "suite" // In a user's suite, the test and the operator share one name.
	code := m.Run()
	must(c.Stop())
	watchdog.Close()
	if code == 0 {
		must(goleak.Find(testenv.GinkgoGoroutines()...))
	}
	os.Exit(code)
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func TestMatchers(t *testing.T) {
	testenv.Run(t, "matchers")
}

// keep repeats a write until the spec ends.
func keep(write func(ctx context.Context, turn int) error) {
	ctx, cancel := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	wg.Go(func() {
		defer GinkgoRecover()
		for turn := 0; ctx.Err() == nil; turn++ {
			if err := write(ctx, turn); !errors.Is(err, context.Canceled) {
				Expect(err).NotTo(HaveOccurred())
			}
		}
	})
	DeferCleanup(func() {
		cancel()
		wg.Wait()
	})
}

var _ = It("does not import k8s.io/kubernetes", func(ctx SpecContext) {
	imports, err := exec.CommandContext(ctx, "go", "list", "-deps", ".").Output()
	Expect(err).NotTo(HaveOccurred())
	Expect(string(imports)).To(ContainSubstring("\nk8s.io/client-go/rest\n"))
	Expect(string(imports)).NotTo(ContainSubstring("\nk8s.io/kubernetes/"))
})
