package gate

import (
	"slices"
	"strings"

	"github.com/settle-harness/settle/internal/lists"
	"github.com/settle-harness/settle/reports"

	"github.com/settle-harness/settle/harness/verdict"
)

// mask makes known the baseline's findings, and those of a part that it did not explore. No others stay
// known through a baseline.
func mask(r *reports.Report, baseline *reports.Report) {
	had := baseline.Fingerprints()
	revise(r, func(f *verdict.Finding) {
		switch {
		case f.Known.Source == verdict.Accepted:
		case f.Among(had):
			f.Known = verdict.Known{Source: verdict.InBaseline}
		case !baseline.Coverage.Explored(f.Part) && !f.Warning:
			f.Known = verdict.Known{Source: verdict.InBaseline, Reason: "made without the part " + string(f.Part)}
		case f.Known.Source == verdict.InBaseline:
			f.Known = verdict.Known{}
		}
	})
}

// weighWarnings has the warnings fail if the run is strict, and only then.
func weighWarnings(r *reports.Report) {
	revise(r, func(f *verdict.Finding) {
		switch {
		case !f.Warns():
		case !r.Strict:
			f.Known = verdict.Known{Source: verdict.Warning}
		case f.Known.Source == verdict.Warning:
			f.Known = verdict.Known{}
		}
	})
}

// revise changes why findings are known, and the status of their scenarios to match.
func revise(r *reports.Report, apply func(*verdict.Finding)) {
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
	// The baseline's run met its findings unmasked, so it may have judged what now lies behind them.
	expected = lists.Without(expected, lists.Without(maskedTransitions(r), r.Coverage.Checked))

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
	for _, old := range members(baseline.All()) {
		again, held := retried[old.Fingerprint]
		if again || !held && thorough && r.Coverage.Explored(old.Part) {
			// Its files stay behind, in the baseline's folder.
			findings = append(findings, reports.Finding{Finding: old.Finding, Scenario: old.Scenario})
		}
	}
	return findings
}

func stillHas(r *reports.Report, old reports.Finding) bool {
	return slices.ContainsFunc(members(r.All()), func(f reports.Finding) bool { return f.Explains(old.Finding) || old.Explains(f.Finding) })
}
