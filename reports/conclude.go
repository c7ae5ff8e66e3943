package reports

import (
	"cmp"
	"maps"
	"slices"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/internal/words"
)

// Conclude derives everything that follows from the scenarios and findings, and sets Status.
// Calling it again changes nothing.
//
// With a baseline, the findings that it has are known and all others fail. Without one, the
// outcome of an earlier comparison stands, so that merging or rendering again loses no failure.
//
// One shard of several may pass with no scenarios; the merged report cannot.
func (r *Report) Conclude(baseline *Report) {
	r.FormatVersion = FormatVersion
	r.Unchecked = unique(r.Unchecked)
	if baseline != nil {
		r.mask(baseline)
	}
	r.distinguish()
	slices.SortStableFunc(r.Findings, func(a, b Finding) int {
		return cmp.Compare(a.Known.Source, b.Known.Source) // A failing finding has the empty source.
	})
	r.cover()
	r.findFlakes()
	r.reviewAccept()
	if baseline != nil {
		r.Gate = r.compare(baseline)
	}
	if r.Gate != nil {
		r.Gate.Fixed = slices.DeleteFunc(r.Gate.Fixed, r.stillHas)
	}

	given := unique(without(r.Doubts, r.DerivedDoubts))
	r.DerivedDoubts = without(r.doubts(), given)
	r.Doubts = slices.Concat(given, r.DerivedDoubts)
	r.Status = r.status()
}

// distinguish keeps one finding for each cause.
func (r *Report) distinguish() {
	all := slices.Clone(r.Findings)
	for _, s := range r.Scenarios {
		for _, f := range s.Findings {
			all = append(all, Finding{Finding: f, Scenario: s.Name, Trace: s.Trace})
		}
	}
	bare := make([]verdict.Finding, len(all))
	copies := map[string][]Finding{}
	for i, f := range all {
		if bare[i] = f.Finding; f.Known.Source == verdict.Repeated {
			bare[i].Known = verdict.Known{} // It fails the run even if its original is not here.
		}
		copies[f.Fingerprint] = append(copies[f.Fingerprint], f)
	}
	r.Findings = []Finding{}
	for _, chosen := range verdict.Distinct(bare) {
		same := copies[chosen.Fingerprint]
		i := slices.IndexFunc(same, func(f Finding) bool { return f.Known == chosen.Known })
		if i < 0 {
			i = slices.IndexFunc(same, func(f Finding) bool { return f.Known.Source == verdict.Repeated })
		}
		f := same[i]
		f.Known = chosen.Known
		for _, other := range same {
			f.Feature = cmp.Or(f.Feature, other.Feature)
		}
		r.Findings = append(r.Findings, f)
	}
}

func (r *Report) cover() {
	c := Coverage{Planned: sortedSet(r.Coverage.Planned)}
	for _, s := range r.Scenarios {
		c.Checked = append(c.Checked, s.transitions()...)
		for _, step := range s.Steps {
			if step.Kind == trace.Probe && step.Status != verdict.Inconclusive {
				c.Probes++
			}
		}
	}
	c.Checked = sortedSet(c.Checked)
	c.Transitions = len(c.Checked)
	c.Unchecked = without(c.Planned, c.Checked)
	r.Coverage = c
}

func (s *Scenario) transitions() []string {
	var checked []string
	for _, step := range s.Steps {
		if step.Transition != "" {
			checked = append(checked, step.Transition)
		}
	}
	return checked
}

// outcome is how the scenario would have ended had it been the first to run.
func (s *Scenario) outcome() verdict.Status {
	if len(s.repeats()) > 0 {
		return verdict.Fail
	}
	return s.Status
}

func (s *Scenario) repeats() []verdict.Finding {
	return slices.DeleteFunc(slices.Clone(s.Findings), func(f verdict.Finding) bool {
		return f.Known.Source != verdict.Repeated
	})
}

func worse(a, b verdict.Status) verdict.Status {
	order := []verdict.Status{verdict.Pass, verdict.Inconclusive, verdict.Fail}
	if slices.Index(order, b) > slices.Index(order, a) {
		return b
	}
	return a
}

func (r *Report) findFlakes() {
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
		attempts[p][s.Attempt] = worse(attempts[p][s.Attempt], s.outcome())
	}
	r.Flaky = nil
	for _, p := range places {
		var ends []verdict.Status
		for _, attempt := range slices.Sorted(maps.Keys(attempts[p])) {
			ends = append(ends, attempts[p][attempt])
		}
		if slices.Min(ends) != slices.Max(ends) {
			r.Flaky = append(r.Flaky, Flaky{Name: p.name, File: p.file, Line: p.line, Attempts: ends})
		}
	}
}

func (r *Report) reviewAccept() {
	var seen []verdict.Finding
	for _, f := range r.Findings {
		seen = append(seen, f.Finding)
	}
	for _, s := range r.Scenarios {
		seen = append(seen, s.Findings...)
	}
	// What a shard or a broken run did not meet may well exist.
	whole := !r.Shard.partial() && r.Error == "" && len(r.Scenarios) > 0
	r.StaleAccept, r.ExpiredAccept = nil, nil
	for _, a := range r.Accept {
		switch {
		case verdict.Expired(a, r.Started):
			r.ExpiredAccept = append(r.ExpiredAccept, a)
		case whole && verdict.Stale(a, seen):
			r.StaleAccept = append(r.StaleAccept, a)
		}
	}
}

func (r *Report) doubts() []string {
	var doubts []string
	if len(r.Scenarios) == 0 && !r.Shard.partial() {
		doubts = append(doubts, "no scenario ran")
	}
	for _, s := range r.Scenarios {
		if s.Status != verdict.Pass && s.Status != verdict.Fail {
			doubts = append(doubts, s.namedDoubt())
		}
	}
	if len(r.Flaky) > 0 {
		doubts = append(doubts, words.Count(len(r.Flaky), "flaky scenario"))
	}
	if r.Gate != nil && r.Gate.LessCoverage {
		doubts = append(doubts, "coverage is below the baseline's: "+words.Count(len(r.Gate.Lost), "transition")+" no longer checked")
	}
	return unique(doubts)
}

func (s *Scenario) doubt() string {
	return cmp.Or(s.Doubt, s.Aborted, "it did not reach a verdict")
}

func (s *Scenario) namedDoubt() string { return s.Name + ": " + s.doubt() }

func (r *Report) status() verdict.Status {
	// A scenario that fails on findings counts through them: a known one may explain them.
	unexplained := func(s Scenario) bool { return s.Failure != "" || s.Status == verdict.Fail && len(s.Failing()) == 0 }
	switch {
	case len(r.Failing()) > 0, slices.ContainsFunc(r.Scenarios, unexplained), r.Gate != nil && len(r.Gate.Rises) > 0:
		return verdict.Fail
	case r.Error != "", len(r.Doubts) > 0:
		return verdict.Inconclusive
	}
	return verdict.Pass
}
