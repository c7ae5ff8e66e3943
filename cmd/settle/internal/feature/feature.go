// Package feature reads Gherkin into single scenarios, which can be checked, split among clusters
// and written out again.
package feature

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	gherkin "github.com/cucumber/gherkin/go/v42"
	messages "github.com/cucumber/messages/go/v34"

	"github.com/settle-harness/settle/harness/manifest"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/steps"
)

const (
	// MaxSize is the size of the largest feature file.
	MaxSize = 4 << 20
	// MaxSteps is the most steps that one file may come to, with its outlines and backgrounds expanded.
	MaxSteps  = 500_000
	maxErrors = 10
)

// Case is one scenario, or one example row of an outline, with its background.
type Case struct {
	trace.Scenario

	Lines []trace.Line
	// lineNumbers are those of Lines in the file.
	lineNumbers []int
}

// Load reads feature files, and those under folders.
func Load(paths []string) (cases []Case, err error) {
	var files []string
	seen := map[string]bool{}
	for _, root := range paths {
		err := filepath.WalkDir(root+folderSuffix(root), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && (path == root || strings.HasSuffix(path, ".feature")) && !seen[filepath.Clean(path)] {
				files, seen[filepath.Clean(path)] = append(files, filepath.Clean(path)), true
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	for _, file := range files {
		text, err := manifest.ReadFile(file)
		if err != nil {
			return nil, err
		}
		parsed, err := Parse(file, text)
		if err != nil {
			return nil, err
		}
		cases = append(cases, parsed...)
	}
	return cases, nil
}

// folderSuffix makes a walk follow a link to a folder.
func folderSuffix(path string) string {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return string(filepath.Separator)
	}
	return ""
}

// LoadFS reads the feature files at the top of a file system.
func LoadFS(files fs.FS) (cases []Case, err error) {
	names, err := fs.Glob(files, "*.feature")
	for _, name := range names {
		text, readErr := fs.ReadFile(files, name)
		parsed, parseErr := Parse(name, text)
		cases, err = append(cases, parsed...), errors.Join(err, readErr, parseErr)
	}
	return cases, err
}

var (
	parserPlace = regexp.MustCompile(`^\((\d+):(\d+)\): `)
	unexpected  = regexp.MustCompile(`expected: (#.*?), got '(.*)'$`)
	tokenNames  = strings.NewReplacer(
		"#EOF, ", "", ", #Comment", "", ", #Empty", "", "#Language, ", "", "#TagLine", "tags", "#StepLine", "a step",
		"#TableRow", "a table row", "#DocStringSeparator", "a doc string", "Line", ":", "#", "",
	)
)

// explain returns the parser's first complaint. It quotes the line, so that invisible characters show.
func explain(file string, err error) error {
	first, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "Parser errors:\n"), "\n")
	if match := unexpected.FindStringSubmatch(first); match != nil {
		first = fmt.Sprintf("%scannot read %q; expected one of: %s",
			parserPlace.FindString(first), strings.TrimLeft(match[2], " \t"), tokenNames.Replace(match[1]))
	}
	return fmt.Errorf("%s:%s", file, parserPlace.ReplaceAllString(first, "$1:$2: "))
}

// Parse reads one feature.
func Parse(file string, text []byte) (cases []Case, err error) {
	if len(text) > MaxSize {
		return nil, fmt.Errorf("%s: a feature may have %d MiB at most", file, MaxSize>>20)
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, fmt.Errorf("%s: the file is empty", file)
	}
	for i, line := range bytes.Split(text, []byte("\n")) {
		if len(line) >= 64<<10 { // The Gherkin scanner would take it for the end of the file.
			return nil, fmt.Errorf("%s:%d: a line may have 64 KiB at most", file, i+1)
		}
	}
	ids := (&messages.Incrementing{}).NewId
	document, err := gherkin.ParseGherkinDocument(bytes.NewReader(text), ids)
	if err != nil {
		return nil, explain(file, err)
	}
	if document.Feature == nil {
		return nil, nil
	}
	places, err := locate(file, string(text), document.Feature)
	if err != nil {
		return nil, err
	}
	for _, pickle := range gherkin.Pickles(*document, file, ids) {
		place := places[pickle.AstNodeIds[len(pickle.AstNodeIds)-1]]
		c := Case{
			Scenario: trace.Scenario{Name: strings.TrimSpace(pickle.Name + place.example), Feature: document.Feature.Name, File: file, Line: place.line},
			Lines:    steps.Lines(pickle),
		}
		if c.Name == "" {
			c.Name = fmt.Sprintf("%s:%d", filepath.Base(file), c.Line)
		}
		for _, tag := range pickle.Tags {
			c.Tags = append(c.Tags, tag.Name)
		}
		for i, step := range pickle.Steps {
			// Cells can put in a step what no line could hold, and the step must read back the same to be run.
			if strings.Contains(step.Text, "\n") {
				return nil, fmt.Errorf("%s:%d: the row puts a line break in a step", file, c.Line)
			}
			c.Lines[i].Text = strings.Trim(step.Text, " \t")
			c.lineNumbers = append(c.lineNumbers, places[step.AstNodeIds[0]].line)
		}
		cases = append(cases, c)
	}
	return cases, nil
}

// Check reports the steps that could not run, the first ten at most.
func Check(cases []Case, p *profile.Profile, secrets *record.Secrets) error {
	var errs []error
	seen := map[string]bool{}
	for _, c := range cases {
		for i, line := range c.Lines {
			err, number := steps.Check(line, p, filepath.Dir(c.File), secrets), c.Line
			if i < len(c.lineNumbers) {
				number = c.lineNumbers[i]
			}
			if place := fmt.Sprintf("%s:%d", c.File, number); err != nil && !seen[place] && len(errs) < maxErrors {
				seen[place], errs = true, append(errs, fmt.Errorf("%s: %q: %s", place, record.Clean(secrets, line).Text, secrets.Scrub(err.Error())))
			}
		}
	}
	return errors.Join(errs...)
}
