package scenarios_test

import (
	"fmt"
	"slices"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/settle-harness/settle/scenarios"

	"github.com/settle-harness/settle/internal/testenv"
)

func TestScenarios(t *testing.T) { testenv.Run(t, "Scenarios") }

func property(check func(t *rapid.T, g Gomega)) func() {
	return func() { rapid.Check(GinkgoT(), func(t *rapid.T) { check(t, NewWithT(t)) }) }
}

func independent(count int) []scenarios.Component {
	components := make([]scenarios.Component, count)
	for i := range components {
		components[i] = scenarios.Component{Name: fmt.Sprintf("c%d", i), Unmanageable: true}
	}
	return components
}

func newModel(components ...scenarios.Component) *scenarios.Model {
	GinkgoHelper()
	model, err := scenarios.NewModel(components, []string{"v1"}, true)
	Expect(err).NotTo(HaveOccurred())
	return model
}

// world is a model with the rules that it was made from.
type world struct {
	*scenarios.Model
	components []scenarios.Component
}

func drawWorld(t *rapid.T) world {
	components := independent(rapid.IntRange(1, 7).Draw(t, "components"))
	for i := range components {
		for j := range i {
			before := components[i]
			switch rapid.IntRange(0, 7).Draw(t, "relation") {
			case 1:
				components[i].Requires = append(components[i].Requires, components[j].Name)
			case 2:
				components[i].Conflicts = append(components[i].Conflicts, components[j].Name)
			}
			if _, err := scenarios.NewModel(components, nil, false); err != nil {
				components[i] = before
			}
		}
	}
	components = rapid.Permutation(components).Draw(t, "order")
	return world{newModel(components...), components}
}

// walk follows a route, checking each state against the rules without the model's help.
func (w world) walk(g Gomega, route scenarios.Route) []scenarios.Transition {
	transitions, err := w.Walk(route)
	g.Expect(err).NotTo(HaveOccurred())
	for _, transition := range transitions {
		installed := transition.To.Names()
		for _, component := range w.components {
			if slices.Contains(installed, component.Name) {
				g.Expect(installed).To(ContainElements(component.Requires))
				g.Expect(installed).NotTo(ContainElement(BeElementOf(component.Conflicts)))
			}
		}
	}
	return transitions
}

func parseRoute(texts ...string) scenarios.Route {
	GinkgoHelper()
	var route scenarios.Route
	for _, text := range texts {
		step, err := parseStep(text)
		Expect(err).NotTo(HaveOccurred())
		route = append(route, step)
	}
	return route
}

var _ = Describe("Model", func() {
	type components = []scenarios.Component
	rules := components{{Name: "web", Requires: []string{"db"}}, {Name: "log"}, {Name: "db", Unmanageable: true}, {Name: "lite", Conflicts: []string{"db"}}}

	DescribeTable("refuses", func(given components, cause string) {
		Expect(scenarios.NewModel(given, nil, false)).Error().To(MatchError(ContainSubstring(cause)))
	},
		Entry("an unsafe name", components{{Name: "a+b"}}, "cannot name"),
		Entry("a repeated name", components{{Name: "a"}, {Name: "a"}}, "two components"),
		Entry("an unknown requirement", components{{Name: "a", Requires: []string{"b"}}}, "unknown"),
		Entry("a cycle", components{{Name: "a", Requires: []string{"b"}}, {Name: "b", Requires: []string{"a"}}}, "cycle"),
		Entry("a contradiction", components{{Name: "a", Requires: []string{"b"}}, {Name: "b", Conflicts: []string{"a"}}}, "never"),
		Entry("too many", independent(65), "limit"),
	)

	It("keys a transition by its sorted names", func() {
		Expect(scenarios.Transition{From: scenarios.NewState("b", "a"), To: scenarios.NewState("c", "b")}.Key()).To(Equal("a+b>b+c"))
		Expect(scenarios.Transition{To: "a"}.Key()).To(Equal(">a"))
	})

	It("reaches a state in the components' order, requirements first", func() {
		Expect(newModel(rules...).Canonical("db+log+web")).To(Equal(parseRoute("I install log", "I install db", "I install web")))
		Expect(newModel(rules...).Canonical("web")).Error().To(MatchError("web requires db"))
	})

	DescribeTable("refuses to walk", func(cause string, steps ...string) {
		Expect(newModel(rules...).Walk(parseRoute(steps...))).Error().To(MatchError(ContainSubstring(cause)))
	},
		Entry(nil, "web requires db", "I install web and db", "I uninstall db"),
		Entry(nil, "conflicts with", "I install lite", "I install db"),
		Entry(nil, "already installed", "I install db", "I leave db unmanaged", "I install db", "I install db"),
		Entry(nil, "not installed", "I install db", "I delete the top-level resource in the foreground", "I uninstall db"),
		Entry(nil, "first step", "I install db", `the operator starts at version "v1"`),
		Entry(nil, "current version", "I upgrade the operator"),
	)

	It("offers valid extra routes with distinct names", property(func(t *rapid.T, g Gomega) {
		w, names, tags := drawWorld(t), map[string]bool{}, map[string]bool{}
		for _, extra := range w.Extras() {
			w.walk(g, extra.Route)
			g.Expect(names).NotTo(HaveKey(extra.Name))
			names[extra.Name], tags[extra.Tags[0]] = true, true
		}
		g.Expect(tags).To(HaveLen(4))
	}))
})
