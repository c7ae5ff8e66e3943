package feature

import (
	"fmt"
	"strings"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/scenarios"
)

// FromRoute returns a route, and the steps that close it, as a case.
func FromRoute(scenario trace.Scenario, route []string, then ...string) Case {
	c := Case{Scenario: scenario}
	for _, text := range route {
		c.Lines = append(c.Lines, trace.Line{Keyword: "When", Text: text})
	}
	for _, text := range then {
		c.Lines = append(c.Lines, trace.Line{Keyword: "Then", Text: text})
	}
	return c
}

// Texts returns the steps of a route as text.
func Texts(route scenarios.Route) []string {
	texts := make([]string, len(route))
	for i, step := range route {
		texts[i] = step.Text()
	}
	return texts
}

var (
	oneLine    = strings.NewReplacer("\n", " ", "\r", " ")
	escapeCell = strings.NewReplacer(`\`, `\\`, "|", `\|`, "\n", `\n`)
)

// Render writes cases as a feature that reads back as the same cases. The comment may have several lines.
func Render(title, comment string, cases ...Case) string {
	var out strings.Builder
	for line := range strings.Lines(comment) {
		fmt.Fprintf(&out, "#| %s\n", strings.TrimRight(oneLine.Replace(line), " "))
	}
	fmt.Fprintf(&out, "Feature: %s\n", oneLine.Replace(title))
	for _, c := range cases {
		out.WriteString("\n")
		if len(c.Tags) > 0 {
			fmt.Fprintf(&out, "  %s\n", oneLine.Replace(strings.Join(c.Tags, " ")))
		}
		fmt.Fprintf(&out, "  Scenario: %s\n", oneLine.Replace(c.Name))
		for i, line := range c.Lines {
			keyword := line.Keyword
			if i > 0 && c.Lines[i-1].Keyword == keyword {
				keyword = "And"
			}
			fmt.Fprintf(&out, "    %s %s\n", keyword, oneLine.Replace(line.Text))
			renderArgument(&out, line)
		}
	}
	return out.String()
}

func renderArgument(out *strings.Builder, line trace.Line) {
	const indent = "      "
	if line.DocString != "" {
		// Gherkin has no way to write a fence's escaped form within that fence.
		fence, escaped := `"""`, `\"\"\"`
		if strings.Contains(line.DocString, escaped) {
			fence, escaped = "```", "\\`\\`\\`"
		}
		out.WriteString(indent + fence + "\n")
		for text := range strings.SplitSeq(line.DocString, "\n") {
			if strings.HasPrefix(strings.TrimLeft(text, " \t"), fence) {
				text = strings.Replace(text, fence, escaped, 1)
			}
			out.WriteString(indent + text + "\n")
		}
		out.WriteString(indent + fence + "\n")
	}
	for _, row := range line.Table {
		out.WriteString(indent + "|")
		for _, cell := range row {
			out.WriteString(" " + escapeCell.Replace(cell) + " |")
		}
		out.WriteString("\n")
	}
}
