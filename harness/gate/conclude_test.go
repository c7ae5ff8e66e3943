package gate_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	. "github.com/settle-harness/settle/internal/reporttest"
	"github.com/settle-harness/settle/reports"
)

var _ = Describe("Conclude", func() {
	DescribeTable("sets the status",
		func(want verdict.Status, spoil func(*reports.Report)) {
			r := Run(Via("a b"))
			spoil(r)
			Expect(Concluded(r, nil).Status).To(Equal(want))
		},
		Entry("all is well", verdict.Pass, func(*reports.Report) {}),
		Entry("no scenarios", verdict.Inconclusive, func(r *reports.Report) { r.Scenarios = nil }),
		Entry("a shard with no scenarios", verdict.Pass, func(r *reports.Report) { r.Scenarios, r.Shard = nil, reports.Shard{Index: 4, Count: 4} }),
		Entry("an inconclusive scenario", verdict.Inconclusive, func(r *reports.Report) { r.Scenarios[0].Status = verdict.Inconclusive }),
		Entry("a scenario with no status", verdict.Inconclusive, func(r *reports.Report) { r.Scenarios[0].Status = "" }),
		Entry("a broken environment", verdict.Inconclusive, func(r *reports.Report) { r.Error = "etcd died" }),
		Entry("the caller's reason", verdict.Inconclusive, func(r *reports.Report) { r.Doubts = []string{"interrupted"} }),
		Entry("an unchecked transition", verdict.Pass, func(r *reports.Report) { r.Coverage.Planned = []string{"a>"} }),
		Entry("a failed step", verdict.Fail, func(r *reports.Report) { r.Scenarios[0].Failure = "not so" }),
		Entry("a finding and a broken environment", verdict.Fail, func(r *reports.Report) {
			r.Findings, r.Error = []reports.Finding{{Finding: Fight()}}, "etcd died"
		}),
		Entry("a finding that only a scenario holds", verdict.Fail, func(r *reports.Report) { r.Scenarios[0] = Via("a", Fight()) }),
		Entry("an accepted finding", verdict.Pass, func(r *reports.Report) { r.Scenarios[0] = Via("a", Known(Fight(), verdict.Accepted)) }),
		Entry("a repeat whose original is missing", verdict.Fail, func(r *reports.Report) { r.Scenarios[0] = Via("a", Known(Fight(), verdict.Repeated)) }),
	)

	It("keeps the failing one of several copies, with any copy's feature", func() {
		r := Run(Via("b a", Known(Fight(), verdict.Repeated)), Via("a b", Fight()))
		r.Findings[1].Feature = ""
		Expect(Concluded(r, nil).Findings).To(Equal([]reports.Finding{
			{Finding: Fight(), Scenario: "a then b", Trace: TraceName, Feature: "findings/fight.feature"},
		}))
	})

	It("lets order dependence explain a probe's change", func() {
		r := Run(Via("a", Judged(trace.NotIdempotent, SharedCRD)))
		r.Findings = append(r.Findings, reports.Finding{Finding: Judged(trace.OrderDependence, SharedCRD)})
		Expect(Concluded(r, nil).Findings).To(ConsistOf(HaveField("Class", trace.OrderDependence)))
	})

	It("counts distinct transitions, and lists planned ones that were not reached", func() {
		r := Run(Via("a b"), Via("a c"))
		r.Scenarios[0].Steps = append(r.Scenarios[0].Steps, verdict.Step{Step: trace.Step{Kind: trace.Probe}, Status: verdict.Pass})
		r.Coverage.Planned = []string{"a>", ">a", ">a"}
		Expect(Concluded(r, nil).Coverage).To(Equal(reports.Coverage{
			Transitions: 3, Checked: []string{">a", "a>a+b", "a>a+c"}, Planned: []string{">a", "a>"}, Unchecked: []string{"a>"}, Probes: 1,
		}))
	})

	It("withdraws its own reasons for no verdict, but not the caller's, once their cause is gone", func() {
		r := Run()
		r.Doubts = []string{"interrupted"}
		Expect(Concluded(r, nil).Doubts).To(Equal([]string{"interrupted", "no scenario ran"}))
		r.Scenarios = append(r.Scenarios, Via("a"))
		Expect(Concluded(r, nil).Doubts).To(Equal([]string{"interrupted"}))
	})

	It("reports stale and expired accept entries, but a shard calls none stale", func() {
		r := Eventful()
		Expect(r.StaleAccept).To(ConsistOf(HaveField("Class", trace.Churn)))
		Expect(r.ExpiredAccept).To(ConsistOf(HaveField("Class", trace.Fight)))
		r.Shard = reports.Shard{Index: 1, Count: 2}
		Expect(Concluded(r, nil).StaleAccept).To(BeEmpty())
	})

	Describe("under --repeat", func() {
		It("reports attempts that differ as flaky, and does not pass", func() {
			r := Concluded(Run(Attempt(2, Via("a", Fight())), Attempt(1, Via("a")), Attempt(1, Via("b")), Attempt(2, Via("b"))), nil)
			Expect(r.Flaky).To(Equal([]reports.Flaky{{Name: "a", File: "order.feature", Line: 3, Attempts: []verdict.Status{verdict.Pass, verdict.Fail}}}))
			Expect(r.Status).To(Equal(verdict.Fail))
		})

		It("does not take a finding that was masked as a repeat for a pass", func() {
			r := Run(Attempt(1, Via("a", Fight())), Attempt(2, Via("a", Known(Fight(), verdict.Repeated))))
			Expect(Concluded(r, nil).Flaky).To(BeEmpty())
		})

		It("does not take the rows of an outline for attempts", func() {
			Expect(Concluded(Run(Via("a", Fight()), Via("a")), nil).Flaky).To(BeEmpty())
		})
	})
})
