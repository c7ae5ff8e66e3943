package gate

import (
	"maps"
	"slices"

	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/reports"
)

// outcome is how the scenario would have ended had it been the first to run.
func outcome(s reports.Scenario) verdict.Status {
	if len(repeats(s)) > 0 {
		return verdict.Fail
	}
	return s.Status
}

func repeats(s reports.Scenario) []verdict.Finding {
	return slices.DeleteFunc(slices.Clone(s.Findings), func(f verdict.Finding) bool {
		return f.Known.Source != verdict.Repeated
	})
}

func findFlakes(r *reports.Report) {
	type place struct {
		name, file string
		line       int
	}
	var places []place
	attempts := map[place]map[int]verdict.Status{}
	for _, s := range r.Scenarios {
		p := place{s.Name, s.File, s.Line}
		if attempts[p] == nil {
			attempts[p] = map[int]verdict.Status{}
			places = append(places, p)
		}
		// The rows of an outline can share a place, and are no attempts of each other.
		attempts[p][s.Attempt] = reports.Worse(attempts[p][s.Attempt], outcome(s))
	}
	r.Flaky = nil
	for _, p := range places {
		var ends []verdict.Status
		for _, attempt := range slices.Sorted(maps.Keys(attempts[p])) {
			ends = append(ends, attempts[p][attempt])
		}
		if slices.Min(ends) != slices.Max(ends) {
			r.Flaky = append(r.Flaky, reports.Flaky{Name: p.name, File: p.file, Line: p.line, Attempts: ends})
		}
	}
}
