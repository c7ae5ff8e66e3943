package operator

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/settle-harness/settle/harness/internal/proc"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
)

var _ = Describe("Local", func() {
	var (
		o LocalOptions
		p *profile.Operator
	)
	BeforeEach(func() {
		watchdog, err := proc.NewWatchdog()
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(watchdog.Close)
		dir := GinkgoT().TempDir()
		o = LocalOptions{
			Profile: &profile.Profile{Dir: dir}, Watchdog: watchdog, Tape: record.NewTape(trace.Header{}), Secrets: record.NewSecrets(),
			Server: "https://proxy.invalid", Token: "token", LogDir: dir,
		}
		p = &o.Profile.Operator
		p.Name = "operator"
	})
	prepare := func(ctx context.Context) *Local {
		l, err := NewLocal(ctx, o)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(l.Close)
		return l
	}
	run := func(ctx context.Context, script string) *Local {
		p.Versions = map[string]profile.Version{profile.Current: {Command: []string{"/bin/sh", "-c", script}, Env: p.Env}}
		l := prepare(ctx)
		Expect(l.Start(ctx, profile.Current)).To(Succeed())
		return l
	}
	log := func() (string, error) {
		text, err := os.ReadFile(filepath.Join(o.LogDir, "operator.log"))
		return string(text), err
	}

	It("reports a crash with the end of the log, without secrets, and hints at a missing kind", func(ctx SpecContext) {
		o.Secrets.Learn("hunter2")
		l := run(ctx, `echo 'no matches for kind "Route" in version "a.io/v1"'; seq 30; printf hunter2 >&2; exit 3`)
		Eventually(l.Crash).ShouldNot(BeNil())
		Expect(l.Crash().Exit).To(Equal("exit status 3"))
		Expect(l.Crash().LogTail).To(And(HaveLen(tailLines), ContainElements("30", o.Secrets.Mask("hunter2"))))
		Expect(log()).NotTo(ContainSubstring("hunter2"))
		Expect(l.Hint()).To(ContainSubstring("kind: Route"))
	})

	It("gives the operator no way to another cluster", func(ctx SpecContext) {
		for _, name := range []string{"KUBECONFIG", "HOME", "KUBERNETES_SERVICE_HOST", "KUBERNETES_MASTER", "HELM_KUBEAPISERVER", "USE_EXISTING_CLUSTER"} {
			GinkgoT().Setenv(name, "elsewhere")
		}
		p.Env = map[string]string{"KUBECONFIG": "elsewhere", "ADDRESS": ":${WEB_PORT}"}
		l := run(ctx, `env | grep -c elsewhere; printenv ADDRESS KUBECONFIG`)
		Eventually(l.Crash).ShouldNot(BeNil())
		Expect(l.Crash().LogTail).To(HaveExactElements("0", MatchRegexp(`^:\d+$`), HavePrefix(o.Watchdog.Dir)))
		Expect(clientcmd.LoadFromFile(l.Crash().LogTail[2])).To(HaveField("Clusters", ConsistOf(HaveField("Server", o.Server))))
	})

	DescribeTable("leaves no child behind",
		func(ctx SpecContext, ending string) {
			// The pipe reaches its end only once the child that holds it is gone.
			path := filepath.Join(o.Profile.Dir, "pipe")
			Expect(syscall.Mkfifo(path, 0o600)).To(Succeed())
			l := run(ctx, "exec 3>pipe; sleep 600 & echo up; "+ending)
			pipe, err := os.Open(path)
			Expect(err).NotTo(HaveOccurred())
			DeferCleanup(pipe.Close)
			Eventually(log).Should(ContainSubstring("up"))
			if ending == "wait" {
				Expect(l.Stop(ctx)).To(Succeed())
				Expect(l.Crash()).To(BeNil())
			}
			ended := make(chan struct{})
			go func() { _, _ = io.ReadAll(pipe); close(ended) }()
			Eventually(ended).Should(BeClosed())
		},
		Entry("when stopped, which is no crash", "wait"),
		Entry("when it crashes", "exit 1"),
	)

	It("names a command that is not there", func(ctx SpecContext) {
		p.Versions = map[string]profile.Version{profile.Current: {Command: []string{"./absent"}}}
		Expect(prepare(ctx).Start(ctx, profile.Current)).To(MatchError(MatchRegexp(`^start operator: .*absent`)))
	})

	It("waits for a fixed port that another settle holds, and refuses one in other use", func(ctx SpecContext) {
		port, err := proc.FreePort(ctx)
		Expect(err).NotTo(HaveOccurred())
		p.Metrics = "http://" + port.Address() + "/metrics"
		over, cancel := context.WithCancel(ctx)
		cancel()
		Expect(NewLocal(over, o)).Error().To(MatchError(ContainSubstring("another settle")))
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", port.Address())
		Expect(err).NotTo(HaveOccurred())
		port.Release()
		Expect(NewLocal(ctx, o)).Error().To(MatchError(syscall.EADDRINUSE))
		Expect(listener.Close()).To(Succeed())
		prepare(ctx)
	})

	It("is metered only if every process is, and sends no token in the clear", func(ctx SpecContext) {
		p.Metrics = "http://127.0.0.1:${A_PORT}"
		p.Processes = []profile.Process{{Name: "helper", Metrics: p.Metrics}, {Name: "mute"}}
		l := prepare(ctx)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") == "" {
				_, _ = io.WriteString(w, `controller_runtime_reconcile_total{controller="a",result="success"} 1`+"\n")
			}
		}))
		DeferCleanup(server.Close)
		l.members[0].Metrics, l.members[1].Metrics = server.URL, server.URL
		controllers, metered, err := l.Scrape(ctx)
		Expect(err).NotTo(HaveOccurred())
		Expect(controllers).To(HaveExactElements(HaveField("Name", "a"), HaveField("Name", "helper:a")))
		Expect(metered).To(BeFalse())
	})

	It("shows the output of a build that fails", func(ctx SpecContext) {
		p.Build = []string{"/bin/sh", "-c", "echo into ${BUILD_DIR}; exit 1"}
		Expect(Build(ctx, o.Profile, o.Watchdog, o.Secrets)).To(MatchError(HaveSuffix("exit status 1\ninto " + o.Watchdog.Dir + "\n")))
	})
})
