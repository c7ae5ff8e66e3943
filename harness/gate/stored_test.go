package gate_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	. "github.com/settle-harness/settle/internal/reporttest"
	"github.com/settle-harness/settle/reports"
)

// Baselines outlive releases. These files are never to be regenerated.
var _ = Describe("The gate, given a stored report,", func() {
	released := func() *reports.Report {
		r, err := reports.Read("testdata/stored-report.json")
		Expect(err).NotTo(HaveOccurred())
		return r
	}

	It("opens a version 1 report, and gates on it", func() {
		base, err := reports.Read("testdata/report-v1.json")
		Expect(err).NotTo(HaveOccurred())
		Expect(base.Coverage.Transitions).To(Equal(5))
		Expect(base.Findings[0].Object).To(Equal(SharedCRD))
		Expect(base.Findings).To(ContainElement(And(HaveField("Class", trace.Leak), HaveField("Known.Source", verdict.Accepted))))

		r := Concluded(Run(Via("kserve modelmesh", Fight()), Counting(99, 2, Via("modelmesh"))), base)
		Expect(r.Failing()).To(BeEmpty())
		Expect(r.Gate.Rises).To(ConsistOf(HaveField("Before", 20)))
	})

	It("concludes a real run as the release that wrote it did", func() {
		Expect(released().Status).To(Equal(verdict.Fail))
		Expect(AsJSON(Concluded(released(), nil))).To(MatchJSON(AsJSON(released())))
		Expect(released().Tested()).To(Equal("settle's reference operator, with the fault ownerless-webhook"))
	})

	It("passes that run against itself, and fails it with one more finding", func() {
		same := Concluded(released(), released())
		Expect(same.Status).To(Equal(verdict.Pass))
		Expect(same.Findings).To(ConsistOf(HaveField("Known.Source", verdict.InBaseline)))
		Expect(same.Gate.Compared).To(BeNumerically(">", 0))

		worse := released()
		worse.Findings = append(worse.Findings, reports.Finding{Finding: Fight()})
		Expect(Concluded(worse, released()).Failing()).To(ConsistOf(HaveField("Class", trace.Fight)))
	})
})
