package trace_test

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/trace"
)

var _ = Describe("The table of classes", func() {
	It("has one row for each class, with a name that fits a fingerprint and a fix", func() {
		Expect(slices.Compact(slices.Sorted(slices.Values(trace.Classes())))).To(HaveLen(len(trace.Classes())))
		for _, class := range trace.Classes() {
			Expect(string(class)).To(MatchRegexp(`^[a-z]+(-[a-z]+)*$`))
			Expect(class.Info()).To(And(HaveField("Class", class), HaveField("Fix", Not(BeEmpty()))))
		}
	})

	It("explains no class by itself, nor by another without what explains that one, so that one finding always remains", func() {
		for _, class := range trace.Classes() {
			for _, cause := range class.Info().ExplainedBy {
				Expect(cause).To(BeElementOf(trace.Classes()))
				Expect(cause).NotTo(Equal(class))
				Expect(class.Info().ExplainedBy).To(ContainElements(cause.Info().ExplainedBy))
			}
		}
	})

	It("gives an empty row for a class of a later release", func() {
		Expect(trace.Class("later").Info()).To(Equal(trace.ClassInfo{Class: "later"}))
	})
})
