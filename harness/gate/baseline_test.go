package gate_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	. "github.com/settle-harness/settle/internal/reporttest"
	"github.com/settle-harness/settle/reports"
)

var _ = Describe("The gate", func() {
	leak := Judged(trace.Leak, ConfigMap("left-over"))

	Describe("on findings", func() {
		It("fails on exactly the new one", func() {
			r := Gated(Run(Via("a b", Fight()), Via("c")), Run(Via("a b", Fight()), Via("c", leak)))
			Expect(r.Status).To(Equal(verdict.Fail))
			Expect(r.Failing()).To(ConsistOf(HaveField("Fingerprint", leak.Fingerprint)))
			Expect(r.Gate.Fixed).To(BeEmpty())
		})

		It("passes the same finding on both sides", func() {
			r := Gated(Run(Via("a b", Fight())), Run(Via("a b", Fight())))
			Expect(r.Status).To(Equal(verdict.Pass))
			Expect(r.Findings).To(ConsistOf(HaveField("Known.Source", verdict.InBaseline)))
			Expect(r.Fingerprints()).To(Equal([]string{Fight().Fingerprint}))
		})

		It("knows a probe's change that the baseline's order dependence explains, but not the reverse", func() {
			probe, order := Judged(trace.NotIdempotent, SharedCRD), Judged(trace.OrderDependence, SharedCRD)
			r := Gated(Run(Via("a", order)), Run(Via("a", probe)))
			Expect(r.Status).To(Equal(verdict.Pass))
			Expect(r.Gate.Fixed).To(BeEmpty())
			Expect(Gated(Run(Via("a", probe)), Run(Via("a", order))).Status).To(Equal(verdict.Fail))
		})

		It("fails a finding that only an earlier baseline had", func() {
			r := Gated(Run(Via("a")), Run(Via("a", Known(leak, verdict.InBaseline))))
			Expect(r.Status).To(Equal(verdict.Fail))
			Expect(r.Scenarios[0].Status).To(Equal(verdict.Fail))
		})

		It("does not fail on a part that the baseline was made without, and calls nothing fixed that it has not looked for", func() {
			drift := Judged(trace.NotRepaired, SharedCRD)
			drift.Part = trace.Drift
			with := func(r *reports.Report) *reports.Report {
				r.Coverage.Parts = []reports.PartCoverage{{Part: trace.Orders}, {Part: trace.Drift}}
				return r
			}
			Expect(Gated(Run(Via("a")), with(Run(Via("a", drift)))).Status).To(Equal(verdict.Pass))
			Expect(Gated(with(Run(Via("a"))), with(Run(Via("a", drift)))).Status).To(Equal(verdict.Fail))
			baseline := with(Run(Via("a")))
			baseline.Findings = []reports.Finding{{Finding: drift}}
			Expect(Gated(baseline, Run(Via("a"))).Gate.Fixed).To(BeEmpty())
		})

		It("lists what was fixed", func() {
			r := Gated(Run(Via("a b", Fight())), Run(Via("a b")))
			Expect(r.Status).To(Equal(verdict.Pass))
			Expect(r.Gate.Fixed).To(ConsistOf(HaveField("Class", trace.Fight)))
		})

		It("does not call fixed what it did not get to", func() {
			Expect(Gated(Run(Via("a b", Fight())), Run(Via("a b", leak))).Gate.Fixed).To(BeEmpty())
			Expect(Gated(Run(Via("a b", Fight()), Via("c")), Run(Via("c"))).Gate.Fixed).To(BeEmpty())
		})
	})

	Describe("on coverage", func() {
		It("is inconclusive below the baseline's", func() {
			r := Gated(Run(Via("a b")), Run(Via("a")))
			Expect(r.Status).To(Equal(verdict.Inconclusive))
			Expect(r.Gate.Lost).To(Equal([]string{"a>a+b"}))
		})

		It("lets a component be renamed", func() {
			Expect(Gated(Run(Via("a b")), Run(Via("a c"))).Status).To(Equal(verdict.Pass))
		})

		It("does not let new transitions make up for one that is still planned", func() {
			pr := Run(Via("a c"))
			pr.Coverage.Planned = []string{"a>a+b"}
			Expect(Gated(Run(Via("a b")), pr).Status).To(Equal(verdict.Inconclusive))
		})

		It("compares a shard on its own part only", func() {
			base := Run(Via("a b", Fight()), Via("b a"))
			r := Gated(base, AsShard(2, 2, Run(Via("b a"))))
			Expect(r.Status).To(Equal(verdict.Pass))
			Expect(r.Gate.Fixed).To(BeEmpty())

			short := Via("b a")
			short.Steps = short.Steps[:1]
			Expect(Gated(base, AsShard(2, 2, Run(short))).Status).To(Equal(verdict.Inconclusive))
		})
	})

	Describe("on counts", func() {
		DescribeTable("of a step that had 20 changes, 2 of them to CRDs",
			func(changes, crdChanges int, want verdict.Status) {
				Expect(Gated(Run(Via("a b")), Run(Counting(changes, crdChanges, Via("a b")))).Status).To(Equal(want))
			},
			Entry("fewer", 0, 0, verdict.Pass),
			Entry("at both margins", 50, 5, verdict.Pass),
			Entry("past the margin of content", 51, 2, verdict.Fail),
			Entry("past the margin of CRDs", 20, 6, verdict.Fail),
		)

		It("fails on a rise that is clear only in the sum", func() {
			base, pr := Run(), Run()
			for _, name := range []string{"a", "b", "c", "d"} {
				base.Scenarios, pr.Scenarios = append(base.Scenarios, Via(name)), append(pr.Scenarios, Counting(40, 2, Via(name)))
			}
			Expect(Gated(base, pr).Gate.Rises).To(Equal([]reports.Rise{{What: "content changes", Before: 80, After: 160}}))
		})

		It("needs every run of a step to rise", func() {
			Expect(Gated(Run(Via("a")), Run(Counting(500, 50, Via("a")), Via("a b"))).Status).To(Equal(verdict.Pass))
		})

		It("ignores times and writes that change nothing", func() {
			slow := Via("a")
			slow.Steps[0].Took *= 100
			slow.Steps[0].Requests = verdict.Requests{NoOp: 5000, DryRun: 5000, Refused: 5000}
			Expect(Gated(Run(Via("a")), Run(slow)).Status).To(Equal(verdict.Pass))
		})

		It("ignores the steps from a known loop on, but not those before it", func() {
			looping := func() reports.Scenario { return Via("kserve modelmesh c", Known(Fight(), verdict.Accepted)) }
			r := Gated(Run(looping()), Run(Counting(900, 900, looping())))
			Expect(r.Status).To(Equal(verdict.Pass))
			Expect(r.Gate.Compared).To(Equal(1))
		})

		It("ignores a step that did not go from rest to rest", func() {
			hurried := Counting(900, 900, Via("a"))
			hurried.Steps[0].Transition = ""
			Expect(Gated(Run(Via("a")), Run(hurried)).Gate.Rises).To(BeEmpty())
		})

		It("keeps a rise when the report is concluded again with no baseline", func() {
			r := Gated(Run(Via("a")), Run(Counting(900, 2, Via("a"))))
			Expect(Concluded(r, nil).Status).To(Equal(verdict.Fail))
		})
	})
})
