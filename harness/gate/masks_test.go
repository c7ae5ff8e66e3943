package gate_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	. "github.com/settle-harness/settle/internal/reporttest"
	"github.com/settle-harness/settle/reports"
)

var _ = Describe("The gate, with masks,", func() {
	strict := func(r *reports.Report) *reports.Report {
		r.Strict = true
		return r
	}
	leaks := func(names ...string) *reports.Report {
		var findings []verdict.Finding
		for _, name := range names {
			f := Judged(trace.Leak, ConfigMap(name))
			f.Step = "I install a"
			findings = append(findings, f)
		}
		return Run(Via("a", findings...))
	}

	It("fails a strict run on a new warning, and not on the baseline's", func() {
		warned := func() *reports.Report { return Run(Via("a", Warning())) }
		Expect(Gated(Run(Via("a")), warned()).Status).To(Equal(verdict.Pass))
		Expect(Gated(Run(Via("a")), strict(warned())).Status).To(Equal(verdict.Fail))
		Expect(Gated(warned(), strict(warned()))).To(And(
			HaveField("Status", verdict.Pass), HaveField("Warnings", BeEmpty()), HaveField("Findings", ConsistOf(HaveField("Known.Source", verdict.InBaseline)))))
	})

	It("still compares the counts of a run that has a warning", func() {
		Expect(Gated(Run(Via("a", Warning())), Run(Counting(99, 2, Via("a", Warning())))).Gate.Rises).To(HaveLen(1))
	})

	It("compares each object of a finding on its own", func() {
		base := Concluded(leaks("x", "y", "z"), nil)
		Expect(base.Findings).To(HaveLen(1))
		Expect(AsJSON(Concluded(Concluded(leaks("x", "y", "z"), nil), nil))).To(Equal(AsJSON(base)))
		Expect(Concluded(leaks("z", "y"), base).Status).To(Equal(verdict.Pass))
		Expect(Concluded(leaks("z", "new"), base).Failing()).To(ConsistOf(And(HaveField("Object.Name", "new"), HaveField("Others", BeEmpty()))))
	})

	It("counts no step behind a mask as checked, and does not take that for lost coverage", func() {
		masked := Via("a b")
		masked.Steps[1].Unchecked = "the end state, behind a mask"
		r := Gated(Run(Via("a b")), Run(masked))
		Expect(r.Coverage).To(And(HaveField("Checked", ConsistOf(">a")), HaveField("Unchecked", ConsistOf("a>a+b"))))
		Expect(r.Unchecked).To(ConsistOf("the end state, behind a mask"))
		Expect(r.Status).To(Equal(verdict.Pass))
	})
})
