package main

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/onsi/gomega/types"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

const installJob = "When I install job\nThen the ConfigMap \"default/job-copy\" exists"

var _ = Describe("somebody else's operator", func() {
	var w *workspace
	BeforeEach(func() {
		w = newWorkspace()
		w.write("a.feature", scenario(installJob))
	})

	It("works through the quiet window, in several processes, and reaches no cluster but settle's", func() {
		w.write("home/.kube/config", "not a kubeconfig")
		w.env = []string{"HOME=" + w.path("home"), "KUBECONFIG=" + w.path("home/.kube/config"), "USE_EXISTING_CLUSTER=true"}
		w.usePoller("--suffix=copy", `  processes: {second: {command: ["${SETTLE}", `+pollerCommand+`, --suffix=twin]}}`)
		w.write("a.feature", scenario(installJob+`
			And the ConfigMap "default/job-twin" exists
			When I uninstall job
			Then the ConfigMap "default/job-copy" does not exist`))
		Expect(w.settle(0, "run", "a.feature")).To(ContainSubstring("a quiet window stands in"))
	})

	DescribeTable("runs under its own permissions",
		func(verbs string, classes ...string) {
			w.write("rbac.yaml", `
{apiVersion: v1, kind: ServiceAccount, metadata: {name: poller, namespace: default}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: poller}, rules: [{apiGroups: [""], resources: [configmaps], verbs: `+verbs+`}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: poller}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: poller}
subjects: [{kind: ServiceAccount, name: poller, namespace: default}]`)
			w.usePoller("--suffix=copy", "  rbac: {manifests: [rbac.yaml]}")
			w.settle(len(classes), "run", "a.feature")
			Expect(w.classes("settle-out")).To(ConsistOf(classes))
		},
		Entry("which suffice", "[get, create]"),
		Entry("of which one is missing", "[get]", "rejected-write"),
	)

	It("is not ready if it crashes, and the end of its log says why", func() {
		w.usePoller("--crash", "")
		Expect(w.settle(1, "run", "a.feature")).To(ContainSubstring("the poller gives up"))
		Expect(w.classes("settle-out")).To(ConsistOf("not-ready"))
	})

	It("gets the line to add if it cannot start without a kind", func() {
		w.usePoller("", "")
		w.write("settle.yaml", strings.Split(w.read("settle.yaml"), "operator:")[0]+
			`operator: {command: [sh, -c, 'echo ''no matches for kind "Route" in version "route.openshift.io/v1"''; exit 1']}`)
		Expect(w.settle(3, "run", "a.feature")).To(ContainSubstring("- {group: route.openshift.io, version: v1, kind: Route, scope: Namespaced}"))
	})

	It("does not pass if it never talks to the cluster", func() {
		w.usePoller("", "")
		w.write("settle.yaml", strings.Split(w.read("settle.yaml"), "operator:")[0]+`operator: {command: [sleep, "600"]}`)
		Expect(w.settle(4, "run", "a.feature", "--settle-within", "1s", "--quiet-for", "500ms")).To(ContainSubstring("has not listed its targets"))
	})

	It("has its secrets kept out of every output, and its text kept as text", func() {
		const planted = "planted-by-the-user"
		w.usePoller("--indiscreet", "")
		w.write("a.feature", scenario(`
			Given I apply:
			  """
			  apiVersion: v1
			  kind: Secret
			  metadata:
			    name: mine
			    annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"stringData":{"key":"`+planted+`"}}'}
			  stringData: {key: `+planted+`, pin: "x7q9"}
			  """
			When I install job`))
		printed := w.settle(1, "run", "a.feature", "--cucumber")
		Expect(w.report("settle-out").Findings).To(ContainElement(SatisfyAll(HaveField("Class", BeEquivalentTo("churn")), HaveField("Object.Kind", "Secret"))))

		outputs := map[string]string{"the terminal": printed}
		Expect(filepath.WalkDir(w.path("settle-out"), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			data, err := os.ReadFile(path)
			if unzipped, zipErr := gzip.NewReader(bytes.NewReader(data)); zipErr == nil {
				data, err = io.ReadAll(unzipped)
			}
			outputs[entry.Name()] = string(data)
			return err
		})).To(Succeed())
		Expect(outputs).To(HaveKey("cluster-1.jsonl.gz"))
		for name, text := range outputs {
			for _, secret := range []string{"hunter2", "correct-horse", planted, "x7q9", base64.StdEncoding.EncodeToString([]byte(planted)), "eyJhbGci"} {
				Expect(strings.Contains(text, secret)).To(BeFalse(), "%s holds %s", name, secret)
			}
		}
		Expect(printed).To(SatisfyAll(ContainSubstring("<script>"), Not(ContainSubstring("\x1b"))))
		Expect(outputs["report.html"]).NotTo(ContainSubstring("<script>alert"))
	})

	It("gets a fresh control plane when a scenario has changed what a reset cannot restore", func() {
		w.usePoller("--suffix=copy", "")
		w.write("a.feature", `Feature: Isolation
			@no-probe
			Scenario: One
			  When I patch the Namespace "default" with:
			    """
			    metadata: {labels: {stain: "yes"}}
			    """
			  Then the field "metadata.labels.stain" of the Namespace "default" is "yes"
			@no-probe
			Scenario: Two
			  Then the field "metadata.labels.stain" of the Namespace "default" is absent`)
		w.settle(0, "run", "a.feature")
		w.expectNothingLeft()
	})
})

var _ = Describe("a step that states something false", func() {
	It("fails its scenario, whichever step it is", func() {
		w := newWorkspace()
		const dsc = `DataScienceCluster "default-dsc"`
		feature := "@no-probe\nFeature: Falsehoods\n"
		falsehoods := []struct{ step, cause string }{
			{"the " + dsc + " does not exist", "DataScienceCluster/default-dsc exists"},
			{`the ConfigMap "default/none" exists`, "ConfigMap/default/none does not exist"},
			{`the field "status.phase" of the ` + dsc + ` is "Broken"`, "the field is Ready"},
			{`the field "status.phase" of the ` + dsc + ` contains "Broken"`, "the field is Ready"},
			{`the field "status.phase" of the ` + dsc + ` is absent`, "the field is Ready"},
			{`the field "status.none" of the ` + dsc + ` is present`, "the field is (absent)"},
			{`the CRD "servingruntimes.serving.kserve.io" changed at most 0 times`, "over-budget: CustomResourceDefinition/servingruntimes"},
			{`the CRD "misspelled.serving.kserve.io" changed at most 9 times`, "has never existed"},
			{`the Misspelled "x" does not exist`, `no kind "Misspelled"`},
			{"the cluster settles within 0 seconds", "over-budget: Step/I install kserve"},
		}
		var failures []types.GomegaMatcher
		failsWith := func(cause string, before ...types.GomegaMatcher) {
			lines := append(before, HaveField("Error", ContainSubstring(cause)))
			failures = append(failures, SatisfyAll(HaveField("Status", BeEquivalentTo("fail")), HaveField("Lines", HaveExactElements(lines))))
		}
		for _, falsehood := range falsehoods {
			feature += "Scenario: " + falsehood.step + "\nWhen I install kserve\nThen " + falsehood.step + "\n"
			failsWith(falsehood.cause, HaveField("Error", ""))
		}
		failsWith("no users' objects were planted")
		w.write("a.feature", feature+"Scenario: nothing planted\nThen the users' objects are intact\n")
		w.settle(1, "run", "a.feature", "--parallel", "1")
		Expect(w.report("settle-out").Scenarios).To(HaveExactElements(failures))
	})
})
