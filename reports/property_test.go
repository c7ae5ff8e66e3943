package reports_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/reports"
)

var anyScenario = rapid.Custom(func(t *rapid.T) reports.Scenario {
	finding := rapid.Custom(func(t *rapid.T) verdict.Finding {
		class := rapid.SampledFrom([]trace.Class{trace.Fight, trace.Leak, trace.NotIdempotent, trace.OrderDependence}).Draw(t, "class")
		source := rapid.SampledFrom([]verdict.Source{"", verdict.Accepted, verdict.Repeated, verdict.InBaseline}).Draw(t, "source")
		return known(judged(class, configMap(rapid.StringMatching("[xy]").Draw(t, "object"))), source)
	})
	components := rapid.Permutation([]string{"a", "b", "c"}).Draw(t, "order")[:rapid.IntRange(1, 3).Draw(t, "length")]
	s := route(components, rapid.SliceOfN(finding, 0, 2).Draw(t, "findings")...)
	if s.Status == verdict.Pass && rapid.IntRange(0, 9).Draw(t, "luck") == 9 {
		s.Status, s.Doubt = verdict.Inconclusive, "a gap"
	}
	return attempt(rapid.IntRange(1, 2).Draw(t, "attempt"), counting(rapid.IntRange(0, 80).Draw(t, "changes"), 2, s))
})

var anyRun = rapid.SliceOfN(anyScenario, 0, 4)

// forSeeds checks a property on the same examples in every run.
func forSeeds(n int, property func(seed int)) {
	for seed := range n {
		property(seed)
	}
}

var _ = Describe("For any run", func() {
	It("concluding again changes nothing", func() {
		forSeeds(200, func(seed int) {
			for _, baseline := range []*reports.Report{nil, concluded(run(anyRun.Example(-seed)...), nil)} {
				r := concluded(run(anyRun.Example(seed)...), baseline)
				once := asJSON(r)
				Expect(asJSON(concluded(r, baseline))).To(Equal(once), "seed %d", seed)
				Expect(asJSON(concluded(r, nil))).To(Equal(once), "seed %d", seed)
			}
		})
	})

	It("its own report as the baseline neither fails it nor shows a fix", func() {
		forSeeds(200, func(seed int) {
			r := gated(run(anyRun.Example(seed)...), run(anyRun.Example(seed)...))
			Expect(r.Status).NotTo(Equal(verdict.Fail), "seed %d", seed)
			Expect(r.Gate.Fixed).To(BeEmpty(), "seed %d", seed)
			Expect(r.Gate.Lost).To(BeEmpty(), "seed %d", seed)
		})
	})

	It("JUnit and Cucumber JSON agree with the status", func() {
		forSeeds(80, func(seed int) {
			r := run(anyRun.Example(seed)...)
			if seed%2 == 0 {
				r.Conclude(concluded(run(anyRun.Example(-seed-1)...), nil))
			}
			dir := render(concluded(r, nil), nil)
			suites := junitOf(dir)
			shown := verdict.Pass
			if suites.Failures > 0 {
				shown = verdict.Fail
			} else if suites.Errors > 0 {
				shown = verdict.Inconclusive
			}
			Expect(shown).To(Equal(r.Status), "seed %d", seed)
			Expect(strings.Contains(readFile(dir, "cucumber.json"), `"failed"`)).To(Equal(r.Status != verdict.Pass), "seed %d", seed)
		})
	})

	It("merged shards conclude as the whole does", func() {
		forSeeds(25, func(seed int) {
			all := anyRun.Example(seed)
			whole, cut := concluded(run(all...), nil), seed%(len(all)+1)
			dirs := []string{stored(asShard(2, 2, run(all[cut:]...)), nil), stored(asShard(1, 2, run(all[:cut]...)), nil)}
			r, err := reports.Merge(dirs, GinkgoT().TempDir())
			Expect(err).NotTo(HaveOccurred())
			Expect(concluded(r, nil).Status).To(Equal(whole.Status), "seed %d", seed)
			Expect(r.Fingerprints()).To(Equal(whole.Fingerprints()), "seed %d", seed)
			Expect(r.Coverage).To(Equal(whole.Coverage), "seed %d", seed)
			Expect(r.Flaky).To(Equal(whole.Flaky), "seed %d", seed)
		})
	})
})

var _ = It("Text makes any bytes one inert line, and leaves that alone", func() {
	anyText := rapid.OneOf(rapid.String(), rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) }))
	forSeeds(500, func(seed int) {
		safe := reports.Text(anyText.Example(seed))
		Expect(safe).To(And(Satisfy(inert), Not(ContainSubstring("\n")), Equal(reports.Text(safe))), "seed %d", seed)
	})
})
