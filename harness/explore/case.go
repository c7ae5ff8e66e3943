package explore

import (
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/scenarios"
)

// Case is one scenario to run: a generated route, written steps, or a route and the steps that close it.
type Case struct {
	trace.Scenario

	Route scenarios.Route
	// Lines follow the route.
	Lines []trace.Line
}

func (c Case) gherkin() scenarios.Scenario {
	return scenarios.Scenario{Name: c.Name, Tags: c.Tags, Route: c.Route, Lines: c.Lines}
}

// Steps returns all of the case's steps, as they are written.
func (c Case) Steps() []trace.Line { return c.gherkin().Steps() }

// ran returns the case as far as it ran, given the lines of its verdict.
func (c Case) ran(lines []trace.Line) Case {
	count := 0
	for count < len(lines) && lines[count].Ran {
		count++
	}
	c.Route = c.Route[:min(count, len(c.Route))]
	c.Lines = lines[len(c.Route):count]
	return c
}

// Render writes cases as a feature that reads back as the same steps. The comment may have several lines.
func Render(title, comment string, cases ...Case) string {
	f := scenarios.Feature{Title: title, Comment: comment}
	for _, c := range cases {
		f.Scenarios = append(f.Scenarios, c.gherkin())
	}
	return f.String()
}

func then(text string) trace.Line { return trace.Line{Keyword: "Then", Text: text} }
