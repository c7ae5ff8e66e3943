package profile

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("Condition", func() {
	holds := func(source string) (bool, error) {
		condition, err := NewCondition(source)
		Expect(err).NotTo(HaveOccurred())
		return condition.Holds(map[string]any{
			"replicas":   int64(2),
			"conditions": []any{map[string]any{"type": "Ready", "status": "True"}},
			"many":       make([]any, 200),
		})
	}

	It("evaluates over the object", func() {
		Expect(holds(`object.conditions.exists(c, c.type == "Ready" && c.status == "True")`)).To(BeTrue())
		Expect(holds(`object.replicas > 2.5`)).To(BeFalse())
		Expect(holds(`object.?status.phase.orValue("") == "Ready"`)).To(BeFalse())
	})

	DescribeTable("fails", func(source, cause string) {
		Expect(holds(source)).Error().To(MatchError(ContainSubstring(cause)))
	},
		Entry("on a missing field", "object.status.ready", "no such key"),
		Entry("on another type", "object.replicas", "not true or false"),
		Entry("beyond the cost limit", "object.many.all(a, object.many.all(b, object.many.all(c, c == b)))", "cost limit"),
	)
})
