package feature_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/cmd/settle/internal/feature"
	"github.com/settle-harness/settle/harness/trace"
)

var _ = Describe("Filter", func() {
	var cases []feature.Case
	for _, tags := range []string{"", "@a", "@b", "@a @c", "@no-probe"} {
		cases = append(cases, feature.Case{Scenario: trace.Scenario{Name: tags, Tags: strings.Fields(tags)}})
	}

	DescribeTable("keeps",
		func(expression string, want ...string) {
			kept, err := feature.Filter(cases, expression)
			Expect(err).NotTo(HaveOccurred())
			var names []string
			for _, c := range kept {
				names = append(names, c.Name)
			}
			Expect(names).To(ConsistOf(want))
		},
		Entry(nil, " ", "", "@a", "@b", "@a @c", "@no-probe"),
		Entry(nil, "no-probe", "@no-probe"),
		Entry(nil, "@a and not @c", "@a"),
		Entry(nil, "@b or @a and @c", "@b", "@a @c"),
		Entry(nil, "not (@a or @b)", "", "@no-probe"),
		Entry(nil, "@a,@b && ~@c", "@a", "@b"),
		Entry(nil, "@unknown"),
	)

	DescribeTable("refuses",
		func(expression string) {
			Expect(feature.Filter(cases, expression)).Error().To(MatchError(ContainSubstring("--tags")))
		},
		Entry(nil, "@a @b"), Entry(nil, "@a and"), Entry(nil, "(@a"), Entry(nil, "@a & @b"), Entry(nil, "@a,"),
	)
})
