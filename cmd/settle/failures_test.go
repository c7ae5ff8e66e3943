package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	"github.com/settle-harness/settle/harness/trace"
)

// stalled is one scenario that passes and one whose step never ends, under the fault missing-dependency.
const stalled = `@no-probe
Feature: Stalled
  Scenario: First
    When I install kserve
  Scenario: Second
    When I install modelregistry
`

// midStep starts a run and returns once it is waiting in the second scenario.
func (w *workspace) midStep(args ...string) *gexec.Session {
	GinkgoHelper()
	w.write("stalled.feature", stalled)
	session := w.start(append([]string{"run", "stalled.feature", "--fault", "missing-dependency", "--parallel", "1", "--settle-within", "10m"}, args...)...)
	Eventually(func() bool {
		Expect(session).NotTo(gexec.Exit())
		for e, err := range trace.File(w.path("settle-out/traces/cluster-1.jsonl.gz")) {
			if err == nil && e.Step != nil && e.Step.Text == "I install modelregistry" {
				return true
			}
		}
		return false
	}).Should(BeTrue())
	return session
}

func (w *workspace) kill(program string) {
	GinkgoHelper()
	for id, line := range w.processes() {
		if pid, _ := strconv.Atoi(id); strings.Contains(line, program+"\x00") {
			Expect(syscall.Kill(pid, syscall.SIGKILL)).To(Succeed())
			return
		}
	}
	Fail(program + " is not running")
}

var _ = Describe("when things go wrong mid-step", func() {
	var w *workspace
	BeforeEach(func() { w = newWorkspace() })

	DescribeTable("a killed process gives its exit code and cause, and the results so far are kept",
		func(program string, code int, cause string) {
			session := w.midStep()
			w.kill(program)
			Eventually(session).Should(gexec.Exit(code))
			Expect(session).To(gbytes.Say(cause))
			Expect(w.report("settle-out").Scenarios[0].Status).To(BeEquivalentTo("pass"))
			w.expectNothingLeft()
		},
		Entry("the operator", "reference-operator", 1, "ended unasked: signal: killed"),
		Entry("the API server", "/kube-apiserver", 3, "kube-apiserver has ended"),
		Entry("etcd", "/etcd", 3, "etcd has ended"),
	)

	DescribeTable("a signal ends the run as inconclusive, with a report",
		func(signal syscall.Signal) {
			Eventually(w.midStep().Signal(signal)).Should(gexec.Exit(4))
			report := w.report("settle-out")
			Expect(report.Doubts).To(ContainElement("the run was interrupted"))
			Expect(report.Scenarios[0].Status).To(BeEquivalentTo("pass"))
			w.expectNothingLeft()
		},
		Entry("SIGINT", syscall.SIGINT),
		Entry("SIGTERM", syscall.SIGTERM),
	)

	It("leaves no process or scratch file after SIGKILL, and a trace that can be read but does not pass", func() {
		w.midStep().Kill().Wait()
		w.expectNothingLeft()
		Expect(w.settle(4, "check", "settle-out", "--out", "checked")).To(ContainSubstring("ends early"))
		Expect(w.report("checked").Scenarios[0].Status).To(BeEquivalentTo("pass"))
	})

	It("lets another run go on beside it, but not into the same folder", func() {
		w.midStep()
		w.write("a.feature", scenario(both))
		Expect(w.settle(2, "run", "a.feature")).To(ContainSubstring("another settle is writing to settle-out"))
		w.settle(0, "run", "a.feature", "--out", "beside")
	})
})

var _ = Describe("on an unfriendly machine", func() {
	var w *workspace
	BeforeEach(func() {
		w = newWorkspace()
		w.write("a.feature", scenario(both))
	})

	It("names a port that is taken", func(ctx SpecContext) {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(listener.Close)
		port := listener.Addr().(*net.TCPAddr).Port
		Expect(w.settle(3, "run", "a.feature", "--set", fmt.Sprint("METRICS_PORT=", port))).To(ContainSubstring(fmt.Sprint("needs port ", port)))
		w.expectNothingLeft()
	})

	It("names binaries that KUBEBUILDER_ASSETS lacks, and runs those that it has", func() {
		w.env = []string{"KUBEBUILDER_ASSETS=" + w.path("assets")}
		Expect(w.settle(3, "run", "a.feature")).To(ContainSubstring("KUBEBUILDER_ASSETS"))

		w.write("assets/etcd", "#!/bin/sh\necho I am the chosen etcd\nexit 1\n")
		w.write("assets/kube-apiserver", "#!/bin/sh\n[ \"$1\" = --help ] || exec sleep 600\n")
		for _, name := range []string{"etcd", "kube-apiserver"} {
			Expect(os.Chmod(w.path("assets/"+name), 0o755)).To(Succeed())
		}
		Expect(w.settle(3, "run", "a.feature")).To(ContainSubstring("start etcd"))
		Expect(w.read("settle-out/logs/cluster-1/etcd.log")).To(ContainSubstring("I am the chosen etcd"))
		w.expectNothingLeft()
	})

	It("does not pass when the output disk fills up", func(ctx SpecContext) {
		const mounted = `mount -t tmpfs -o size=48k none "$0" && exec "$@"`
		Expect(os.Mkdir(w.path("small"), 0o755)).To(Succeed())
		unshare := []string{"--map-root-user", "--mount", "sh", "-c", mounted, w.path("small")}
		if err := exec.CommandContext(ctx, "unshare", append(unshare, "true")...).Run(); err != nil {
			Skip("no small disk can be mounted here: " + err.Error())
		}
		cmd := w.command("run", "--out", "small", "--parallel", "1")
		wrapped := exec.CommandContext(ctx, "unshare", append(unshare, cmd.Args...)...)
		wrapped.Dir, wrapped.Env = cmd.Dir, cmd.Env
		session := launch(wrapped)
		Eventually(session).Should(gexec.Exit(3))
		Expect(session).To(gbytes.Say("no space left on device"))
		w.expectNothingLeft()
	})

	It("runs as an ordinary user whose home is read-only", func() {
		Expect(os.Mkdir(w.path("home"), 0o555)).To(Succeed())
		w.env = []string{"HOME=" + w.path("home"), "XDG_CACHE_HOME="}
		cmd := w.command("run", "a.feature")
		if os.Getuid() == 0 {
			const nobody = 65534
			program, err := os.ReadFile(cmd.Path)
			Expect(err).NotTo(HaveOccurred())
			cmd.Path = w.path("settle")
			Expect(os.WriteFile(cmd.Path, program, 0o755)).To(Succeed())
			Expect(os.Chown(w.dir, nobody, nobody)).To(Succeed())
			Expect(os.Chown(w.tmp, nobody, nobody)).To(Succeed())
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		}
		Eventually(launch(cmd)).Should(gexec.Exit(0))
		Expect(os.ReadDir(w.path("home"))).To(BeEmpty())
	})

	It("names the remedy when kind has no engine", func() {
		w.env = []string{"PATH=" + w.path("empty"), "KIND_EXPERIMENTAL_PROVIDER="}
		Expect(w.settle(3, "run", "a.feature", "--backend", "kind")).To(ContainSubstring("Docker or Podman"))
	})
})
