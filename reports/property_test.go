package reports_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/settle-harness/settle/harness/verdict"
	. "github.com/settle-harness/settle/internal/reporttest"
	"github.com/settle-harness/settle/reports"
)

var _ = Describe("For any run", func() {
	It("JUnit and Cucumber JSON agree with the status", func() {
		ForSeeds(80, func(seed int) {
			r := Run(AnyRun.Example(seed)...)
			if seed%2 == 0 {
				Concluded(r, Concluded(Run(AnyRun.Example(-seed-1)...), nil))
			}
			dir := render(Concluded(r, nil), nil)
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
		ForSeeds(25, func(seed int) {
			all := AnyRun.Example(seed)
			whole, cut := Concluded(Run(all...), nil), seed%(len(all)+1)
			dirs := []string{stored(AsShard(2, 2, Run(all[cut:]...)), nil), stored(AsShard(1, 2, Run(all[:cut]...)), nil)}
			r, _, err := reports.Merge(dirs, GinkgoT().TempDir())
			Expect(err).NotTo(HaveOccurred())
			Expect(Concluded(r, nil).Status).To(Equal(whole.Status), "seed %d", seed)
			Expect(r.Fingerprints()).To(Equal(whole.Fingerprints()), "seed %d", seed)
			Expect(r.Coverage).To(Equal(whole.Coverage), "seed %d", seed)
			Expect(r.Flaky).To(Equal(whole.Flaky), "seed %d", seed)
		})
	})
})

var _ = It("Text makes any bytes one inert line, and leaves that alone", func() {
	anyText := rapid.OneOf(rapid.String(), rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) }))
	ForSeeds(500, func(seed int) {
		safe := reports.Text(anyText.Example(seed))
		Expect(safe).To(And(Satisfy(inert), Not(ContainSubstring("\n")), Equal(reports.Text(safe))), "seed %d", seed)
	})
})
