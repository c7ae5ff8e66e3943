package main

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness"
)

// tree returns the text of every file in a folder of the workspace, by name.
func (w *workspace) tree(dir string) map[string]string {
	GinkgoHelper()
	files := map[string]string{}
	Expect(fs.WalkDir(os.DirFS(w.path(dir)), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files[name] = w.read(filepath.Join(dir, name))
		}
		return err
	})).To(Succeed())
	return files
}

// useStoredRun puts the output folder of a released settle, with one finding, at dir.
func (w *workspace) useStoredRun(dir string) {
	GinkgoHelper()
	Expect(os.CopyFS(w.path(dir), os.DirFS("testdata/stored-run"))).To(Succeed())
}

var _ = Describe("the output folder", func() {
	var w *workspace
	BeforeEach(func() {
		w = newWorkspace()
		w.useStoredRun("stored")
		w.write("a.feature", unprobed("When I install kserve\nAnd I uninstall kserve"))
	})
	theirs := map[string]string{
		"junit.xml": "<testsuites/>", "report.json": "{}", "summary.md": "# Unit tests", "cucumber.json": "[]", "logs/cluster-prod/apiserver.log": "theirs",
	}

	DescribeTable("is refused, unchanged, where a name collides", func(name string, args ...string) {
		w.write("out/"+name, "theirs")
		w.useBrokenCluster()
		Expect(w.settle(2, append(args, "--out", "out")...)).To(ContainSubstring("out/" + name + " is in the way"))
		Expect(w.tree("out")).To(Equal(map[string]string{name: "theirs"}))
	},
		Entry("by run", "junit.xml", "run", "a.feature"),
		Entry("by explore", "logs/cluster-1/operator.log", "explore", "--transitions-only", "--shard", "1/56"),
		Entry("by watch", "traces/watch.jsonl.gz", "watch", "--kubeconfig", "kubeconfig", "--for", "1s"),
		Entry("by check", "checked/1-cluster-1.jsonl.gz.copy", "check", "stored"),
		Entry("by check, with --cucumber", "cucumber.json", "check", "stored", "--cucumber"),
		Entry("by report", "traces/cluster-1.jsonl.gz", "report", "stored"),
	)

	DescribeTable("is a subfolder of a CI system's", func(variable string) {
		for name, text := range theirs {
			w.write("ci/"+name, text)
		}
		w.env = []string{variable + "=ci"}
		w.settle(1, "report", "stored")
		Expect(w.read("ci/settle/junit.xml")).To(ContainSubstring("leak"))
		Expect(os.RemoveAll(w.path("ci/settle"))).To(Succeed())
		Expect(w.tree("ci")).To(Equal(theirs))
	}, Entry(nil, "ARTIFACTS"), Entry(nil, "ARTIFACT_DIR"))

	DescribeTable("may not hold the baseline as its report", func(baseline string, args ...string) {
		w.useStoredRun("other")
		Expect(os.Symlink("stored", w.path("folder-link"))).To(Succeed())
		Expect(os.Symlink("stored/report.json", w.path("file-link"))).To(Succeed())
		before := w.tree("stored")
		Expect(w.settle(2, append(args, "--out", "stored", "--baseline", baseline)...)).To(ContainSubstring("would replace"))
		Expect(w.tree("stored")).To(Equal(before))
	},
		Entry("by its name", "stored/report.json", "run", "a.feature"),
		Entry("by its folder", "stored", "check", "other"),
		Entry("by a link to the folder", "folder-link", "report", "other"),
		Entry("by a link to the file", "file-link", "check", "other"),
	)

	It("loses the files of the run that it held before", func() {
		w.settle(1, "report", "stored")
		saved := w.report("settle-out").Findings[0].Feature
		Expect(w.tree("settle-out")).To(HaveKey(saved))
		Expect(os.RemoveAll(w.path("stored/findings"))).To(Succeed())
		w.settle(1, "report", "stored")
		Expect(w.tree("settle-out")).NotTo(HaveKey(saved))
	})

	It("may hold a baseline under another name", func() {
		w.write("stored/base.json", w.read("stored/report.json"))
		w.settle(0, "report", "stored", "--out", "stored", "--baseline", "stored/base.json")
		Expect(w.read("stored/base.json")).To(ContainSubstring(`"status": "fail"`))
	})

	It("is used again after a released settle, a SIGKILL and an edit, and loses only settle's files", Label("long"), func() {
		w.useStoredRun("settle-out")
		kept := map[string]string{"logs/cluster-prod/apiserver.log": "theirs", "findings/mine.feature": "theirs", "traces/notes.txt": "theirs"}
		for name, text := range kept {
			w.write("settle-out/"+name, text)
		}
		w.midStep().Kill().Wait()
		w.expectNothingLeft()
		Expect(w.path("settle-out/cucumber.json")).NotTo(BeAnExistingFile())

		w.write("settle-out/cucumber.json", "theirs")
		kept["cucumber.json"] = "theirs"
		w.settle(1, "run", "a.feature", "--fault", "ownerless-webhook")
		saved := w.report("settle-out").Findings[0].Feature
		w.settle(1, "run", "settle-out/"+saved, "--fault", "ownerless-webhook")
		kept[saved] = w.read("settle-out/"+saved) + "# mine now\n"
		w.write("settle-out/"+saved, kept[saved])

		w.settle(0, "run", "a.feature")
		after := w.tree("settle-out")
		for name, text := range kept {
			Expect(after).To(HaveKeyWithValue(name, text))
		}
	})
})

// unprobed returns a feature with one scenario, which spends no time on forced reconciles.
func unprobed(steps string) string { return harness.NoProbeTag + "\n" + scenario(steps) }

// useBrokenCluster writes the file kubeconfig, with a password in the URL of a server that refuses
// every request. It returns the server's address.
func (w *workspace) useBrokenCluster() string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	DeferCleanup(server.Close)
	address := server.Listener.Addr().String()
	w.write("kubeconfig", "{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: 'http://me:hunter2@"+address+"'}}]}")
	return address
}
