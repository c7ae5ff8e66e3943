package scenarios_test

import (
	"fmt"
	"slices"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/settle-harness/settle/scenarios"
)

func counts(transitions []scenarios.Transition) map[scenarios.Transition]int {
	all := map[scenarios.Transition]int{}
	for _, transition := range transitions {
		all[transition]++
	}
	return all
}

var _ = Describe("Cover", func() {
	It("tours a small model without a wasted step", property(func(t *rapid.T, g Gomega) {
		count := rapid.IntRange(1, scenarios.ExhaustiveUpTo).Draw(t, "components")
		w := world{Model: newModel(independent(count)...)}
		g.Expect(w.Transitions()).To(HaveLen([]int{0, 2, 12, 56, 240}[count]))
		routes, err := w.Cover(w.Transitions(), scenarios.CoverOptions{Seed: rapid.Int64().Draw(t, "seed")})
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(counts(w.walk(g, routes[0]))).To(Equal(counts(w.Transitions())))
	}))

	It("covers any subset within the rules, the same way each time", property(func(t *rapid.T, g Gomega) {
		w := drawWorld(t)
		options := scenarios.CoverOptions{Parts: rapid.IntRange(1, 5).Draw(t, "parts"), Seed: rapid.Int64().Draw(t, "seed")}
		wanted := slices.DeleteFunc(w.Transitions(), func(scenarios.Transition) bool { return rapid.Bool().Draw(t, "done") })
		routes, err := w.Cover(wanted, options)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(routes).To(HaveLen(min(options.Parts, len(wanted))))
		g.Expect(w.Cover(wanted, options)).To(Equal(routes))
		missing := counts(wanted)
		for _, route := range routes {
			g.Expect(len(route)).To(BeNumerically("<=", 2*(len(wanted)/len(routes)+1)))
			for _, transition := range w.walk(g, route) {
				delete(missing, transition)
			}
		}
		g.Expect(missing).To(BeEmpty())
	}))

	It("installs and uninstalls each component beside each other one", property(func(t *rapid.T, g Gomega) {
		w := drawWorld(t)
		together, installed, removed := map[[2]string]bool{}, map[[2]string]bool{}, map[[2]string]bool{}
		for _, transition := range w.Transitions() {
			from, to := transition.From.Names(), transition.To.Names()
			for _, a := range from {
				for _, b := range slices.Concat(from, to) {
					pair := [2]string{a, b}
					together[pair] = together[pair] || slices.Contains(from, b)
					installed[pair] = installed[pair] || slices.Contains(to, a) && !slices.Contains(from, b)
					removed[pair] = removed[pair] || slices.Contains(to, a) && !slices.Contains(to, b)
				}
			}
		}
		for _, a := range w.components {
			for _, b := range w.components {
				needed, both := w.closure(a.Name), slices.Concat(w.closure(a.Name), w.closure(b.Name))
				if _, err := w.Canonical(scenarios.NewState(both...)); err == nil && !slices.Contains(needed, b.Name) {
					pair := [2]string{a.Name, b.Name}
					g.Expect(together[pair] && installed[pair] && removed[pair]).To(BeTrue(), "%v", pair)
				}
			}
		}
	}))

	It("goes around what it should avoid", func() {
		avoid := []scenarios.Transition{{To: "c0+c1"}, {From: "c0", To: "c0+c1"}}
		Expect(newModel(independent(2)...).Cover([]scenarios.Transition{{From: "c0+c1", To: "c0"}}, scenarios.CoverOptions{Avoid: avoid})).
			To(ConsistOf(Equal(parseRoute("I install c1", "I install c0", "I uninstall c1"))))
	})

	It("takes an avoided step where there is no other", func() {
		Expect(newModel(independent(1)...).Cover([]scenarios.Transition{{From: "c0"}}, scenarios.CoverOptions{Avoid: []scenarios.Transition{{To: "c0"}}})).
			To(ConsistOf(Equal(parseRoute("I install c0", "I uninstall c0"))))
	})

	It("starts a large model with everything at once, and does work in proportion to its transitions", func() {
		cost := func(count int) float64 {
			model := newModel(independent(count)...)
			wanted := model.Transitions()
			var routes []scenarios.Route
			allocations := testing.AllocsPerRun(1, func() { routes, _ = model.Cover(wanted, scenarios.CoverOptions{}) })
			Expect(routes[0][0].Install).To(HaveLen(count))
			Expect(len(routes[0])).To(BeNumerically("~", len(wanted), 5))
			return allocations / float64(len(wanted))
		}
		Expect(cost(30)).To(BeNumerically("<", 1.5*cost(6)))
		Expect(cost(64)).To(BeNumerically("<", 1.5*cost(6)))
	})

	It("shards the whole into balanced parts", property(func(t *rapid.T, g Gomega) {
		w, count := drawWorld(t), rapid.IntRange(1, 9).Draw(t, "shards")
		var transitions []scenarios.Transition
		var extras []scenarios.Scenario
		for index := 1; index <= count; index++ {
			own, ownExtras, err := w.Shard(index, count)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(len(own)).To(BeNumerically("~", len(w.Transitions())/count, 1))
			transitions, extras = append(transitions, own...), append(extras, ownExtras...)
		}
		g.Expect(counts(transitions)).To(Equal(counts(w.Transitions())))
		g.Expect(extras).To(ConsistOf(w.Extras()))
		g.Expect(w.Shard(count+1, count)).Error().To(HaveOccurred())
	}))
})

func (w world) closure(name string) []string {
	names := []string{name}
	for _, required := range w.components[slices.IndexFunc(w.components, func(c scenarios.Component) bool { return c.Name == name })].Requires {
		names = append(names, w.closure(required)...)
	}
	return names
}

func BenchmarkCover(b *testing.B) {
	for _, count := range []int{3, 10, 30} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			model, err := scenarios.NewModel(independent(count), nil, false)
			if err != nil {
				b.Fatal(err)
			}
			wanted := model.Transitions()
			for b.Loop() {
				if _, err := model.Cover(wanted, scenarios.CoverOptions{}); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(wanted)), "ns/transition")
		})
	}
}
