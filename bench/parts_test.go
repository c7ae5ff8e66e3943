package bench

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/fixtures"
)

// BenchmarkParts times a default exploration of each reference operator, and gives the seconds for a case of each part.
func BenchmarkParts(b *testing.B) {
	for _, reference := range []string{"platform", "broker"} {
		b.Run(reference, func(b *testing.B) {
			run := settle(b, "explore", "--reference", reference)
			NewWithT(b).Expect(run.code).To(BeZero())
			b.ReportMetric(run.took.Seconds(), "s")
			for _, part := range run.report.Coverage.Parts {
				b.ReportMetric(float64(part.Run), "cases-"+string(part.Part))
				b.ReportMetric(part.Took.Seconds()/float64(max(part.Run, 1)), "s/case-"+string(part.Part))
			}
		})
	}
}

// BenchmarkNoMetrics times the 56 transitions of the reference operator with its metrics left out of the profile.
func BenchmarkNoMetrics(b *testing.B) {
	g := NewWithT(b)
	config, err := fixtures.Extract(b.TempDir())
	g.Expect(err).NotTo(HaveOccurred())
	text, err := os.ReadFile(config)
	g.Expect(err).NotTo(HaveOccurred())
	write(b, filepath.Dir(config), filepath.Base(config), regexp.MustCompile(`(?m)^  metrics:.*\n`).ReplaceAllString(string(text), ""))
	run := settle(b, "explore", "--transitions-only", "--parallel", "1", "--config", config)
	g.Expect([]int{run.code, run.report.Coverage.Transitions}).To(Equal([]int{0, 56}))
	b.ReportMetric(run.took.Seconds(), "s")
	b.ReportMetric(run.took.Seconds()/float64(len(run.report.Scenarios[0].Steps)), "s/step")
}
