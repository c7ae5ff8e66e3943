package reports

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/jstemmer/go-junit-report/v2/junit"

	"github.com/settle-harness/settle/harness/trace"
)

// The types of Cucumber's JSON format.
type (
	cucumberFeature struct {
		cucumberNode

		URI      string             `json:"uri"`
		Elements []cucumberScenario `json:"elements"`
	}
	cucumberScenario struct {
		cucumberNode

		Type  string         `json:"type"`
		Tags  []cucumberTag  `json:"tags,omitempty"`
		Steps []cucumberStep `json:"steps"`
	}
	cucumberNode struct {
		ID          string `json:"id"`
		Keyword     string `json:"keyword"`
		Name        string `json:"name"`
		Description string `json:"description"`
		Line        int    `json:"line"`
	}
	cucumberTag struct {
		Name string `json:"name"`
	}
	cucumberStep struct {
		Keyword   string            `json:"keyword"`
		Name      string            `json:"name"`
		Line      int               `json:"line"`
		DocString cucumberDocString `json:"doc_string,omitzero"`
		Rows      []cucumberRow     `json:"rows,omitempty"`
		Result    cucumberResult    `json:"result"`
	}
	cucumberDocString struct {
		Value string `json:"value"`
	}
	cucumberRow struct {
		Cells []string `json:"cells"`
	}
	cucumberResult struct {
		Status   string        `json:"status"`
		Duration time.Duration `json:"duration,omitzero"`
		Error    string        `json:"error_message,omitzero"`
	}
)

// writeCucumber writes the same cases as JUnit, so that both fail on the same things.
func (r *Report) writeCucumber(w io.Writer, dir string) error {
	features := []cucumberFeature{}
	add := func(uri, name string, s cucumberScenario) {
		i := slices.IndexFunc(features, func(f cucumberFeature) bool { return f.URI == uri && f.Name == name })
		if i < 0 {
			i = len(features)
			node := cucumberNode{ID: fmt.Sprintf("feature-%d", i+1), Keyword: "Feature", Name: name, Description: subjectLine(r.Tested()), Line: 1}
			features = append(features, cucumberFeature{cucumberNode: node, URI: uri})
		}
		f := &features[i]
		s.ID, s.Keyword, s.Type = fmt.Sprintf("%s;scenario-%d", f.ID, len(f.Elements)+1), "Scenario", "scenario"
		f.Elements = append(f.Elements, s)
	}
	for _, s := range r.Scenarios {
		c := r.scenarioCase(s, dir)
		element := cucumberScenario{cucumberNode: cucumberNode{Name: c.Name, Line: s.Line}, Steps: cucumberSteps(s.Lines, s.Line, c)}
		for _, tag := range s.Tags {
			element.Tags = append(element.Tags, cucumberTag{Text(tag)})
		}
		add(Text(cmp.Or(s.File, "scenarios")), s.suite(), element)
	}
	for i, c := range r.runCases(dir) {
		add("settle", "settle", cucumberScenario{cucumberNode: cucumberNode{Name: c.Name, Line: i + 2}, Steps: cucumberSteps(nil, i+2, c)})
	}
	return indented(w).Encode(features)
}

// cucumberSteps puts a case's failure on the line that failed, or else on a step of its own.
func cucumberSteps(lines []trace.Line, at int, c junit.Testcase) []cucumberStep {
	end := cucumberResult{Status: "passed"}
	problem := cmp.Or(c.Failure, c.Error)
	if problem != nil {
		end = cucumberResult{Status: "failed", Error: problem.Data}
	} else if c.Skipped != nil {
		end.Status = "skipped"
	}
	var steps []cucumberStep
	for _, line := range lines {
		// A trace holds the scenario's line only.
		step := cucumberStep{Keyword: Text(line.Keyword) + " ", Name: Text(line.Text), Line: at}
		step.DocString.Value = strings.Join(each(strings.Split(line.DocString, "\n"), func(s string) string { return s }), "\n")
		for _, row := range line.Table {
			step.Rows = append(step.Rows, cucumberRow{each(row, oneLine)})
		}
		switch {
		case line.Error != "" && problem != nil:
			step.Result, problem = end, nil
		case line.Ran && line.Error == "":
			step.Result.Status = "passed"
		default: // Not run, or failed on a finding that a later baseline made known.
			step.Result.Status = "skipped"
		}
		step.Result.Duration = line.Took
		steps = append(steps, step)
	}
	if problem != nil || len(steps) == 0 {
		steps = append(steps, cucumberStep{Keyword: "Then ", Name: "settle finds nothing wrong", Line: at, Result: end})
	}
	return steps
}
