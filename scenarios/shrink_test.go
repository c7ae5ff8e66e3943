package scenarios_test

import (
	"errors"
	"hash/crc32"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/settle-harness/settle/scenarios"
)

var _ = Describe("Shrink", func() {
	It("ends at a failing route from which no step can go, trying each valid route once", property(func(t *rapid.T, g Gomega) {
		w := drawWorld(t)
		routes, err := w.Cover(w.Transitions(), scenarios.CoverOptions{Seed: rapid.Int64().Draw(t, "seed")})
		g.Expect(err).NotTo(HaveOccurred())
		route := routes[0][:rapid.IntRange(1, min(len(routes[0]), 20)).Draw(t, "length")]
		if rapid.Bool().Draw(t, "extra") {
			route = rapid.SampledFrom(w.Extras()).Draw(t, "scenario").Route
		}
		// Failures without any pattern leave the search no lucky guess.
		odds := rapid.Uint32Range(1, 12).Draw(t, "odds")
		fails := func(r scenarios.Route) bool {
			return r.String() == route.String() || crc32.ChecksumIEEE([]byte(r.String()))%odds == 0
		}

		tried := map[string]bool{route.String(): true, "": true}
		shrunk, err := w.Shrink(route, func(r scenarios.Route) (bool, error) {
			w.walk(g, r)
			g.Expect(tried[r.String()]).To(BeFalse(), "tried again: %s", r)
			tried[r.String()] = true
			return fails(r), nil
		})
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(fails(shrunk)).To(BeTrue())
		for i := range shrunk {
			shorter := slices.Concat(shrunk[:i], shrunk[i+1:])
			if _, err := w.Walk(shorter); err == nil && len(shorter) > 0 {
				g.Expect(fails(shorter)).To(BeFalse(), "step %d can go from: %s", i+1, shrunk)
			}
		}
	}))

	DescribeTable("needs few tries after a long tour", func(bad func(scenarios.Transition) bool, limit int, want ...string) {
		model := newModel(independent(3)...)
		firstFailure := func(route scenarios.Route) int {
			transitions, err := model.Walk(route)
			Expect(err).NotTo(HaveOccurred())
			return slices.IndexFunc(transitions, bad)
		}
		for seed := range int64(20) {
			routes, err := model.Cover(model.Transitions(), scenarios.CoverOptions{Seed: seed})
			Expect(err).NotTo(HaveOccurred())
			tries := 0
			Expect(model.Shrink(routes[0][:firstFailure(routes[0])+1], func(route scenarios.Route) (bool, error) {
				tries++
				return firstFailure(route) >= 0, nil
			})).To(Equal(parseRoute(want...)))
			Expect(tries).To(BeNumerically("<=", limit))
		}
	},
		Entry("for two components that fight", func(t scenarios.Transition) bool { return t.To == "c0+c1" || t.To == "c0+c1+c2" },
			7, "I install c0 and c1"),
		Entry("for a leak", func(t scenarios.Transition) bool {
			return slices.Contains(t.From.Names(), "c2") && !slices.Contains(t.To.Names(), "c2")
		}, 10, "I install c2", "I uninstall c2"),
	)

	It("keeps its progress when a try breaks", func() {
		broken, tries := errors.New("no cluster"), 0
		route, err := newModel(independent(3)...).Shrink(parseRoute("I install c0", "I install c1 and c2"), func(scenarios.Route) (bool, error) {
			if tries++; tries > 1 {
				return false, broken
			}
			return true, nil
		})
		Expect(err).To(MatchError(broken))
		Expect(route).To(Equal(parseRoute("I install c1 and c2")))
	})
})
