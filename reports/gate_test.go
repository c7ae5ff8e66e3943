package reports_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/reports"
)

// gated concludes a pull request's run against its base branch's.
func gated(base, pr *reports.Report) *reports.Report { return concluded(pr, concluded(base, nil)) }

// counting sets the counts of a scenario's last step.
func counting(changes, crdChanges int, s reports.Scenario) reports.Scenario {
	last := &s.Steps[len(s.Steps)-1]
	last.Changes, last.CRDChanges = changes, crdChanges
	return s
}

func asShard(index, count int, r *reports.Report) *reports.Report {
	r.Shard = reports.Shard{Index: index, Count: count, Plan: "plan"}
	return r
}

var _ = Describe("The gate", func() {
	leak := judged(trace.Leak, configMap("left-over"))

	Describe("on findings", func() {
		It("fails on exactly the new one", func() {
			r := gated(run(via("a b", fight()), via("c")), run(via("a b", fight()), via("c", leak)))
			Expect(r.Status).To(Equal(verdict.Fail))
			Expect(r.Failing()).To(ConsistOf(HaveField("Fingerprint", leak.Fingerprint)))
			Expect(r.Gate.Fixed).To(BeEmpty())
		})

		It("passes the same finding on both sides, in JUnit too", func() {
			r := gated(run(via("a b", fight())), run(via("a b", fight())))
			Expect(r.Status).To(Equal(verdict.Pass))
			Expect(r.Findings).To(ConsistOf(HaveField("Known.Source", verdict.InBaseline)))
			Expect(r.Fingerprints()).To(Equal([]string{fight().Fingerprint}))
			Expect(junitOf(render(r, nil)).Failures).To(BeZero())
		})

		It("knows a probe's change that the baseline's order dependence explains, but not the reverse", func() {
			probe, order := judged(trace.NotIdempotent, sharedCRD), judged(trace.OrderDependence, sharedCRD)
			r := gated(run(via("a", order)), run(via("a", probe)))
			Expect(r.Status).To(Equal(verdict.Pass))
			Expect(r.Gate.Fixed).To(BeEmpty())
			Expect(gated(run(via("a", probe)), run(via("a", order))).Status).To(Equal(verdict.Fail))
		})

		It("fails a finding that only an earlier baseline had", func() {
			r := gated(run(via("a")), run(via("a", known(leak, verdict.InBaseline))))
			Expect(r.Status).To(Equal(verdict.Fail))
			Expect(r.Scenarios[0].Status).To(Equal(verdict.Fail))
		})

		It("lists what was fixed", func() {
			r := gated(run(via("a b", fight())), run(via("a b")))
			Expect(r.Status).To(Equal(verdict.Pass))
			Expect(r.Gate.Fixed).To(ConsistOf(HaveField("Class", trace.Fight)))
		})

		It("does not call fixed what it did not get to", func() {
			Expect(gated(run(via("a b", fight())), run(via("a b", leak))).Gate.Fixed).To(BeEmpty())
			Expect(gated(run(via("a b", fight()), via("c")), run(via("c"))).Gate.Fixed).To(BeEmpty())
		})
	})

	Describe("on coverage", func() {
		It("is inconclusive below the baseline's", func() {
			r := gated(run(via("a b")), run(via("a")))
			Expect(r.Status).To(Equal(verdict.Inconclusive))
			Expect(r.Gate.Lost).To(Equal([]string{"a>a+b"}))
		})

		It("lets a component be renamed", func() {
			Expect(gated(run(via("a b")), run(via("a c"))).Status).To(Equal(verdict.Pass))
		})

		It("does not let new transitions make up for one that is still planned", func() {
			pr := run(via("a c"))
			pr.Coverage.Planned = []string{"a>a+b"}
			Expect(gated(run(via("a b")), pr).Status).To(Equal(verdict.Inconclusive))
		})

		It("compares a shard on its own part only", func() {
			base := run(via("a b", fight()), via("b a"))
			r := gated(base, asShard(2, 2, run(via("b a"))))
			Expect(r.Status).To(Equal(verdict.Pass))
			Expect(r.Gate.Fixed).To(BeEmpty())

			short := via("b a")
			short.Steps = short.Steps[:1]
			Expect(gated(base, asShard(2, 2, run(short))).Status).To(Equal(verdict.Inconclusive))
		})
	})

	Describe("on counts", func() {
		DescribeTable("of a step that had 20 changes, 2 of them to CRDs",
			func(changes, crdChanges int, want verdict.Status) {
				Expect(gated(run(via("a b")), run(counting(changes, crdChanges, via("a b")))).Status).To(Equal(want))
			},
			Entry("fewer", 0, 0, verdict.Pass),
			Entry("at both margins", 50, 5, verdict.Pass),
			Entry("past the margin of content", 51, 2, verdict.Fail),
			Entry("past the margin of CRDs", 20, 6, verdict.Fail),
		)

		It("fails on a rise that is clear only in the sum", func() {
			base, pr := run(), run()
			for _, name := range []string{"a", "b", "c", "d"} {
				base.Scenarios, pr.Scenarios = append(base.Scenarios, via(name)), append(pr.Scenarios, counting(40, 2, via(name)))
			}
			Expect(gated(base, pr).Gate.Rises).To(Equal([]reports.Rise{{What: "content changes", Before: 80, After: 160}}))
		})

		It("needs every run of a step to rise", func() {
			Expect(gated(run(via("a")), run(counting(500, 50, via("a")), via("a b"))).Status).To(Equal(verdict.Pass))
		})

		It("ignores times and writes that change nothing", func() {
			slow := via("a")
			slow.Steps[0].Took *= 100
			slow.Steps[0].Requests = verdict.Requests{NoOp: 5000, DryRun: 5000, Refused: 5000}
			Expect(gated(run(via("a")), run(slow)).Status).To(Equal(verdict.Pass))
		})

		It("ignores the steps from a known loop on, but not those before it", func() {
			looping := func() reports.Scenario { return via("kserve modelmesh c", known(fight(), verdict.Accepted)) }
			r := gated(run(looping()), run(counting(900, 900, looping())))
			Expect(r.Status).To(Equal(verdict.Pass))
			Expect(r.Gate.Compared).To(Equal(1))
		})

		It("ignores a step that did not go from rest to rest", func() {
			hurried := counting(900, 900, via("a"))
			hurried.Steps[0].Transition = ""
			Expect(gated(run(via("a")), run(hurried)).Gate.Rises).To(BeEmpty())
		})

		It("keeps a rise when the report is concluded again with no baseline", func() {
			r := gated(run(via("a")), run(counting(900, 2, via("a"))))
			Expect(concluded(r, nil).Status).To(Equal(verdict.Fail))
		})
	})
})
