package main

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/fixtures"
	"github.com/settle-harness/settle/fixtures/broker/faults"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/internal/testenv"
)

var _ = Describe("the correct reference operator", Label("long"), func() {
	It("passes the embedded suite", func() {
		w := newWorkspace()
		w.settle(0, "run")
		Expect(w.report("settle-out").Findings).To(BeEmpty())
		Expect(w.read("settle-out/junit.xml")).To(ContainSubstring("<testcase"))
		w.expectNothingLeft()
	})

	It("gives nothing on any route, live or judged again", func() {
		w := newWorkspace()
		w.settle(0, "explore")
		Expect(w.report("settle-out").Coverage.Transitions).To(Equal(56))
		w.settle(0, "check", "settle-out", "--out", "again")
		Expect(w.report("again").Coverage.Transitions).To(Equal(56))
	})
})

// hunt returns the command that looks for a fault, knowing no more than its class.
func hunt(class trace.Class) []string {
	switch class { //nolint:exhaustive // The rest are found by exploring up to the first finding.
	case trace.StaleDefault, trace.UserValueLost:
		return []string{"run", "--tags", "@registry", "--fail-fast"}
	case trace.OrderDependence:
		return []string{"explore", "--transitions-only"}
	case trace.NotReady, trace.StuckDeletion, trace.UnboundedGrowth:
		return []string{"explore", "--only", "orders", "--fail-fast", "--shrink=false", "--settle-within", "10s"}
	}
	return []string{"explore", "--only", "orders", "--fail-fast"}
}

var _ = Describe("each fault", func() {
	It("has a class, and each class a fault", func() {
		var classes []trace.Class
		for _, f := range fixtures.Faults() {
			classes = append(classes, trace.Class(f.Class))
		}
		for _, f := range faults.All() {
			if f.Class != "" {
				classes = append(classes, trace.Class(f.Class))
			}
		}
		slices.Sort(classes)
		Expect(slices.Compact(classes)).To(ConsistOf(trace.Classes()))
	})

	for _, fault := range fixtures.Faults() {
		It(fault.Name+" gives "+fault.Class+" by its shortest route", func() {
			w := newWorkspace()
			args := []string{"run", testenv.Source("fixtures/routes/" + fault.Name + ".feature"), "--fault", fault.Name}
			if trace.Class(fault.Class).Info().NeedsDeadline {
				args = append(args, "--settle-within", "10s")
			}
			w.settle(1, w.onSharedCluster(args...)...)
			Expect(w.classes("settle-out")).To(ConsistOf(fault.Class))
		})

		It(fault.Name+" is found blind, and gives "+fault.Class+" live, from its trace alone, and from its saved feature", Label("long"), func() {
			w := newWorkspace()
			w.settle(1, append(hunt(trace.Class(fault.Class)), "--parallel", "1", "--fault", fault.Name)...)
			Expect(w.classes("settle-out")).To(ConsistOf(fault.Class))
			report := w.report("settle-out")

			w.settle(1, "check", "settle-out", "--out", "checked")
			Expect(w.report("checked").Fingerprints()).To(Equal(report.Fingerprints()))

			first := report.Findings[0]
			w.settle(1, append([]string{"run", "settle-out/" + first.Feature, "--out", "again"}, report.RerunFlags...)...)
			Expect(w.report("again").Fingerprints()).To(ContainElement(first.Fingerprint))
			for _, route := range first.Routes {
				Expect(len(route)).To(BeNumerically("<=", 3))
			}
		})
	}
})

var _ = Describe("exploring a faulty operator", Label("long"), func() {
	It("covers the rest after a finding, and saves the shortest route to it", func() {
		w := newWorkspace()
		w.settle(1, "explore", "--transitions-only", "--fault", "ownerless-webhook")
		report := w.report("settle-out")
		Expect(report.Coverage.Transitions).To(Equal(56))
		Expect(report.Findings).To(HaveLen(1))
		Expect(w.read("settle-out/" + report.Findings[0].Feature)).To(HaveSuffix(
			"When I install kserve\n    And I uninstall kserve\n    Then nothing has leaked\n"))
	})
})

var _ = Describe("the shared-CRD loop", func() {
	It("is explained on the first screen", func() {
		w := newWorkspace()
		w.write("both.feature", scenario(both))
		Expect(w.settle(1, "run", "both.feature", "--fault", "shared-crd-loop")).To(SatisfyAll(
			ContainSubstring("FAIL  fight  CustomResourceDefinition/servingruntimes.serving.kserve.io"),
			MatchRegexp(`labels\[app.kubernetes.io/part-of\] +(kserve +<-> model-mesh|model-mesh +<-> kserve)`),
			MatchRegexp(`spec.versions\[v1alpha1\].schema +\d+ fields differ`),
			ContainSubstring("both sides write as platform.opendatahub.io"),
			ContainSubstring("rerun: settle run settle-out/findings/fight-servingruntimes.feature"),
		))
		Expect(w.report("settle-out").Scenarios[0].CRDs).To(ContainElement(SatisfyAll(
			HaveField("Name", "servingruntimes.serving.kserve.io"), HaveField("Versions", HaveLen(2)))))

		By("not being a pass when it is judged with a bound that the recording never reached")
		w.settle(4, "check", "settle-out", "--out", "looser", "--max-changes", "1000")
	})
})

var _ = It("a scenario about built-in manifests is skipped, aloud, when they are replaced", func() {
	w := newWorkspace()
	w.write("mine.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: mine}}")
	w.write("a.feature", `@no-probe
Feature: Test
  @built-in-modelregistry
  Scenario: Built in
    When I install modelregistry
    Then the Deployment "opendatahub/model-registry-operator" exists
  @built-in-kserve
  Scenario: Another's
    When I install kserve
`)
	w.settle(0, "run", "a.feature", "--parallel", "1")
	Expect(w.report("settle-out").Scenarios).To(HaveLen(2))

	w.settle(0, "run", "a.feature", "--manifests", "modelregistry="+w.path("mine.yaml"))
	report := w.report("settle-out")
	Expect(report.Scenarios).To(ConsistOf(HaveField("Name", "Another's")))
	Expect(report.Unchecked).To(ContainElement(ContainSubstring(`"Built in"`)))
})

var _ = Describe("with upstream's real files", Label("long"), func() {
	DescribeTable("the CRDs give the same verdicts",
		func(fault, kserve, modelmesh, steps string, classes ...string) {
			w := newWorkspace()
			w.write("a.feature", scenario(steps))
			args := []string{"run", "a.feature", "--settle-within", "3m",
				"--manifests", "kserve=" + testenv.Upstream("crds/"+kserve), "--manifests", "modelmesh=" + testenv.Upstream("crds/"+modelmesh)}
			if fault != "" {
				args = append(args, "--fault", fault)
			}
			w.settle(min(1, len(classes)), args...)
			Expect(w.classes("settle-out")).To(ConsistOf(classes))
		},
		Entry("no fault", "", "2025-01/kserve", "2025-01/modelmesh", meshFirst),
		Entry("the loop", "shared-crd-loop", "2025-01/kserve", "2025-01/modelmesh", both, "fight"),
		Entry("the loop on labels alone", "shared-crd-loop", "2025-01/kserve", "2025-01/modelmesh-synced", both, "fight"),
		Entry("the conversion webhook", "conversion-webhook", "2023-11/kserve-before", "2023-11/modelmesh", meshFirst, "rejected-write"),
	)

	DescribeTable("a fixed bug is not reported",
		func(fault, kserve, modelmesh, steps, crd string, versions int) {
			w := newWorkspace()
			w.write("a.feature", "Feature: Test\n@no-probe\nScenario: Test\n"+steps+"\n")
			w.settle(0, "run", "a.feature", "--fault", fault, "--settle-within", "3m",
				"--manifests", "kserve="+testenv.Upstream("crds/"+kserve), "--manifests", "modelmesh="+testenv.Upstream("crds/"+modelmesh))
			By("although the components did write their definitions")
			Expect(w.report("settle-out").Scenarios[0].CRDs).To(ContainElement(SatisfyAll(HaveField("Name", crd), HaveField("Versions", HaveLen(versions)))))
		},
		Entry("the silenced loop", "last-writer-wins", "2025-01/kserve", "2025-01/modelmesh", both, "servingruntimes.serving.kserve.io", 2),
		Entry("KServe without its conversion webhook", "conversion-webhook", "2023-11/kserve-after", "2023-11/modelmesh", meshFirst, "inferencegraphs.serving.kserve.io", 1),
	)

	DescribeTable("the example registry gives the same verdicts",
		func(args []string, classes ...string) {
			w := newWorkspace()
			w.env = []string{"EXAMPLE=" + testenv.Upstream("examples/modelregistry-with-defaults.yaml")}
			w.settle(min(1, len(classes)), append([]string{"run", testenv.Source("fixtures/upstream/example-registry.feature"),
				"--manifests", "modelregistry=" + testenv.Upstream("crds/2024-11/modelregistry")}, args...)...)
			Expect(w.classes("settle-out")).To(ConsistOf(classes))
		},
		Entry("no fault", nil),
		Entry("defaults that stay", []string{"--fault=stale-defaults"}, "stale-default"),
	)

	It("loses a pinned tag under the real ModelRegistry CRD too", func() {
		w := newWorkspace()
		w.settle(1, "run", testenv.Source("features/registry-user-values.feature"), "--fault", "lossy-cleanup",
			"--manifests", "modelregistry="+testenv.Upstream("crds/2024-11/modelregistry"))
		Expect(w.classes("settle-out")).To(ConsistOf("user-value-lost"))
	})
})
