package explore

import (
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/reports"
)

// Scrub takes every secret value that a run has learned out of its report.
func Scrub(report *reports.Report, secrets *record.Secrets) {
	report.Error, report.Doubts = secrets.Scrub(report.Error), secrets.ScrubAll(report.Doubts)
	report.RerunFlags, report.Unchecked = secrets.ScrubAll(report.RerunFlags), secrets.ScrubAll(report.Unchecked)
	for i, f := range report.Findings {
		report.Findings[i].Finding, report.Findings[i].Scenario = f.Scrubbed(secrets), secrets.Scrub(f.Scenario)
	}
	for i, s := range report.Scenarios {
		report.Scenarios[i].Scenario = s.Scrubbed(secrets)
	}
}
