package reports_test

import (
	"encoding/json"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/reports"
)

func attempt(n int, s reports.Scenario) reports.Scenario {
	s.Attempt = n
	return s
}

func asJSON(r *reports.Report) string {
	GinkgoHelper()
	data, err := json.Marshal(r)
	Expect(err).NotTo(HaveOccurred())
	return string(data)
}

var _ = Describe("Conclude", func() {
	DescribeTable("sets the status",
		func(want verdict.Status, spoil func(*reports.Report)) {
			r := run(via("a b"))
			spoil(r)
			Expect(concluded(r, nil).Status).To(Equal(want))
		},
		Entry("all is well", verdict.Pass, func(*reports.Report) {}),
		Entry("no scenarios", verdict.Inconclusive, func(r *reports.Report) { r.Scenarios = nil }),
		Entry("a shard with no scenarios", verdict.Pass, func(r *reports.Report) { r.Scenarios, r.Shard = nil, reports.Shard{Index: 4, Count: 4} }),
		Entry("an inconclusive scenario", verdict.Inconclusive, func(r *reports.Report) { r.Scenarios[0].Status = verdict.Inconclusive }),
		Entry("a scenario with no status", verdict.Inconclusive, func(r *reports.Report) { r.Scenarios[0].Status = "" }),
		Entry("a broken environment", verdict.Inconclusive, func(r *reports.Report) { r.Error = "etcd died" }),
		Entry("the caller's doubt", verdict.Inconclusive, func(r *reports.Report) { r.Doubts = []string{"interrupted"} }),
		Entry("an unchecked transition", verdict.Pass, func(r *reports.Report) { r.Coverage.Planned = []string{"a>"} }),
		Entry("a failed step", verdict.Fail, func(r *reports.Report) { r.Scenarios[0].Failure = "not so" }),
		Entry("a finding and a doubt", verdict.Fail, func(r *reports.Report) {
			r.Findings, r.Error = []reports.Finding{{Finding: fight()}}, "etcd died"
		}),
		Entry("a finding that only a scenario holds", verdict.Fail, func(r *reports.Report) { r.Scenarios[0] = via("a", fight()) }),
		Entry("an accepted finding", verdict.Pass, func(r *reports.Report) { r.Scenarios[0] = via("a", known(fight(), verdict.Accepted)) }),
		Entry("a repeat whose original is missing", verdict.Fail, func(r *reports.Report) { r.Scenarios[0] = via("a", known(fight(), verdict.Repeated)) }),
	)

	It("keeps the failing one of several copies, with any copy's feature", func() {
		r := run(via("b a", known(fight(), verdict.Repeated)), via("a b", fight()))
		r.Findings[1].Feature = ""
		Expect(concluded(r, nil).Findings).To(Equal([]reports.Finding{
			{Finding: fight(), Scenario: "a then b", Trace: traceName, Feature: "findings/fight.feature"},
		}))
	})

	It("lets order dependence explain a probe's change", func() {
		r := run(via("a", judged(trace.NotIdempotent, sharedCRD)))
		r.Findings = append(r.Findings, reports.Finding{Finding: judged(trace.OrderDependence, sharedCRD)})
		Expect(concluded(r, nil).Findings).To(ConsistOf(HaveField("Class", trace.OrderDependence)))
	})

	It("counts distinct transitions, and lists planned ones that were not reached", func() {
		r := run(via("a b"), via("a c"))
		r.Scenarios[0].Steps = append(r.Scenarios[0].Steps, verdict.Step{Step: trace.Step{Kind: trace.Probe}, Status: verdict.Pass})
		r.Coverage.Planned = []string{"a>", ">a", ">a"}
		Expect(concluded(r, nil).Coverage).To(Equal(reports.Coverage{
			Transitions: 3, Checked: []string{">a", "a>a+b", "a>a+c"}, Planned: []string{">a", "a>"}, Unchecked: []string{"a>"}, Probes: 1,
		}))
	})

	It("withdraws its own doubts, but not the caller's, once their cause is gone", func() {
		r := run()
		r.Doubts = []string{"interrupted"}
		Expect(concluded(r, nil).Doubts).To(Equal([]string{"interrupted", "no scenario ran"}))
		r.Scenarios = append(r.Scenarios, via("a"))
		Expect(concluded(r, nil).Doubts).To(Equal([]string{"interrupted"}))
	})

	It("reports stale and expired accept entries, but a shard calls none stale", func() {
		r := eventful()
		Expect(r.StaleAccept).To(ConsistOf(HaveField("Class", trace.Churn)))
		Expect(r.ExpiredAccept).To(ConsistOf(HaveField("Class", trace.Fight)))
		r.Shard = reports.Shard{Index: 1, Count: 2}
		Expect(concluded(r, nil).StaleAccept).To(BeEmpty())
	})

	Describe("under --repeat", func() {
		It("reports attempts that differ as flaky, and does not pass", func() {
			r := concluded(run(attempt(2, via("a", fight())), attempt(1, via("a")), attempt(1, via("b")), attempt(2, via("b"))), nil)
			Expect(r.Flaky).To(Equal([]reports.Flaky{{Name: "a", File: "order.feature", Line: 3, Attempts: []verdict.Status{verdict.Pass, verdict.Fail}}}))
			Expect(r.Status).To(Equal(verdict.Fail))
			Expect(onTerminal(r)).To(ContainSubstring("Flaky scenarios:\n      a: pass, fail"))
		})

		It("does not take a finding that was masked as a repeat for a pass", func() {
			r := run(attempt(1, via("a", fight())), attempt(2, via("a", known(fight(), verdict.Repeated))))
			Expect(concluded(r, nil).Flaky).To(BeEmpty())
		})

		It("does not take the rows of an outline for attempts", func() {
			Expect(concluded(run(via("a", fight()), via("a")), nil).Flaky).To(BeEmpty())
		})
	})
})
