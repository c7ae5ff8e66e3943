package runner

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/settle-harness/settle/cmd/settle/internal/feature"
	"github.com/settle-harness/settle/harness"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/reports"
	"github.com/settle-harness/settle/steps"
)

// twoRoutes returns the scenarios that show a difference between end states.
func twoRoutes(f verdict.Finding) (cases []feature.Case) {
	for i, name := range []string{"One component at a time", "Another route to the same components"} {
		scenario := trace.Scenario{Name: name, Tags: []string{harness.NoProbeTag}}
		cases = append(cases, feature.FromRoute(scenario, f.Routes[i], "the end state is the same on every route"))
	}
	return cases
}

var unsafeInName = regexp.MustCompile(`[^a-z0-9]+`)

// fileName is like fight-servingruntimes.
func fileName(f verdict.Finding) string {
	const longest = 60
	name := f.Object.Kind + "-" + f.Object.Name
	if f.Object.IsCRD() {
		name, _, _ = strings.Cut(f.Object.Name, ".")
	}
	name = unsafeInName.ReplaceAllString(strings.ToLower(name), "-")
	return string(f.Class) + "-" + strings.Trim(name[:min(len(name), longest)], "-")
}

// saveFindings writes a feature for each finding that the report will show.
func (r *runner) saveFindings() error {
	dir := filepath.Join(r.OutDir, "findings")
	var all []verdict.Finding
	for _, f := range r.report.Findings {
		all = append(all, f.Finding)
	}
	saved, taken := map[string]string{}, map[string]bool{}
	for _, f := range verdict.Distinct(all) {
		cases := slices.Clone(r.shows[f.Fingerprint])
		if len(cases) == 0 {
			continue
		}
		name := fileName(f)
		if taken[name] {
			name += f.Fingerprint[len(f.Class):]
		}
		for i, c := range cases {
			result := trace.Result{Lines: c.Lines}
			r.Secrets.ScrubResult(&result)
			for j, line := range result.Lines {
				result.Lines[j] = steps.Relocate(line, filepath.Dir(c.File), dir)
			}
			cases[i].Name, cases[i].Lines = r.Secrets.Scrub(c.Name), result.Lines
		}
		text := feature.Render(reports.Text(fmt.Sprintf("No %s on %s", f.Class, f.Object)), reports.FormatFinding(f), cases...)
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, name+".feature"), []byte(text), 0o644); err != nil {
			return err
		}
		saved[f.Fingerprint], taken[name] = "findings/"+name+".feature", true
	}
	for i, f := range r.report.Findings {
		r.report.Findings[i].Feature = saved[f.Fingerprint]
	}
	return nil
}

// scrubReport takes every secret value that the run has learned out of its report.
func scrubReport(report *reports.Report, secrets *record.Secrets) {
	report.Error, report.Doubts = secrets.Scrub(report.Error), secrets.ScrubAll(report.Doubts)
	report.RerunFlags, report.Unchecked = secrets.ScrubAll(report.RerunFlags), secrets.ScrubAll(report.Unchecked)
	for i, f := range report.Findings {
		report.Findings[i].Finding, report.Findings[i].Scenario = f.Scrubbed(secrets), secrets.Scrub(f.Scenario)
	}
	for i, s := range report.Scenarios {
		report.Scenarios[i].Scenario = s.Scrubbed(secrets)
	}
}
