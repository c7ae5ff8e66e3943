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
	"slices"
	"strings"

	gherkin "github.com/cucumber/gherkin/go/v42"
	messages "github.com/cucumber/messages/go/v34"

	"github.com/settle-harness/settle/harness/manifest"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/steps"
)

// MaxSize is the size of the largest feature file.
const MaxSize = 4 << 20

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
	for _, root := range paths {
		err := filepath.WalkDir(root+folderSuffix(root), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && (path == root || strings.HasSuffix(path, ".feature")) && !slices.Contains(files, filepath.Clean(path)) {
				files = append(files, filepath.Clean(path))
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

var parserPlace = regexp.MustCompile(`\((\d+):(\d+)\): `)

// Parse reads one feature.
func Parse(file string, text []byte) (cases []Case, err error) {
	if len(text) > MaxSize {
		return nil, fmt.Errorf("%s: a feature may have %d MiB at most", file, MaxSize>>20)
	}
	for i, line := range bytes.Split(text, []byte("\n")) {
		if len(line) >= 64<<10 { // The Gherkin scanner would take it for the end of the file.
			return nil, fmt.Errorf("%s:%d: a line may have 64 KiB at most", file, i+1)
		}
	}
	ids := (&messages.Incrementing{}).NewId
	document, err := gherkin.ParseGherkinDocument(bytes.NewReader(text), ids)
	if err != nil {
		first, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "Parser errors:\n"), "\n")
		return nil, fmt.Errorf("%s:%s", file, parserPlace.ReplaceAllString(first, "$1:$2: "))
	}
	if document.Feature == nil {
		return nil, nil
	}
	places, err := locate(file, document.Feature)
	if err != nil {
		return nil, err
	}
	for _, pickle := range gherkin.Pickles(*document, file, ids) {
		place := places[pickle.AstNodeIds[len(pickle.AstNodeIds)-1]]
		c := Case{
			Scenario: trace.Scenario{Name: pickle.Name + place.example, Feature: document.Feature.Name, File: file, Line: place.line},
			Lines:    steps.Lines(pickle),
		}
		if c.Name == "" {
			c.Name = fmt.Sprintf("%s:%d", filepath.Base(file), c.Line)
		}
		for _, tag := range pickle.Tags {
			c.Tags = append(c.Tags, tag.Name)
		}
		for _, step := range pickle.Steps {
			c.lineNumbers = append(c.lineNumbers, places[step.AstNodeIds[0]].line)
		}
		cases = append(cases, c)
	}
	return cases, nil
}

// place is where a node of the document stands; example is the row's values, if it is one.
type place struct {
	line    int
	example string
}

// locate maps node ids to places, and refuses what would run nothing without saying so.
func locate(file string, feature *messages.Feature) (map[string]place, error) {
	places := map[string]place{}
	var errs []error
	visit := func(background *messages.Background, scenario *messages.Scenario) {
		var all []*messages.Step
		if background != nil {
			all = background.Steps
		}
		if scenario != nil {
			all = scenario.Steps
			places[scenario.Id] = place{line: int(scenario.Location.Line)}
			errs = append(errs, complete(file, scenario))
			for _, examples := range scenario.Examples {
				for _, row := range examples.TableBody {
					var values []string
					for _, cell := range row.Cells {
						values = append(values, cell.Value)
					}
					places[row.Id] = place{line: int(row.Location.Line), example: " (" + strings.Join(values, ", ") + ")"}
				}
			}
		}
		for _, step := range all {
			places[step.Id] = place{line: int(step.Location.Line)}
		}
	}
	for _, child := range feature.Children {
		if visit(child.Background, child.Scenario); child.Rule != nil {
			for _, inner := range child.Rule.Children {
				visit(inner.Background, inner.Scenario)
			}
		}
	}
	return places, errors.Join(errs...)
}

// strayStep matches a line that Gherkin takes for a description although it was meant as a step.
var strayStep = regexp.MustCompile(`(?im)^\s*(given|when|then|and|but)[\s:\x{a0}]+(I|the|no|nothing)\b.*$`)

func complete(file string, scenario *messages.Scenario) error {
	stray := strings.TrimSpace(strayStep.FindString(scenario.Description))
	switch line := scenario.Location.Line; {
	case stray != "":
		return fmt.Errorf("%s:%d: %q is read as a description: a step starts with Given, When, Then, And or But and one space", file, line, stray)
	case len(scenario.Steps) == 0:
		return fmt.Errorf("%s:%d: the scenario has no steps", file, line)
	case slices.ContainsFunc(scenario.Examples, func(e *messages.Examples) bool { return len(e.TableBody) == 0 }):
		return fmt.Errorf("%s:%d: the outline has Examples with no rows", file, line)
	}
	return nil
}

// Check reports the steps that could not run, the first ten at most.
func Check(cases []Case, p *profile.Profile, secrets *record.Secrets) error {
	var errs []error
	seen := map[string]bool{}
	for _, c := range cases {
		for i, line := range c.Lines {
			err := steps.Check(line, p, filepath.Dir(c.File), secrets)
			if place := fmt.Sprintf("%s:%d", c.File, c.lineNumbers[i]); err != nil && !seen[place] && len(errs) < 10 {
				seen[place], errs = true, append(errs, fmt.Errorf("%s: %q: %w", place, secrets.ScrubStep(line.Text), err))
			}
		}
	}
	return errors.Join(errs...)
}

