package reports

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/settle-harness/settle/internal/lists"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/internal/words"
)

// section is a titled list of safe lines. Every format words a report through the same sections.
type section struct {
	Title string
	Lines []string
	// Status is what the section does to the run; it is empty for one that only informs.
	Status verdict.Status
}

const (
	knownTitle = "Known findings"
	crdsTitle  = "CRDs that took more than one version"
)

// moreFindings lists in brief the failing findings past those that are shown in full.
func moreFindings(failing []Finding, shown int) []section {
	if len(failing) <= shown {
		return nil
	}
	return []section{{"More findings", each(failing[shown:], func(f Finding) string { return title(f.Finding) }), verdict.Fail}}
}

// moreWarnings does the same for the warnings that do not fail the run.
func moreWarnings(warnings []Finding, shown int) []section {
	if len(warnings) <= shown {
		return nil
	}
	return []section{{"More warnings", each(warnings[shown:], func(f Finding) string { return title(f.Finding) }), ""}}
}

// diagnosed returns the failing findings and the warnings to show in full, at most limit of each, and
// the sections that follow them.
func (r *Report) diagnosed(limit int) ([]Finding, []section) {
	failing, warnings := r.Failing(), r.mentioned()
	return slices.Concat(failing[:min(len(failing), limit)], warnings[:min(len(warnings), limit)]),
		slices.Concat(moreFindings(failing, limit), moreWarnings(warnings, limit), r.sections())
}

// sections returns all that there is to say besides the failing findings, gravest first.
func (r *Report) sections() []section {
	gate := cmp.Or(r.Gate, new(Gate))
	failed := slices.DeleteFunc(slices.Clone(r.Scenarios), func(s Scenario) bool { return s.Failure == "" })
	known := slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return f.Fails() })
	all := []section{
		{"The environment failed", textLines(r.Error, 40), verdict.Inconclusive},
		{"Failed steps", each(failed, func(s Scenario) string { return s.label() + ": " + oneLine(s.Failure) }), verdict.Fail},
		{"Clearly more changes than in the baseline", each(gate.Rises, Rise.String), verdict.Fail},
		{"Flaky scenarios", each(r.Flaky, Flaky.line), verdict.Inconclusive},
		{"No verdict", each(r.Doubts, oneLine), verdict.Inconclusive},
		{"Fixed since the baseline", each(gate.Fixed, func(f Finding) string { return title(f.Finding) }), verdict.Pass},
		{knownTitle, each(known, func(f Finding) string { return title(f.Finding) + "  (" + excuse(f.Known) + ")" }), ""},
		{"Expired accept entries", each(r.ExpiredAccept, acceptLine), ""},
		{"Stale accept entries, which matched nothing", each(r.StaleAccept, acceptLine), ""},
		{crdsTitle, each(r.shiftingCRDs(), crdLine), ""},
		{"Transitions that only the baseline checked", each(gate.Lost, arrow), ""},
		{"Transitions left unchecked", each(lists.Without(r.Coverage.Unchecked, gate.Lost), arrow), ""},
		{"Checks that could not be made", each(r.Unchecked, oneLine), ""},
		{"Cases, by part", r.Coverage.partLines(), ""},
	}
	return slices.DeleteFunc(all, func(s section) bool { return len(s.Lines) == 0 })
}

func each[T any](items []T, word func(T) string) []string {
	lines := make([]string, len(items))
	for i, item := range items {
		lines[i] = clip(Text(word(item)), maxLine)
	}
	return lines
}

func oneLine(message string) string { return strings.Join(strings.Fields(message), " ") }

// label tells a scenario from its other attempts.
func (s *Scenario) label() string {
	if s.Attempt > 1 {
		return fmt.Sprintf("%s (attempt %d)", s.Name, s.Attempt)
	}
	return s.Name
}

// gravestFirst returns the indexes of the scenarios that failed, then the inconclusive ones, then the rest.
func (r *Report) gravestFirst() []int {
	var order []int
	for _, status := range []verdict.Status{verdict.Fail, verdict.Inconclusive, verdict.Pass} {
		for i, s := range r.Scenarios {
			if s.Status == status {
				order = append(order, i)
			}
		}
	}
	return order
}

func (f Flaky) line() string {
	return f.Name + ": " + strings.Join(each(f.Attempts, func(s verdict.Status) string { return string(s) }), ", ")
}

func acceptLine(a trace.Accept) string {
	line := strings.TrimSpace(fmt.Sprintf("%s  %s  %s", a.Class, a.Object, strings.TrimSpace(a.Field+"  "+a.Error))) + "  (" + a.Reason
	if !a.Expires.IsZero() {
		line += "; last day " + a.Expires.Format(time.DateOnly)
	}
	return line + ")"
}

// crds sums up each CRD over all scenarios: every version seen, and the most changes in one.
func (r *Report) crds() []verdict.CRD {
	byName := map[string]verdict.CRD{}
	for _, s := range r.Scenarios {
		for _, crd := range s.CRDs {
			sum := byName[crd.Name]
			sum.Name, sum.Changes = crd.Name, max(sum.Changes, crd.Changes)
			sum.Paths = lists.SortedSet(append(sum.Paths, crd.Paths...))
			for _, version := range crd.Versions {
				if !slices.Contains(sum.Versions, version) {
					sum.Versions = append(sum.Versions, version)
				}
			}
			byName[crd.Name] = sum
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b verdict.CRD) int { return cmp.Compare(a.Name, b.Name) })
}

func (r *Report) shiftingCRDs() []verdict.CRD {
	return slices.DeleteFunc(r.crds(), func(crd verdict.CRD) bool { return len(crd.Versions) < 2 })
}

func crdLine(crd verdict.CRD) string {
	line := fmt.Sprintf("%s: %d versions, up to %s in a scenario", crd.Name, len(crd.Versions), words.Count(crd.Changes, "change"))
	differing := func(what string, of func(verdict.CRDVersion) string) {
		if values := lists.Unique(each(crd.Versions, func(v verdict.CRDVersion) string { return cmp.Or(of(v), "(none)") })); len(values) > 1 {
			line += "; " + what + " " + strings.Join(capped(values, maxValues), " / ")
		}
	}
	differing("controller-gen", func(v verdict.CRDVersion) string { return v.ControllerGen })
	differing("served", func(v verdict.CRDVersion) string { return v.Served })
	differing("storage", func(v verdict.CRDVersion) string { return v.Storage })
	if schemas := lists.Unique(each(crd.Versions, func(v verdict.CRDVersion) string { return v.SchemaHash })); len(schemas) > 1 {
		line += "; " + words.Count(len(schemas), "schema")
	}
	return line
}

// headline is PASS, FAIL or INCONCLUSIVE.
func (r *Report) headline() string {
	return strings.ToUpper(Text(string(cmp.Or(r.Status, verdict.Inconclusive))))
}

// totals counts the findings and scenarios in one line.
func (r *Report) totals() string {
	failing := len(slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return !f.Fails() }))
	findings := words.Count(failing, "finding")
	if r.Gate != nil {
		findings = words.Count(failing, "new finding")
	}
	if len(r.Warnings) > 0 {
		findings += ", " + words.Count(len(r.Warnings), "warning")
	}
	if known := len(r.Findings) - failing; known > 0 {
		findings += fmt.Sprintf(", %d known", known)
	}
	if r.Gate != nil && len(r.Gate.Fixed) > 0 {
		findings += fmt.Sprintf(", %d fixed", len(r.Gate.Fixed))
	}
	if r.Gate != nil && len(r.Gate.Rises) > 0 {
		findings += ", " + words.Count(len(r.Gate.Rises), "clear rise")
	}
	ends := map[verdict.Status]int{}
	for _, s := range r.Scenarios {
		ends[s.Status]++
	}
	var shares []string
	share := func(n int, word string) {
		if n > 0 {
			shares = append(shares, fmt.Sprintf("%d %s", n, word))
		}
	}
	share(ends[verdict.Pass], "passed")
	share(ends[verdict.Fail], "failed")
	share(ends[verdict.Inconclusive], "inconclusive")
	share(len(r.Flaky), "flaky")
	scenarios := words.Count(len(r.Scenarios), "scenario")
	if len(shares) > 0 {
		scenarios += " (" + strings.Join(shares, ", ") + ")"
	}
	line := fmt.Sprintf("%s; %s in %s", findings, scenarios, words.Brief(r.Took))
	if r.Shard.Partial() {
		line += fmt.Sprintf("; shard %d of %d", r.Shard.Index, r.Shard.Count)
	}
	return line
}

// reach says how much was checked, or nothing if the run had no transitions to check.
func (r *Report) reach() string {
	var parts []string
	switch c := r.Coverage; {
	case len(c.Unchecked) > 0:
		parts = append(parts, fmt.Sprintf("%s checked, %d left unchecked", words.Count(c.Transitions, "transition"), len(c.Unchecked)))
	case c.Transitions > 0:
		parts = append(parts, words.Count(c.Transitions, "transition")+" checked")
	}
	if r.Coverage.Probes > 0 {
		parts = append(parts, words.Count(r.Coverage.Probes, "probe"))
	}
	if r.Gate != nil {
		parts = append(parts, words.Count(r.Gate.Compared, "step")+" compared with the baseline")
	}
	var slowest verdict.Step
	for _, s := range r.Scenarios {
		for i, step := range s.Steps {
			if step.Kind == trace.Action && step.Status == verdict.Pass && step.Took > slowest.Took && !s.Disturbed(i) {
				slowest = step
			}
		}
	}
	if slowest.Took > 0 {
		parts = append(parts, fmt.Sprintf("slowest to settle: %s of %s allowed", words.Brief(slowest.Took), words.Brief(slowest.Bound)))
	}
	return strings.Join(parts, "; ")
}
