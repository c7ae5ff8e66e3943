package reports

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// Options selects the outputs that are not always written.
type Options struct {
	// Cucumber adds cucumber.json.
	Cucumber bool
	// StepSummary is a file to append the Markdown summary to, as far as GitHub's limit allows.
	StepSummary string
}

// Write renders a concluded report into dir as report.json, junit.xml, summary.md and
// report.html, whose timeline it draws from the traces in dir. If one file fails it still writes
// the others, and returns all errors.
func Write(dir string, r *Report, o Options) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return fmt.Errorf("creating the output folder: %w", err)
	}
	var errs []error
	write := func(name string, render func(io.Writer) error) {
		errs = append(errs, replaceFile(filepath.Join(dir, name), render))
	}
	write(reportFile, r.writeJSON)
	write("junit.xml", func(w io.Writer) error { return r.writeJUnit(w, dir) })
	write("summary.md", func(w io.Writer) error {
		_, err := io.WriteString(w, r.markdown(dir, maxMarkdown))
		return err
	})
	if o.StepSummary != "" {
		errs = append(errs, r.appendStepSummary(o.StepSummary, dir))
	}
	if o.Cucumber {
		write("cucumber.json", func(w io.Writer) error { return r.writeCucumber(w, dir) })
	}
	write("report.html", func(w io.Writer) error { return r.writeHTML(w, dir) })
	return errors.Join(errs...)
}

func (r *Report) writeJSON(w io.Writer) error {
	stored := *r
	stored.FormatVersion = FormatVersion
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

// replaceFile writes a file whole or not at all, so that a full disk leaves no half a report.
func replaceFile(path string, render func(io.Writer) error) (err error) {
	draft := path + ".partial"
	defer func() {
		if err != nil {
			_ = os.Remove(draft)
			err = fmt.Errorf("writing %s: %w", path, err)
		}
	}()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.Create(draft)
	if err != nil {
		return err
	}
	buffer := bufio.NewWriter(file)
	if err := errors.Join(render(buffer), buffer.Flush(), file.Close()); err != nil {
		return err
	}
	return os.Rename(draft, path)
}
