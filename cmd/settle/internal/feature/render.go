package feature

import (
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

// Render writes cases as a feature that reads back as the same cases. The comment may have several lines.
func Render(title, comment string, cases ...Case) string {
	f := scenarios.Feature{Title: title, Comment: comment}
	for _, c := range cases {
		f.Scenarios = append(f.Scenarios, scenarios.Scenario{Name: c.Name, Tags: c.Tags, Lines: c.Lines})
	}
	return f.String()
}
