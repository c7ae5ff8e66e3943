package explore_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/settle-harness/settle/harness/explore"
	"github.com/settle-harness/settle/harness/gate"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/reports"
	"github.com/settle-harness/settle/scenarios"
)

func last(route scenarios.Route) scenarios.Step { return route[len(route)-1] }

func leaksOnUninstalling(component string) func(scenarios.Route) outcome {
	return func(route scenarios.Route) outcome {
		if slices.Contains(last(route).Uninstall, component) {
			return outcome{finding: component}
		}
		return outcome{}
	}
}

func names(report *reports.Report) (all []string) {
	for _, s := range report.Scenarios {
		all = append(all, s.Name)
	}
	return all
}

var _ = Describe("Explore", func() {
	var (
		f       *fake
		options explore.Options
		plan    explore.Plan
		report  *reports.Report
	)
	BeforeEach(func() {
		f = &fake{model: model("a", "b", "c")}
		options, plan, report = f.options(), orders(f.model), new(reports.Report)
	})
	run := func(ctx context.Context) explore.Reproductions {
		GinkgoHelper()
		reproductions, err := explore.Explore(ctx, options, plan, report)
		Expect(err).NotTo(HaveOccurred())
		gate.Conclude(report, nil)
		return reproductions
	}

	It("covers every transition on several clusters, and runs each extra once", func(ctx SpecContext) {
		options.Parallel = 3
		plan.Extras = plan.Extras[:5]
		run(ctx)
		Expect(f.started).To(Equal(3))
		Expect(f.ran).To(HaveLen(3 + 5))
		Expect(report.Coverage.Unchecked).To(BeEmpty())
		Expect(report.Status).To(Equal(verdict.Pass))
	})

	It("goes past a finding, covers the rest, and keeps the shortest route to it", func(ctx SpecContext) {
		f.operator, plan.Extras = leaksOnUninstalling("b"), nil
		shown := run(ctx)
		Expect(report.Findings).To(HaveLen(1))
		Expect(report.Coverage.Transitions).To(Equal(56))
		Expect(explore.Render("", "", shown["leak-b"]...)).To(HaveSuffix("When I install b\n    And I uninstall b\n    Then nothing has leaked\n"))
	})

	It("keeps the route as it ran if it is not to shrink", func(ctx SpecContext) {
		f.operator, plan.Shrink = leaksOnUninstalling("b"), false
		shown := run(ctx)["leak-b"][0]
		Expect(shown.Route).To(Equal(f.ran[0].Route[:len(shown.Route)]))
		Expect(last(shown.Route).Uninstall).To(ContainElement("b"))
		Expect(f.ran).NotTo(ContainElement(HaveField("Purpose", trace.Trial)))
	})

	It("shrinks a difference from the typed route, and tries a race three times", func(ctx SpecContext) {
		f.differs = func(route scenarios.Route) bool {
			return slices.ContainsFunc(route, func(s scenarios.Step) bool { return slices.Contains(s.Install, "b") && slices.Contains(s.Install, "c") })
		}
		shown := run(ctx)["order-dependence-shared"]
		Expect(shown).To(HaveLen(2))
		Expect(explore.Render("", "", shown[1])).To(HaveSuffix("When I install b and c\n    Then the end state is the same on every route\n"))
		Expect(slices.DeleteFunc(f.ran, func(c explore.Case) bool { return c.Purpose != trace.Trial || c.Route.String() != "I install b and c" })).To(HaveLen(3))
	})

	It("keeps the older version at the head of a shrunk upgrade", func(ctx SpecContext) {
		f.differs = func(route scenarios.Route) bool { return last(route).Action == scenarios.Upgrade }
		run(ctx)
		Expect(report.Findings[0].Routes[1]).To(Equal([]string{`the operator starts at version "old"`, "I upgrade the operator"}))
	})

	It("leaves a transition with no verdict unchecked, and covers the others", func(ctx SpecContext) {
		plan.Extras = nil
		f.operator = func(route scenarios.Route) outcome {
			return outcome{inconclusive: last(route).Text() == "I install a, b and c"}
		}
		run(ctx)
		Expect(report.Coverage.Unchecked).To(ConsistOf(">a+b+c"))
		Expect(report.Status).To(Equal(verdict.Inconclusive))
	})

	It("ends although every step finds something new, with no title twice", func(ctx SpecContext) {
		f.operator = func(scenarios.Route) outcome { return outcome{finding: strconv.Itoa(len(f.ran))} }
		plan.Shrink = false
		run(ctx)
		all := names(report)
		Expect(slices.Compact(slices.Sorted(slices.Values(all)))).To(HaveLen(len(all)))
		Expect(all).NotTo(ContainElement(MatchRegexp("past what was found.*past what was found")))
		Expect(report.Coverage.Unchecked).NotTo(BeEmpty())
		Expect(report.Unchecked).To(ContainElement(ContainSubstring("each try found something new")))
	})

	It("stays within its bound whatever the operator does", func(ctx SpecContext) {
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			f := &fake{model: model("a", "b")}
			script, steps := rapid.SliceOfN(rapid.IntRange(0, 4), 1, 30).Draw(t, "script"), 0
			f.operator = func(scenarios.Route) outcome {
				steps++
				return []outcome{{}, {}, {finding: "same"}, {finding: strconv.Itoa(steps)}, {inconclusive: true}}[script[steps%len(script)]]
			}
			plan := orders(f.model)
			plan.Shrink = false
			g := NewWithT(t)
			g.Expect(explore.Explore(ctx, f.options(), plan, new(reports.Report))).Error().NotTo(HaveOccurred())
			g.Expect(len(f.ran)).To(BeNumerically("<=", (explore.MaxSetbacks+1)*(len(plan.Transitions)+len(plan.Extras))))
		})
	})

	It("begins nothing after the first failure if it is to fail fast", func(ctx SpecContext) {
		f.operator, options.FailFast = leaksOnUninstalling("a"), true
		run(ctx)
		Expect(f.ran).To(HaveLen(1))
		Expect(report.Status).To(Equal(verdict.Fail))
	})

	It("says what its budget left", func(ctx SpecContext) {
		plan.Budget = time.Nanosecond
		run(ctx)
		Expect(report.Unchecked).To(ConsistOf(ContainSubstring("budget")))
		Expect(report.Status).To(Equal(verdict.Inconclusive))
	})

	It("returns the error that stopped it, and keeps what it had", func(ctx SpecContext) {
		broken := errors.New("etcd has ended")
		f.operator = func(scenarios.Route) outcome { return []outcome{{}, {err: broken}}[len(f.ran)-1] }
		_, err := explore.Explore(ctx, options, plan, report)
		Expect(err).To(MatchError(broken))
		Expect(report.Scenarios).To(HaveExactElements(HaveField("Status", verdict.Pass), HaveField("Status", verdict.Inconclusive)))
	})

	It("is inconclusive if it is interrupted", func(ctx SpecContext) {
		interruptible, interrupt := context.WithCancel(ctx)
		options.OnScenario = func(verdict.Scenario) { interrupt() }
		run(interruptible)
		Expect(f.ran).To(HaveLen(1))
		Expect(report.Doubts).To(ContainElement("the run was interrupted"))
	})

	It("saves a feature beside, and never over, another file of its name", func(ctx SpecContext) {
		f.operator = leaksOnUninstalling("b")
		shown, out := run(ctx), GinkgoT().TempDir()
		theirs := filepath.Join(out, "findings", "leak-configmap-b.feature")
		Expect(os.Mkdir(filepath.Dir(theirs), 0o755)).To(Succeed())
		Expect(os.WriteFile(theirs, []byte("theirs"), 0o644)).To(Succeed())
		for range 2 {
			Expect(shown.Save(report, out, func(c explore.Case, _ string) explore.Case { return c })).To(Succeed())
			Expect(report.Findings[0].Feature).To(Equal("findings/leak-configmap-b-2.feature"))
		}
		Expect(os.ReadFile(theirs)).To(BeEquivalentTo("theirs"))
	})
})

var _ = It("Run makes each attempt at each written scenario, and masks nothing", func(ctx SpecContext) {
	f := &fake{model: model("a"), operator: func(scenarios.Route) outcome { return outcome{finding: "a"} }}
	options, report := f.options(), new(reports.Report)
	options.Repeat = 2
	cases := []explore.Case{{Route: scenarios.Route{{Install: []string{"a"}}}}}
	Expect(explore.Run(ctx, options, cases, report)).To(HaveKey("leak-a"))
	Expect(report.Scenarios).To(HaveExactElements(HaveField("Attempt", 1), HaveField("Attempt", 2)))
	Expect(report.Scenarios).To(HaveEach(HaveField("Status", verdict.Fail)))
})
