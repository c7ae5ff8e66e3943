package explore

import (
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/reports"
)

// Scrub takes every credential out of a report.
func Scrub(report *reports.Report, secrets *record.Secrets) { *report = record.Clean(secrets, *report) }
