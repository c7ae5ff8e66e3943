// Package gate decides whether a run passes: it sums up the scenarios of a report, finds the flaky
// ones, and compares the run with a baseline.
package gate

import (
	"cmp"
	"slices"

	"github.com/settle-harness/settle/internal/lists"
	"github.com/settle-harness/settle/reports"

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
func Conclude(r *reports.Report, baseline *reports.Report) {
	r.FormatVersion = reports.FormatVersion
	r.Findings, r.Warnings = members(r.All()), nil
	if baseline != nil {
		mask(r, baseline)
	}
	weighWarnings(r)
	distinguish(r)
	slices.SortStableFunc(r.Findings, func(a, b reports.Finding) int {
		return cmp.Compare(a.Known.Source, b.Known.Source) // A failing finding has the empty source.
	})
	cover(r)
	findFlakes(r)
	reviewAccept(r)
	arrange(r)
	if baseline != nil {
		r.Gate = compare(r, baseline)
	}
	if r.Gate != nil {
		r.Gate.Fixed = slices.DeleteFunc(r.Gate.Fixed, func(old reports.Finding) bool { return stillHas(r, old) })
	}

	given := lists.Unique(lists.Without(r.Doubts, r.DerivedDoubts))
	r.DerivedDoubts = lists.Without(reasons(r), given)
	r.Doubts = slices.Concat(given, r.DerivedDoubts)
	r.Status = status(r)
}

// members returns the findings on each of their objects.
func members(findings []reports.Finding) (all []reports.Finding) {
	for _, f := range findings {
		all = append(all, f.Members()...)
	}
	return all
}

// distinguish keeps one finding for each cause and object.
func distinguish(r *reports.Report) {
	all := slices.Clone(r.Findings)
	for _, s := range r.Scenarios {
		for _, f := range s.Findings {
			all = append(all, reports.Finding{Finding: f, Scenario: s.Name, Trace: s.Trace})
		}
	}
	bare := make([]verdict.Finding, len(all))
	sightings := map[string][]reports.Finding{}
	for i, f := range all {
		bare[i] = f.Finding
		if f.Known.Source == verdict.Repeated {
			bare[i].Known = verdict.Known{} // It fails the run even if its original is not here.
		}
		sightings[f.Fingerprint] = append(sightings[f.Fingerprint], f)
	}
	r.Findings = []reports.Finding{}
	for _, chosen := range verdict.Distinct(bare) {
		same := slices.DeleteFunc(slices.Clone(sightings[chosen.Fingerprint]), func(f reports.Finding) bool { return !f.SameCause(chosen) })
		i := slices.IndexFunc(same, func(f reports.Finding) bool { return f.Known == chosen.Known })
		if i < 0 {
			i = max(0, slices.IndexFunc(same, func(f reports.Finding) bool { return f.Known.Source == verdict.Repeated }))
		}
		f := same[i]
		f.Finding = f.With(chosen)
		f.Known = chosen.Known
		for _, other := range same {
			f.Feature = cmp.Or(f.Feature, other.Feature)
		}
		r.Findings = append(r.Findings, f)
	}
}

// arrange makes one finding of each cause across its objects, and sets the warnings apart.
func arrange(r *reports.Report) {
	var bare []verdict.Finding
	byKey := map[string]reports.Finding{}
	for _, f := range r.Findings {
		bare, byKey[f.Key()] = append(bare, f.Finding), f
	}
	r.Findings = []reports.Finding{}
	for _, group := range verdict.Group(bare) {
		f := byKey[group.Key()]
		f.Finding = group
		for _, other := range group.Others {
			f.Feature = cmp.Or(f.Feature, byKey[other.Key()].Feature)
		}
		if f.Warns() {
			r.Warnings = append(r.Warnings, f)
		} else {
			r.Findings = append(r.Findings, f)
		}
	}
}

func cover(r *reports.Report) {
	c := reports.Coverage{Planned: lists.SortedSet(r.Coverage.Planned), Parts: r.Coverage.Parts}
	for _, s := range r.Scenarios {
		c.Checked = append(c.Checked, s.Transitions()...)
		for _, step := range s.Steps {
			switch {
			case step.Unchecked != "":
				r.Unchecked = append(r.Unchecked, step.Unchecked)
			case step.Kind == trace.Probe && step.Status != verdict.Inconclusive:
				c.Probes++
			}
		}
	}
	c.Checked = lists.SortedSet(c.Checked)
	c.Transitions = len(c.Checked)
	c.Unchecked = lists.Without(lists.SortedSet(slices.Concat(c.Planned, maskedTransitions(r))), c.Checked)
	r.Coverage, r.Unchecked = c, lists.Unique(r.Unchecked)
}

func maskedTransitions(r *reports.Report) (transitions []string) {
	for _, s := range r.Scenarios {
		transitions = append(transitions, s.MaskedTransitions()...)
	}
	return transitions
}

// isWhole is false for a shard and for a broken run: what they did not meet may well exist.
func isWhole(r *reports.Report) bool {
	return !r.Shard.Partial() && r.Error == "" && len(r.Scenarios) > 0
}

func reviewAccept(r *reports.Report) {
	var seen []verdict.Finding
	for _, f := range r.Findings {
		seen = append(seen, f.Finding)
	}
	for _, s := range r.Scenarios {
		seen = append(seen, s.Findings...)
	}
	r.StaleAccept, r.ExpiredAccept = nil, nil
	for _, a := range r.Accept {
		switch {
		case verdict.Expired(a, r.Started):
			r.ExpiredAccept = append(r.ExpiredAccept, a)
		case isWhole(r) && verdict.Stale(a, seen):
			r.StaleAccept = append(r.StaleAccept, a)
		}
	}
}

// reasons says why the run is inconclusive.
func reasons(r *reports.Report) []string {
	var reasons []string
	if len(r.Scenarios) == 0 && !r.Shard.Partial() {
		reasons = append(reasons, "no scenario ran")
	}
	for _, s := range r.Scenarios {
		if s.Status != verdict.Pass && s.Status != verdict.Fail {
			reasons = append(reasons, s.WhyInconclusive())
		}
	}
	if len(r.Flaky) > 0 {
		reasons = append(reasons, words.Count(len(r.Flaky), "flaky scenario"))
	}
	if r.Gate != nil && r.Gate.LessCoverage {
		reasons = append(reasons, "coverage is below the baseline's: "+words.Count(len(r.Gate.Lost), "transition")+" no longer checked")
	}
	return lists.Unique(reasons)
}

func status(r *reports.Report) verdict.Status {
	// A scenario that fails on findings counts through them: a known one may explain them.
	unexplained := func(s reports.Scenario) bool {
		return s.Failure != "" || s.Status == verdict.Fail && len(s.Failing()) == 0
	}
	rose := r.Gate != nil && len(r.Gate.Rises) > 0
	switch {
	case len(r.Failing()) > 0, slices.ContainsFunc(r.Scenarios, unexplained), rose:
		return verdict.Fail
	case r.Error != "", len(r.Doubts) > 0:
		return verdict.Inconclusive
	}
	return verdict.Pass
}
