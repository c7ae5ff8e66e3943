package main

import (
	"html"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("a slip", func() {
	var w *workspace
	BeforeEach(func() { w = newWorkspace() })

	expectSubject := func(printed, out, subject string) {
		GinkgoHelper()
		Expect(printed).To(HavePrefix("subject: " + subject + "\n"))
		for _, name := range []string{"report.json", "summary.md", "junit.xml", "cucumber.json", "report.html"} {
			text := w.read(out + "/" + name)
			Expect(html.UnescapeString(text[:min(len(text), 700)])).To(ContainSubstring(subject), name)
		}
	}

	DescribeTable("does not test the reference operator in place of the user's", func(file, text, advice string) {
		w.write(file, text)
		Expect(w.settle(2, "explore", "--print")).To(And(ContainSubstring(advice), ContainSubstring("--reference")))
		w.settle(0, "explore", "--print", "--reference", "platform")
	},
		Entry(nil, "settle.yml", "", "--config settle.yml"),
		Entry(nil, "PROJECT", "", "settle init"),
	)

	It("tests the reference operator when that is clearly asked for", func() {
		w.write("PROJECT", "")
		w.settle(0, "explore", "--print", "--fault", "owned-crd")
		w.write("settle.yaml", "")
		w.settle(0, "explore", "--print", "--reference=platform", "--fault", "owned-crd")
		Expect(w.settle(2, "explore", "--reference=other")).To(ContainSubstring("choose from platform"))
		Expect(w.settle(2, "explore", "--reference", "platform", "--config", "settle.yaml")).To(ContainSubstring("give one of them"))
		Expect(w.settle(2, "explore", "--config", "")).To(ContainSubstring("--config is empty"))
	})

	It("does not leave out a first step with a mistyped keyword", func() {
		w.write("a.feature", scenario("Wen I install kserve\nThen the cluster settles"))
		Expect(w.settle(2, "run", "a.feature")).To(ContainSubstring(`a.feature:3: "Wen I install kserve"`))
	})

	It("shows, because every output names the reference operator first", func() {
		w.write("a.feature", scenario("Then the cluster settles"))
		w.env = []string{"KUBEBUILDER_ASSETS=" + w.path("none")} // No cluster is needed for this.
		printed := w.settle(3, "run", "a.feature", "--fault", "owned-crd", "--unmerged", "--cucumber")
		expectSubject(printed, "settle-out", "settle's reference operator platform, with the fault owned-crd, with shared CRDs unmerged")
	})

	It("shows, because a watch names its cluster first", func() {
		address := w.useBrokenCluster()
		Expect(w.settle(3, "watch", "--kubeconfig", "kubeconfig")).To(HavePrefix("subject: the cluster at " + address + "\n"))
	})

	It("shows in what is made of a stored run", func() {
		w.useStoredRun("stored")
		for _, command := range []string{"check", "report"} {
			printed := w.settle(1, command, "stored", "--out", command, "--cucumber")
			expectSubject(printed, command, "settle's reference operator, with the fault ownerless-webhook")
		}
		w.write("bare.jsonl.gz", w.read("stored/traces/cluster-1.jsonl.gz"))
		expectSubject(w.settle(1, "check", "bare.jsonl.gz", "--cucumber"), "settle-out", "what bare.jsonl.gz recorded")
	})

	It("is no slip to use manifests that kubectl get saved", func() {
		saved := func(name string) string {
			return strings.ReplaceAll(`{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: ConfigMap, data: {a: b}, metadata: {
  name: NAME, namespace: default, uid: 0b5c6e1e-1111-4222-8333-444455556666, resourceVersion: "812", creationTimestamp: "2026-01-02T03:04:05Z",
  finalizers: [example.com/operator], ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: gone, uid: 0b5c6e1e-1111-4222-8333-000000000000}],
  managedFields: [{manager: kubectl, operation: Update, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {"f:data": {}}}]}}]}`, "NAME", name)
		}
		w.write("ran", "") // The poller then writes nothing.
		w.usePoller("--once="+w.path("ran"), "")
		w.expectNoWrite()
		w.write("job.yaml", saved("job"))
		w.write("other.yaml", saved("other"))
		w.write("a.feature", unprobed(`When I apply "other.yaml"
Then the ConfigMap "default/other" exists
When I install job
And I uninstall job`))
		printed := w.settle(0, "run", "a.feature", "--quiet-for", "500ms", "--cucumber")
		expectSubject(printed, "settle-out", "the operator in settle.yaml (${SETTLE})")
	})
})
