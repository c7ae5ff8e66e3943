package main

import (
	"fmt"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/verdict"
)

var _ = Describe("the gate", func() {
	It("fails a change only on what its base did not have, and lists what it fixed", func() {
		w := newWorkspace()
		w.write("a.feature", scenario("When I install kserve\nAnd I uninstall kserve\nAnd I install modelmesh\nAnd I uninstall modelmesh"))
		run := func(code int, out string, args ...string) {
			GinkgoHelper()
			w.settle(code, append([]string{"run", "a.feature", "--out", out}, args...)...)
		}
		run(1, "base", "--fault", "ownerless-webhook")
		run(0, "same", "--fault", "ownerless-webhook", "--baseline", "base/report.json")
		run(1, "worse", "--fault", "ownerless-webhook,owned-crd", "--baseline", "base/report.json")
		Expect(w.classes("worse")).To(ConsistOf("data-loss"))
		run(0, "better", "--baseline", "base/report.json")
		Expect(w.report("better").Gate.Fixed).To(ConsistOf(HaveField("Object.Kind", HaveSuffix("WebhookConfiguration"))))
	})

	It("goes on past a loop that the base has too", func() {
		w := newWorkspace()
		w.write("a.feature", scenario(both+"\nAnd I install modelregistry"))
		w.settle(1, "run", "a.feature", "--fault", "shared-crd-loop", "--out", "base")
		w.settle(0, "run", "a.feature", "--fault", "shared-crd-loop", "--baseline", "base")
		Expect(w.report("settle-out").Coverage.Transitions).To(Equal(2))
	})

	It("merges four shards into the result of one run", Label("long"), func() {
		w := newWorkspace()
		explore := []string{"explore", "--transitions-only", "--shrink=false", "--fault", "last-writer-wins"}
		w.settle(1, append(explore, "--out", "whole")...)
		merge := []string{"report", "--out", "merged"}
		for i := 1; i <= 4; i++ {
			out := fmt.Sprint("shard-", i)
			code := w.start(append(explore, "--parallel", "1", "--shard", fmt.Sprint(i, "/4"), "--out", out)...).Wait().ExitCode()
			// A shard may see the difference by itself, and fails for no other cause.
			shard := w.report(out)
			Expect(slices.DeleteFunc(w.classes(out), func(class string) bool { return class == "order-dependence" })).To(BeEmpty())
			Expect(shard.Scenarios).To(HaveEach(SatisfyAll(HaveField("Failure", BeEmpty()), HaveField("Doubt", BeEmpty()))))
			Expect(shard.Coverage.Unchecked).To(BeEmpty())
			Expect(code).To(Equal(len(w.classes(out))))
			merge = append(merge, out)
		}
		Expect(w.settle(2, merge[:len(merge)-1]...)).To(ContainSubstring("shard 4 of 4 is missing"))
		w.settle(1, merge...)
		whole, merged := w.report("whole"), w.report("merged")
		Expect(w.classes("merged")).To(ConsistOf("order-dependence"))
		Expect(merged.Fingerprints()).To(Equal(whole.Fingerprints()))
		Expect(merged.Coverage.Checked).To(SatisfyAll(HaveLen(56), Equal(whole.Coverage.Checked)))
	})

	It("reports a scenario that fails only sometimes as flaky", func() {
		w := newWorkspace()
		w.usePoller("--once="+w.path("ran"), "")
		w.expectNoWrite()
		w.write("a.feature", scenario("When I install job\nThen the ConfigMap \"default/job-copy\" exists"))
		w.settle(1, "run", "a.feature", "--repeat", "2")
		Expect(w.report("settle-out").Flaky).To(ConsistOf(HaveField("Attempts", ConsistOf(verdict.Pass, verdict.Fail))))
	})
})
