package main

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/settle-harness/settle/internal/testenv"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/settle-harness/settle/reports"
)

// asCommand makes the test binary act as settle, which spares a second link of Kubernetes.
const asCommand = "SETTLE_TEST_AS_COMMAND"

// patience bounds every wait. It is no assertion about speed.
const patience = 15 * time.Minute

// testOperators holds the programs that the test binary acts as, by their first argument.
var testOperators = map[string]func(args []string){}

// testOperator registers a program, which a profile runs as ${SETTLE} NAME.
func testOperator(name string, program func(args []string)) bool { //nolint:unparam // The result lets a file call it in a declaration.
	testOperators[name] = program
	return true
}

func TestMain(m *testing.M) {
	switch {
	case len(os.Args) > 1 && testOperators[os.Args[1]] != nil:
		testOperators[os.Args[1]](os.Args[2:])
		return
	case os.Getenv(asCommand) != "":
		main()
	}
	os.Exit(m.Run())
}

func TestSettle(t *testing.T) {
	SetDefaultEventuallyTimeout(patience)
	SetDefaultEventuallyPollingInterval(20 * time.Millisecond)
	testenv.Run(t, "settle")
}

// workspace is a user's folder, with a temporary folder of its own.
type workspace struct {
	dir, tmp string
	env      []string
}

func newWorkspace() *workspace {
	return &workspace{dir: GinkgoT().TempDir(), tmp: GinkgoT().TempDir()}
}

func (w *workspace) path(name string) string { return filepath.Join(w.dir, name) }

func (w *workspace) write(name, text string) {
	GinkgoHelper()
	Expect(os.MkdirAll(filepath.Dir(w.path(name)), 0o755)).To(Succeed())
	Expect(os.WriteFile(w.path(name), []byte(text), 0o644)).To(Succeed())
}

func (w *workspace) read(name string) string {
	GinkgoHelper()
	text, err := os.ReadFile(w.path(name))
	Expect(err).NotTo(HaveOccurred())
	return string(text)
}

func (w *workspace) command(args ...string) *exec.Cmd {
	GinkgoHelper()
	self, err := os.Executable()
	Expect(err).NotTo(HaveOccurred())
	cmd := exec.Command(self, args...) //nolint:noctx // The session is killed when the spec ends.
	cmd.Dir = w.dir
	cmd.Env = slices.Concat(os.Environ(), []string{
		asCommand + "=1", "TMPDIR=" + w.tmp, "ARTIFACTS=", "ARTIFACT_DIR=", "GITHUB_STEP_SUMMARY=", "KUBEBUILDER_ASSETS=",
	}, w.env)
	return cmd
}

func launch(cmd *exec.Cmd) *gexec.Session {
	GinkgoHelper()
	session, err := gexec.Start(cmd, GinkgoWriter, GinkgoWriter)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() { session.Interrupt().Wait() })
	return session
}

func (w *workspace) start(args ...string) *gexec.Session {
	GinkgoHelper()
	return launch(w.command(args...))
}

// settle runs a command to its end, requires its exit code, and returns all that it printed.
func (w *workspace) settle(code int, args ...string) string {
	GinkgoHelper()
	session := w.start(args...).Wait()
	Expect(session.ExitCode()).To(Equal(code), "the exit code of settle %v", args)
	return string(session.Out.Contents()) + string(session.Err.Contents())
}

func (w *workspace) report(out string) *reports.Report {
	GinkgoHelper()
	report, err := reports.Read(w.path(out))
	Expect(err).NotTo(HaveOccurred())
	return report
}

// classes returns the distinct classes of the findings that fail a run, read as a user's script would.
func (w *workspace) classes(out string) (classes []string) {
	GinkgoHelper()
	var report struct {
		Findings []struct {
			Class string
			Known *struct{}
		}
	}
	Expect(json.Unmarshal([]byte(w.read(out+"/report.json")), &report)).To(Succeed())
	for _, f := range report.Findings {
		if f.Known == nil && !slices.Contains(classes, f.Class) {
			classes = append(classes, f.Class)
		}
	}
	return classes
}

// processes maps the id of each process that was started for the workspace to its command line.
func (w *workspace) processes() map[string]string {
	entries, err := fs.Glob(os.DirFS("/proc"), "[0-9]*")
	if len(entries) == 0 || err != nil {
		Skip("there is no /proc to find processes in")
	}
	found := map[string]string{}
	for _, pid := range entries {
		if environment, _ := os.ReadFile("/proc/" + pid + "/environ"); bytes.Contains(environment, []byte("TMPDIR="+w.tmp)) {
			line, _ := os.ReadFile("/proc/" + pid + "/cmdline")
			found[pid] = string(line)
		}
	}
	return found
}

func (w *workspace) expectNothingLeft() {
	GinkgoHelper()
	Eventually(w.processes, time.Minute).Should(BeEmpty())
	Expect(os.ReadDir(w.tmp)).To(BeEmpty())
}

// scenario returns a feature with one scenario.
func scenario(steps string) string { return "Feature: Test\n  Scenario: Test\n" + steps + "\n" }

const (
	both      = "When I install kserve and modelmesh"
	meshFirst = "When I install modelmesh\nAnd I install kserve"
)
