package reports

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"al.essio.dev/pkg/shellescape"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/internal/words"
)

// What a failure block shows, so that the cause stays on one screen.
const (
	maxFields      = 6
	maxValues      = 4
	maxValueLength = 72
	maxEvidence    = 6
	maxObjects     = 10
	// Longer paths and values than these do not widen their column.
	pathColumn  = 56
	valueColumn = 16
)

// FormatFinding returns the diagnosis of a finding as a block of plain lines, safe for a terminal,
// with no line break at its end.
func FormatFinding(f verdict.Finding) string {
	label := "KNOWN"
	switch {
	case f.Fails():
		label = "FAIL"
	case f.Warns():
		label = "WARN"
	}
	lines := []string{fmt.Sprintf("%-5s %s", label, title(f)), story(f)}
	for _, line := range fieldLines(f) {
		lines = append(lines, "  "+line)
	}
	for _, object := range capped(otherObjects(f), maxObjects) {
		lines = append(lines, "also: "+object)
	}
	for i, route := range f.Routes {
		lines = append(lines, fmt.Sprintf("route %d: %s", i+1, clip(Text(strings.Join(route, "; ")), maxLine)))
	}
	if who := culprits(f); who != "" {
		lines = append(lines, who)
	}
	for _, line := range quotes(f, maxEvidence) {
		lines = append(lines, "| "+line)
	}
	lines = append(lines, remarks(f)...)
	if f.Fix != "" {
		lines = append(lines, "fix: "+Text(f.Fix))
	}
	return margined(lines)
}

func title(f verdict.Finding) string {
	text := strings.TrimSpace(Text(string(f.Class) + "  " + f.Object.String()))
	if len(f.Others) > 0 {
		text += " and " + words.Count(len(f.Others), "more object")
	}
	return text
}

func otherObjects(f verdict.Finding) []string {
	return each(f.Others, func(other verdict.Finding) string { return other.Object.String() })
}

// quotes returns the lines of the evidence, after the cause unless they hold it.
func quotes(f verdict.Finding, limit int) []string {
	evidence := strings.Join(f.Evidence, "\n")
	escaped := strings.Trim(strconv.Quote(f.Cause), `"`) // As a log line holds it.
	if !strings.Contains(evidence, f.Cause) && !strings.Contains(evidence, escaped) {
		evidence = f.Cause + "\n" + evidence
	}
	return textLines(evidence, limit)
}

// remarks says how far a finding counts.
func remarks(f verdict.Finding) (lines []string) {
	if f.Interrupted {
		lines = append(lines, `seen only on an interrupted route, after a step "without waiting"`)
	}
	switch {
	case !f.Fails():
		lines = append(lines, excuse(f.Known))
	case f.Warning:
		lines = append(lines, "a warning, which fails because of --strict")
	}
	return lines
}

func story(f verdict.Finding) string {
	summary := clip(Text(f.Summary), maxLine)
	if f.Step == "" {
		return summary
	}
	return summary + `, since "` + clip(Text(f.Step), maxLine) + `"`
}

func excuse(k verdict.Known) string {
	switch k.Source {
	case verdict.Accepted:
		return "accepted: " + Text(k.Reason)
	case verdict.InBaseline:
		if k.Reason != "" {
			return "the baseline was " + Text(k.Reason)
		}
		return "also in the baseline"
	case verdict.Repeated:
		return "reported by an earlier scenario"
	case verdict.Warning:
		return "a warning, which fails only under --strict"
	}
	return Text(string(k.Source))
}

func culprits(f verdict.Finding) string {
	var parts []string
	switch {
	case f.Class.Info().Values == trace.Alternating && len(f.Writers) == 1:
		parts = append(parts, "both sides write as "+f.Writers[0])
	case len(f.Writers) > 0:
		parts = append(parts, "written by "+strings.Join(f.Writers, ", "))
	}
	if len(f.Controllers) > 0 {
		state := "busy"
		if f.Class.Info().Failing {
			state = "failing"
		}
		parts = append(parts, state+" controllers: "+strings.Join(f.Controllers, ", "))
	}
	if f.Period > 0 {
		parts = append(parts, "about every "+words.Brief(f.Period))
	}
	return clip(Text(strings.Join(parts, "; ")), maxLine)
}

// telling ranks a path: labels and annotations tend to name who wrote, and a status only follows.
func telling(field verdict.FieldValues) int {
	switch path := field.Path; {
	case path.IsOrder():
		return 5
	case path.Under("status"):
		return 4
	case path.Under("metadata.labels"):
		return 0
	case path.Under("metadata.annotations"):
		return 1
	case field.Note != "":
		return 2
	}
	return 3
}

// mostTelling returns the fields to show. Each rank gets a line before any gets a second, so that
// many labels cannot crowd out the spec.
func mostTelling(fields []verdict.FieldValues) []verdict.FieldValues {
	byRank := func(a, b verdict.FieldValues) int { return telling(a) - telling(b) }
	sorted := slices.SortedStableFunc(slices.Values(fields), byRank)
	if len(sorted) <= maxFields+1 {
		return sorted
	}
	var firsts, others []verdict.FieldValues
	for i, field := range sorted {
		if i == 0 || byRank(sorted[i-1], field) != 0 {
			firsts = append(firsts, field)
		} else {
			others = append(others, field)
		}
	}
	return slices.SortedStableFunc(slices.Values(slices.Concat(firsts, others)[:maxFields]), byRank)
}

func fieldLines(f verdict.Finding) []string {
	fields := mostTelling(f.Fields)
	paths, values := make([]string, len(fields)), make([][]string, len(fields))
	pathWidth, valueWidth := 0, 0
	for i, field := range fields {
		paths[i], values[i] = clip(Text(shortPath(field.Path)), maxLine), shortValues(field.Values)
		if width := utf8.RuneCountInString(paths[i]); width <= pathColumn {
			pathWidth = max(pathWidth, width)
		}
		if len(values[i]) > 1 && utf8.RuneCountInString(values[i][0]) <= valueColumn {
			valueWidth = max(valueWidth, utf8.RuneCountInString(values[i][0]))
		}
	}
	var lines []string
	for i, field := range fields {
		shown := strings.TrimSpace(joinValues(f, values[i], valueWidth) + "  " + clip(Text(field.Note), maxLine))
		lines = append(lines, strings.TrimRight(fmt.Sprintf("%-*s  %s", pathWidth, paths[i], shown), " "))
	}
	if rest := len(f.Fields) - len(fields); rest > 0 {
		lines = append(lines, "and "+words.Count(rest, "more field"))
	}
	return lines
}

func shortPath(path trace.Path) string {
	if path.Under("metadata.labels") || path.Under("metadata.annotations") {
		return strings.TrimPrefix(string(path), "metadata.")
	}
	return string(path)
}

// shortValues cuts long values so that the place where they first differ stays in view.
func shortValues(values []string) []string {
	const context = 20
	var texts [][]rune
	longest := 0
	for _, value := range values[:min(len(values), maxValues)] {
		texts = append(texts, []rune(Text(value)))
		longest = max(longest, len(texts[len(texts)-1]))
	}
	shared := 0
	for len(texts) > 1 && !slices.ContainsFunc(texts, func(t []rune) bool { return shared >= len(t) || t[shared] != texts[0][shared] }) {
		shared++
	}
	var short []string
	for _, text := range texts {
		value := string(text)
		if longest > maxValueLength && shared > 2*context {
			value = "..." + string(text[shared-context:])
		}
		short = append(short, clip(value, maxValueLength))
	}
	if len(values) > maxValues {
		short = append(short, "...")
	}
	return short
}

// connectives returns the words before and between a field's n values.
func connectives(f verdict.Finding, n int) (lead, between string) {
	switch values := f.Class.Info().Values; {
	case values == trace.Alternating:
		return "", " <-> "
	case values == trace.UndisturbedAndDisturbed && n == 2:
		return "undisturbed ", ", disturbed "
	case f.Class == trace.EditNotApplied && n == 2:
		return "fresh ", ", edited "
	case f.Class == trace.Collision && len(f.Routes) > 0 && n == 2:
		return "alone ", ", found "
	case f.Class == trace.Collision:
		return "", " <-> "
	case values == trace.PerRoute || len(f.Routes) > 0:
		return "", " vs "
	case values == trace.ExpectedAndFound && n == 2:
		return "expected ", ", found "
	}
	return "", " -> "
}

func joinValues(f verdict.Finding, values []string, width int) string {
	lead, between := connectives(f, len(values))
	if len(values) < 2 || lead != "" {
		return lead + strings.Join(values, between)
	}
	return fmt.Sprintf("%-*s", width, values[0]) + between + strings.Join(values[1:], between)
}

// rerun returns the command that shows a finding again, or nothing if it has no feature.
func (r *Report) rerun(f Finding, dir string) string {
	if f.Feature == "" {
		return ""
	}
	feature := filepath.Join(dir, filepath.FromSlash(f.Feature))
	if strings.HasPrefix(feature, "-") {
		feature = "./" + feature
	}
	return Text(shellescape.QuoteCommand(append([]string{"settle", "run", feature}, r.RerunFlags...)))
}

// block is a finding's diagnosis with the ways to see it again and to accept it.
func (r *Report) block(f Finding, dir string) string {
	lines := []string{FormatFinding(f.Finding)}
	if command := r.rerun(f, dir); command != "" {
		lines = append(lines, "rerun: "+command)
	} else if f.Scenario != "" && r.Command != "watch" {
		lines = append(lines, "scenario: "+Text(f.Scenario))
	}
	for i, entry := range acceptEntries(f.Finding) {
		if i == 0 {
			lines = append(lines, "if it is intended, add to the profile's accept list:")
		}
		lines = append(lines, "  "+entry)
	}
	return margined(lines)
}
