package main

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/fixtures/broker/faults"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/internal/testenv"
)

var _ = Describe("the broker operator", func() {
	It("is chosen by name, and its faults are listed", func() {
		w := newWorkspace()
		Expect(w.settle(0, "explore", "--print", "--reference", "broker", "--fault", "args-order")).To(ContainSubstring("I install broker"))
		Expect(w.settle(2, "explore", "--reference")).To(ContainSubstring("needs an argument"))
		Expect(w.settle(2, "run", "--reference", "a.feature")).To(ContainSubstring("choose from platform and broker"))
		Expect(w.settle(2, "explore", "--fault", "args-order")).To(ContainSubstring("add --reference broker"))
		Expect(w.settle(2, "explore", "--reference", "broker", "--fault", "owned-crd")).To(ContainSubstring("unknown fault"))
		Expect(w.settle(2, "explore", "--reference", "broker", "--unmerged")).To(ContainSubstring("--reference platform"))
		Expect(w.settle(0, "faults")).To(And(MatchRegexp(`late-delete +data-loss`), MatchRegexp(`heartbeat +warning`), ContainSubstring("owned-crd")))
	})

	It("passes with no fault, even under --strict", func() {
		w := newWorkspace()
		w.write("a.feature", scenario("When I install broker\nThen every component is ready\nWhen I uninstall broker\nThen nothing has leaked"))
		w.settle(0, w.onSharedCluster("run", "a.feature", "--reference", "broker", "--strict", "--quiet-for", "1s")...)
		Expect(w.report("settle-out")).To(And(HaveField("Findings", BeEmpty()), HaveField("Coverage.Transitions", 2)))
	})

	It("is killed, has a child deleted and is explored for both, and only its faults are found", Label("long"), func() {
		w := newWorkspace()
		w.settle(1, "explore", "--only", "crashes,drift", "--shard", "1/4", "--reference", "broker", "--fault", "finalizer-first", "--fault", "never-updated",
			"--quiet-for", "500ms", "--parallel", "1")
		Expect(w.classes("settle-out")).To(ConsistOf("crash-unsafe", "not-repaired"))
	})

	It("shows a crash that changes the outcome, live and from its trace", func() {
		w := newWorkspace()
		flags := []string{"--reference", "broker", "--fault", "paired-secrets", "--quiet-for", "200ms"}
		w.settle(1, w.onSharedCluster(append([]string{"run", testenv.Source("fixtures/broker/routes/paired-secrets.feature")}, flags...)...)...)
		found := w.report("settle-out").Failing()
		Expect(found).To(ConsistOf(And(HaveField("Class", trace.CrashUnsafe), HaveField("Object.Name", "broker-ca-issued"))))
		Expect(w.read("settle-out/" + found[0].Feature)).To(ContainSubstring(`will be killed after it creates the Secret "broker-ca"`))
		w.settle(1, "check", "settle-out", "--out", "checked")
	})

	It("survives every disturbance with no fault", Label("long"), func() {
		w := newWorkspace()
		w.settle(0, "explore", "--reference", "broker", "--only", "drift,peers,crashes,errors,lag", "--strict", "--quiet-for", "3s")
		Expect(w.report("settle-out").Coverage.Parts).To(And(HaveLen(5), HaveEach(HaveField("Run", BeNumerically(">", 5)))))
	})

	It("passes its embedded suite", Label("long"), func() {
		w := newWorkspace()
		w.settle(0, w.onSharedCluster("run", "--reference", "broker")...)
		Expect(w.report("settle-out")).To(And(HaveField("Findings", BeEmpty()), HaveField("Scenarios", HaveLen(4))))
	})
})

var _ = Describe("each fault and habit of the broker operator", Label("long"), func() {
	exitCodes := map[faults.Outcome]int{faults.Finding: 1, faults.Inconclusive: 4, faults.Warning: 0, faults.Pass: 0}

	for _, fault := range faults.All() {
		It(fault.Name+" gives "+string(fault.Outcome)+" "+fault.Class, func() {
			w := newWorkspace()
			route := testenv.Source("fixtures/broker/routes/" + fault.Name + ".feature")
			args := []string{"run", route, "--reference", "broker", "--fault", fault.Name}
			if trace.Class(fault.Class).Info().NeedsDeadline {
				args = append(args, "--settle-within", "20s")
			}
			w.settle(exitCodes[fault.Outcome], w.onClusterFor(route, args...)...)
			Expect(w.classes("settle-out")).To(ConsistOf(slices.DeleteFunc([]string{fault.Class}, func(class string) bool { return class == "" })))

			report := w.report("settle-out")
			switch fault.Outcome {
			case faults.Finding:
				Expect(report.Failing()).To(HaveLen(causes(fault)))
			case faults.Warning:
				Expect(report.Findings).To(BeEmpty())
				Expect(report.Warnings).To(HaveLen(1))
				w.settle(1, "check", "settle-out", "--strict", "--out", "strict")
			case faults.Pass, faults.Inconclusive:
				Expect(slices.Concat(report.Findings, report.Warnings)).To(BeEmpty())
			}
		})
	}
})

// causes returns the number of findings that a fault should give.
func causes(fault faults.Fault) int {
	if fault.Name == "two-errors" {
		return 2
	}
	return 1
}
