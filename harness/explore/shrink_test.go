package explore_test

import (
	"slices"
	"strconv"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/settle-harness/settle/harness/explore"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/reports"
	"github.com/settle-harness/settle/scenarios"
)

var _ = Describe("Shrinking", func() {
	It("leaves a route of one step as it is", func(ctx SpecContext) {
		f := &fake{model: model("a", "b", "c"), operator: func(scenarios.Route) outcome { return outcome{finding: "a"} }}
		plan, options := orders(f.model), f.options()
		plan.Transitions, plan.Extras = nil, []scenarios.Scenario{{Name: "all", Route: scenarios.Route{{Install: []string{"a", "b", "c"}}}}}
		options.OnShrink = func(verdict.Finding) { Fail("it announced a shrink") }
		Expect(explore.Explore(ctx, options, plan, new(reports.Report))).To(HaveKey("leak-a"))
		Expect(f.ran).To(HaveLen(1))
	})

	It("takes no more steps than the search did", func(ctx SpecContext) {
		tried := 0
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			f := &fake{model: model("a", "b", "c")}
			depths := rapid.SliceOfN(rapid.IntRange(2, 30), 1, 4).Draw(t, "the lengths of the routes that fail")
			f.operator = func(route scenarios.Route) outcome {
				if slices.Contains(depths, len(route)) {
					return outcome{finding: strconv.Itoa(len(route))}
				}
				return outcome{}
			}
			plan, report := orders(f.model), new(reports.Report)
			plan.Extras = nil
			g := NewWithT(t)
			g.Expect(explore.Explore(ctx, f.options(), plan, report)).Error().NotTo(HaveOccurred())
			searched, shrunk := 0, 0
			for _, s := range report.Scenarios {
				searched += 1 + len(slices.DeleteFunc(s.Lines, func(l trace.Line) bool { return !l.Ran }))
			}
			for _, c := range f.ran {
				if c.Purpose == trace.Trial {
					shrunk, tried = shrunk+1+len(c.Steps()), tried+1
				}
			}
			g.Expect(shrunk).To(BeNumerically("<=", searched))
		})
		Expect(tried).NotTo(BeZero())
	})
})
