package scenarios

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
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
	var previous string
	step := func(keyword, text string) {
		shown := keyword
		if keyword == previous {
			shown = "And"
		}
		previous = keyword
		fmt.Fprintf(out, "    %s %s\n", shown, oneLine(text))
	}
	for _, action := range s.Route {
		if action.Action == StartAt {
			step("Given", action.Text())
		} else {
			step("When", action.Text())
		}
	}
	for _, text := range s.Then {
		if oneLine(text) != "" {
			step("Then", text)
		}
	}
	if len(s.Examples) > 0 {
		out.WriteString("\n    Examples:\n")
		writeTable(out, s.Examples)
	}
}

var (
	gherkinLine    = regexp.MustCompile("^([@#|*]|\"\"\"|```|(Given|When|Then|And|But)\\b|(Feature|Business Need|Ability|Rule|Background|Scenario|Example)[A-Za-z ]*:)")
	languageHeader = regexp.MustCompile(`^language\s*:`)
	unsafeInTag    = regexp.MustCompile(`[^\pL\pN._:/=-]+`)
	cellEscaper    = strings.NewReplacer(`\`, `\\`, `|`, `\|`)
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
		if line = gherkinLine.ReplaceAllString(oneLine(line), "> $0"); line != "" {
			line = indent + "  " + line
		}
		fmt.Fprintln(out, line)
	}
}

func writeTable(out *strings.Builder, rows [][]string) {
	cell := func(text string) string { return cellEscaper.Replace(oneLine(text)) }
	widths := map[int]int{}
	for _, row := range rows {
		for i, text := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell(text)))
		}
	}
	for _, row := range rows {
		out.WriteString("      |")
		for i, text := range row {
			fmt.Fprintf(out, " %-*s |", widths[i], cell(text))
		}
		out.WriteString("\n")
	}
}

func oneLine(text string) string {
	words := strings.FieldsFunc(strings.ToValidUTF8(text, "\uFFFD"), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	return strings.Join(words, " ")
}
