package gate

import (
	"slices"
	"strings"

	"github.com/settle-harness/settle/internal/lists"
	"github.com/settle-harness/settle/reports"

	"github.com/settle-harness/settle/harness/verdict"
)

// explains reports whether a is the same cause as b, or accounts for it.
func explains(a, b verdict.Finding) bool { return b.Among([]string{a.Fingerprint}) }

// mask makes the baseline's findings known, and no others known through a baseline.
func mask(r *reports.Report, baseline *reports.Report) {
	had := baseline.Fingerprints()
	apply := func(f *verdict.Finding) {
		switch {
		case f.Known.Source == verdict.Accepted:
		case f.Among(had):
			f.Known = verdict.Known{Source: verdict.InBaseline}
		case f.Known.Source == verdict.InBaseline:
			f.Known = verdict.Known{}
		}
	}
	for i := range r.Findings {
		apply(&r.Findings[i].Finding)
	}
	for i := range r.Scenarios {
		s := &r.Scenarios[i]
		failed := len(s.Failing()) > 0
		s.Findings = slices.Clone(s.Findings)
		for j := range s.Findings {
			apply(&s.Findings[j])
		}
		switch {
		case len(s.Failing()) > 0:
			s.Status = verdict.Fail
		case !failed || s.Failure != "":
		case s.Doubt != "" || s.Aborted != "":
			s.Status = verdict.Inconclusive
		default:
			s.Status = verdict.Pass
		}
	}
}

// identity is equal for one scenario in two runs, even if it has moved in its file.
func identity(s reports.Scenario) string {
	parts := []string{s.Feature, s.Name}
	for _, line := range s.Lines {
		parts = append(parts, line.Text)
	}
	return strings.Join(parts, "\n")
}

func compare(r *reports.Report, baseline *reports.Report) *reports.Gate {
	ends := map[string]verdict.Status{}
	for _, s := range r.Scenarios {
		ends[identity(s)] = reports.Worse(ends[identity(s)], s.Status)
	}
	expected := baseline.Coverage.Checked
	if r.Shard.Partial() {
		expected = nil
		for _, old := range baseline.Scenarios {
			if _, ran := ends[identity(old)]; ran {
				expected = append(expected, old.Transitions()...)
			}
		}
	}
	expected = lists.SortedSet(expected)

	g := &reports.Gate{Lost: lists.Without(expected, r.Coverage.Checked)}
	stillPlanned := len(lists.Without(g.Lost, r.Coverage.Planned)) < len(g.Lost)
	g.LessCoverage = len(g.Lost) > 0 && (r.Shard.Partial() || stillPlanned || r.Coverage.Transitions < len(expected))
	g.Rises, g.Compared = rises(baseline, r)
	g.Fixed = lookedFor(r, baseline, ends, g)
	return g
}

// lookedFor returns the baseline's findings that this run would have met, had they remained. Ends
// holds how this run's scenarios ended, by identity.
func lookedFor(r *reports.Report, baseline *reports.Report, ends map[string]verdict.Status, g *reports.Gate) []reports.Finding {
	thorough := isWhole(r) && !g.LessCoverage
	retried := map[string]bool{}
	for _, old := range baseline.Scenarios {
		end, ran := ends[identity(old)]
		// Exploration with another seed makes the same transitions on other routes.
		rerouted := !ran && thorough && len(old.Transitions()) > 0 && len(lists.Without(old.Transitions(), r.Coverage.Checked)) == 0
		for _, f := range old.Findings {
			retried[f.Fingerprint] = retried[f.Fingerprint] || end == verdict.Pass || rerouted
		}
	}
	var findings []reports.Finding
	for _, old := range baseline.Findings {
		if again, held := retried[old.Fingerprint]; again || !held && thorough {
			// Its files stay behind, in the baseline's folder.
			findings = append(findings, reports.Finding{Finding: old.Finding, Scenario: old.Scenario})
		}
	}
	return findings
}

func stillHas(r *reports.Report, old reports.Finding) bool {
	return slices.ContainsFunc(r.Findings, func(f reports.Finding) bool {
		return explains(f.Finding, old.Finding) || explains(old.Finding, f.Finding)
	})
}
