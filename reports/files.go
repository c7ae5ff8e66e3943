package reports

import (
	"encoding/json"
	"io"
)

// The names of the report's files in an output folder.
const (
	JSONFile     = "report.json"
	JUnitFile    = "junit.xml"
	MarkdownFile = "summary.md"
	CucumberFile = "cucumber.json"
	HTMLFile     = "report.html"
)

// File is something to put in an output folder.
type File struct {
	// Name is a slash-separated path within the folder.
	Name   string
	Render func(io.Writer) error
}

// Options selects the outputs that are not always written.
type Options struct {
	// Cucumber adds cucumber.json.
	Cucumber bool
}

// Files returns the renderings of a concluded report for the folder dir: report.json, junit.xml,
// summary.md and report.html, whose timeline is drawn from the traces in dir.
func Files(dir string, r *Report, o Options) []File {
	files := []File{
		{JSONFile, r.writeJSON},
		{JUnitFile, func(w io.Writer) error { return r.writeJUnit(w, dir) }},
		{MarkdownFile, func(w io.Writer) error {
			_, err := io.WriteString(w, r.markdown(dir, maxMarkdown))
			return err
		}},
	}
	if o.Cucumber {
		files = append(files, File{CucumberFile, func(w io.Writer) error { return r.writeCucumber(w, dir) }})
	}
	return append(files, File{HTMLFile, func(w io.Writer) error { return r.writeHTML(w, dir) }})
}

func (r *Report) writeJSON(w io.Writer) error {
	stored := *r
	stored.Subject, stored.FormatVersion = r.Tested(), FormatVersion
	stored.Findings = append([]Finding{}, r.Findings...)
	stored.Scenarios = append([]Scenario{}, r.Scenarios...)
	return indented(w).Encode(stored)
}

func indented(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder
}
