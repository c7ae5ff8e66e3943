package scenarios

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/settle-harness/settle/harness/trace"
)

// Feature is a Gherkin file.
type Feature struct {
	// Comment goes above everything else.
	Comment     string
	Title       string
	Description string
	// Tags may be given with or without their @.
	Tags      []string
	Scenarios []Scenario
}

// Scenario is a route and what must hold after it.
type Scenario struct {
	Name        string
	Description string
	Tags        []string
	Route       Route
	// Lines follow the route. They are steps of any kind, with their doc strings and tables.
	Lines []trace.Line
	// Then holds the closing steps, without keywords.
	Then []string
	// Examples make the scenario an outline. The first row names the placeholders.
	Examples [][]string
}

// String renders the feature. No text in it can become a step, a tag or a
// scenario: line breaks in names and steps turn into spaces, and a line of a
// description that could read as Gherkin is quoted with ">".
func (f Feature) String() string {
	var out strings.Builder
	for line := range strings.Lines(f.Comment) {
		// A lone "# language: ..." would switch the file's keywords.
		fmt.Fprintln(&out, strings.TrimSpace("# "+languageHeader.ReplaceAllString(oneLine(line), "> $0")))
	}
	writeHeading(&out, "", "Feature", f.Title, f.Description, f.Tags)
	for _, scenario := range f.Scenarios {
		out.WriteString("\n")
		scenario.write(&out)
	}
	return out.String()
}

func (s Scenario) write(out *strings.Builder) {
	kind := "Scenario"
	if len(s.Examples) > 0 {
		kind = "Scenario Outline"
	}
	writeHeading(out, "  ", kind, s.Name, s.Description, s.Tags)
	previous := ""
	for _, line := range s.Steps() {
		keyword := line.Keyword
		if keyword == previous {
			keyword = "And"
		}
		previous = line.Keyword
		fmt.Fprintf(out, "    %s %s\n", keyword, oneLine(line.Text))
		writeDocString(out, line.DocString)
		writeTable(out, line.Table)
	}
	if len(s.Examples) > 0 {
		out.WriteString("\n    Examples:\n")
		writeTable(out, s.Examples)
	}
}

// Steps returns the route, the lines and the closing steps, as they are written.
func (s Scenario) Steps() (lines []trace.Line) {
	for _, step := range s.Route {
		line := trace.Line{Keyword: "When", Text: step.Text()}
		if kind := step.Disturbance.Kind; step.Action == StartAt || step.Action == Disturb && !kind.Writes() && !kind.Restarts() {
			line.Keyword = "Given"
		}
		lines = append(lines, line)
	}
	lines = append(lines, s.Lines...)
	for _, text := range s.Then {
		if strings.TrimSpace(text) != "" {
			lines = append(lines, trace.Line{Keyword: "Then", Text: text})
		}
	}
	return lines
}

// argumentIndent is that of doc strings and tables.
const argumentIndent = "      "

var (
	gherkinLine    = regexp.MustCompile("^([@#|*]|\"\"\"|```|(Given|When|Then|And|But)\\b|(Feature|Business Need|Ability|Rule|Background|Scenario|Example)[A-Za-z ]*:)")
	languageHeader = regexp.MustCompile(`^\s*language\s*:`)
	unsafeInTag    = regexp.MustCompile(`[\pZ\pC@#]+`)
	cellEscaper    = strings.NewReplacer(`\`, `\\`, `|`, `\|`, "\n", `\n`)
	lineBreaks     = strings.NewReplacer("\n", " ", "\r", " ")
)

func writeHeading(out *strings.Builder, indent, keyword, name, description string, tags []string) {
	var words []string
	for _, tag := range tags {
		if tag = strings.TrimPrefix(tag, "@"); tag != "" {
			words = append(words, "@"+unsafeInTag.ReplaceAllString(tag, "-"))
		}
	}
	if len(words) > 0 {
		fmt.Fprintln(out, indent+strings.Join(words, " "))
	}
	fmt.Fprintln(out, indent+strings.TrimSpace(keyword+": "+oneLine(name)))
	for line := range strings.Lines(strings.TrimSpace(description)) {
		if line = gherkinLine.ReplaceAllString(strings.TrimSpace(oneLine(line)), "> $0"); line != "" {
			line = indent + "  " + line
		}
		fmt.Fprintln(out, line)
	}
}

func writeDocString(out *strings.Builder, text string) {
	if text == "" {
		return
	}
	// Gherkin has no way to write a fence's escaped form within that fence.
	fence, escaped := `"""`, `\"\"\"`
	if strings.Contains(text, escaped) {
		fence, escaped = "```", "\\`\\`\\`"
	}
	fmt.Fprintln(out, argumentIndent+fence)
	for line := range strings.SplitSeq(text, "\n") {
		if strings.HasPrefix(strings.TrimLeft(line, " \t"), fence) {
			line = strings.Replace(line, fence, escaped, 1)
		}
		fmt.Fprintln(out, argumentIndent+line)
	}
	fmt.Fprintln(out, argumentIndent+fence)
}

func writeTable(out *strings.Builder, rows [][]string) {
	cell := func(text string) string { return oneLine(cellEscaper.Replace(text)) }
	widths := map[int]int{}
	for _, row := range rows {
		for i, text := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell(text)))
		}
	}
	for _, row := range rows {
		out.WriteString(argumentIndent + "|")
		for i, text := range row {
			fmt.Fprintf(out, " %-*s |", widths[i], cell(text))
		}
		out.WriteString("\n")
	}
}

func oneLine(text string) string { return lineBreaks.Replace(strings.ToValidUTF8(text, "\uFFFD")) }
