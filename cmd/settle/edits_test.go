package main

import (
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/trace"
)

var _ = Describe("edits", func() {
	onBroker := func(w *workspace, args ...string) []string {
		return w.onSharedCluster(append(args, "--reference", "broker", "--quiet-for", "1s")...)
	}

	It("are checked against the schema before a cluster starts", func() {
		w := newWorkspace()
		w.write("a.feature", scenario(`When I set "spec.replica" of broker to "1"`))
		Expect(w.settle(2, "run", "a.feature", "--reference", "broker")).To(ContainSubstring(`a Broker has no field "spec.replica"`))
	})

	It("can be expected to be refused, and fail the step if they are not", func() {
		w := newWorkspace()
		w.write("a.feature", "@no-probe\n"+scenario(`Given I set "spec.replicas" of broker to "1"
			And I install broker
			When I set "spec.storage" of broker to "1Gi"
			Then the edit is refused with "cannot be changed"
			When I set "spec.config[a.b]" of broker to "1"
			Then the edit is refused`))
		Expect(w.settle(1, onBroker(w, "run", "a.feature")...)).To(ContainSubstring("the edit was not refused"))
		Expect(w.report("settle-out").Scenarios[0].Lines[3]).To(And(HaveField("Ran", true), HaveField("Error", "")))
	})

	DescribeTable("are compared with a fresh install", Label("long"),
		func(steps string) {
			w := newWorkspace()
			w.write("a.feature", "@no-probe\n"+scenario(steps+"\nThen the state equals a fresh install"))
			w.settle(1, onBroker(w, "run", "a.feature", "--fault", "set-once")...)
			Expect(w.classes("settle-out")).To(ConsistOf(string(trace.EditNotApplied)))
			w.settle(0, onBroker(w, "run", "a.feature")...)
		},
		Entry("after a patch", "When I install broker\nAnd I patch the Broker \"broker\" with:\n\"\"\"\nspec: {terminationGracePeriodSeconds: 5}\n\"\"\""),
		Entry("after an apply of the component's resource", "When I install broker\n"+applying("broker", "5")),
		Entry("after two of the user's own", applying("mine", "4")+"\n"+applying("mine", "5")),
	)

	It("and instances pass on the correct broker operator", Label("long"), func() {
		w := newWorkspace()
		w.settle(0, "explore", "--only", "edits,instances", "--reference", "broker", "--strict")
		Expect(w.report("settle-out").Coverage.Parts).To(ConsistOf(HaveField("FieldsCovered", BeNumerically(">=", 15)), HaveField("Run", 8)))
	})

	DescribeTable("find faults blind, and again from the trace and from each saved feature", Label("long"),
		func(part trace.Part, class trace.Class, faults string, warnings int, objects ...string) {
			w := newWorkspace()
			subject := []string{"--reference", "broker", "--fault", faults, "--quiet-for", "2s"}
			w.settle(1, append([]string{"explore", "--only", string(part)}, subject...)...)
			report := w.report("settle-out")
			Expect(report.Findings).To(HaveEach(HaveField("Class", class)))
			for _, object := range objects {
				Expect(report.Findings).To(ContainElement(HaveField("Object.Name", object)))
			}
			Expect(report.Warnings).To(HaveLen(warnings))
			w.settle(1, "check", "settle-out", "--out", "again")
			Expect(w.report("again").Findings).To(HaveLen(len(report.Findings)))
			for _, f := range report.Findings {
				saved := filepath.Join(w.dir, "settle-out", f.Feature)
				w.settle(1, w.onClusterFor(saved, append([]string{"run", saved, "--out", "rerun"}, subject...)...)...)
				Expect(w.classes("rerun")).To(ContainElement(string(class)))
			}
		},
		Entry(nil, trace.Edits, trace.EditNotApplied, "keeps-removed-key,tracing-stays,set-once,waits-for-rollout,ignored-field", 1, "broker", "broker-tracing", "broker-server"),
		Entry(nil, trace.Instances, trace.Collision, "namesake-role,shared-address", 0, "broker:broker", "bootstrap"),
	)
})

func applying(name, gracePeriod string) string {
	return "When I apply:\n\"\"\"\n{apiVersion: messaging.example.com/v1, kind: Broker, metadata: {name: " + name +
		"}, spec: {storage: 10Gi, terminationGracePeriodSeconds: " + gracePeriod + "}}\n\"\"\""
}
