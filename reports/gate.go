package reports

import (
	"slices"
	"strings"

	"github.com/settle-harness/settle/harness/verdict"
)

// Gate is the comparison of a run with its baseline. A shard is compared on its own scenarios.
type Gate struct {
	// Fixed holds the baseline's findings that this run looked for and did not meet.
	Fixed []Finding `json:"fixed,omitempty"`
	// Rises fail the run. Compared counts the steps whose changes could be compared.
	Rises    []Rise `json:"rises,omitempty"`
	Compared int    `json:"compared"`
	// Lost holds the transitions that only the baseline checked. LessCoverage means that new ones
	// do not make up for them, which leaves the run inconclusive.
	Lost         []string `json:"lost,omitempty"`
	LessCoverage bool     `json:"lessCoverage,omitzero"`
}

// explains reports whether a is the same cause as b, or accounts for it.
func explains(a, b verdict.Finding) bool { return b.Among([]string{a.Fingerprint}) }

// mask makes the baseline's findings known, and no others known through a baseline.
func (r *Report) mask(baseline *Report) {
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
func (s *Scenario) identity() string {
	parts := []string{s.Feature, s.Name}
	for _, line := range s.Lines {
		parts = append(parts, line.Text)
	}
	return strings.Join(parts, "\n")
}

func (r *Report) compare(baseline *Report) *Gate {
	ends := map[string]verdict.Status{}
	for _, s := range r.Scenarios {
		ends[s.identity()] = worse(ends[s.identity()], s.Status)
	}
	expected := baseline.Coverage.Checked
	if r.Shard.partial() {
		expected = nil
		for _, old := range baseline.Scenarios {
			if _, ran := ends[old.identity()]; ran {
				expected = append(expected, old.transitions()...)
			}
		}
	}
	expected = sortedSet(expected)

	g := &Gate{Lost: without(expected, r.Coverage.Checked)}
	stillPlanned := len(without(g.Lost, r.Coverage.Planned)) < len(g.Lost)
	g.LessCoverage = len(g.Lost) > 0 && (r.Shard.partial() || stillPlanned || r.Coverage.Transitions < len(expected))
	g.Rises, g.Compared = rises(baseline, r)
	g.Fixed = r.lookedFor(baseline, ends, !g.LessCoverage)
	return g
}

// lookedFor returns the baseline's findings that this run would have met, had they remained. Ends
// holds how this run's scenarios ended, by identity.
func (r *Report) lookedFor(baseline *Report, ends map[string]verdict.Status, covered bool) []Finding {
	thorough := covered && !r.Shard.partial() && r.Error == "" && len(r.Scenarios) > 0
	retried := map[string]bool{}
	for _, old := range baseline.Scenarios {
		end, ran := ends[old.identity()]
		// Exploration with another seed makes the same transitions on other routes.
		rerouted := !ran && thorough && len(old.transitions()) > 0 && len(without(old.transitions(), r.Coverage.Checked)) == 0
		for _, f := range old.Findings {
			retried[f.Fingerprint] = retried[f.Fingerprint] || end == verdict.Pass || rerouted
		}
	}
	var findings []Finding
	for _, old := range baseline.Findings {
		if again, held := retried[old.Fingerprint]; again || !held && thorough {
			// Its files stay behind, in the baseline's folder.
			findings = append(findings, Finding{Finding: old.Finding, Scenario: old.Scenario})
		}
	}
	return findings
}

func (r *Report) stillHas(old Finding) bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool {
		return explains(f.Finding, old.Finding) || explains(old.Finding, f.Finding)
	})
}
