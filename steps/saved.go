package steps

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	gherkin "github.com/cucumber/gherkin/go/v42"
	messages "github.com/cucumber/messages/go/v34"

	"github.com/settle-harness/settle/harness/explore"
	"github.com/settle-harness/settle/harness/manifest"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
)

// The steps that name a file.
var (
	appliesFile = pattern(`I apply ` + quoted)
	takesStep   = pattern(`I take step ([1-9]\d{0,8}) of the scenario at "((?:[^"\\]|\\.)*):([1-9]\d{0,8})"`)
)

// quotePath returns a path as a step must write it.
var quotePath = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", "$$").Replace

// Portable returns the function with which [explore.Reproductions.Save] makes a case fit to be stored in a
// folder: its files are still found from there, and it holds no credential. A step with a mask in it
// would be another step, so one that holds a credential is taken from the user's own file.
func Portable(secrets *record.Secrets) func(explore.Case, string) explore.Case {
	return func(c explore.Case, dir string) explore.Case {
		c.Lines = slices.Clone(c.Lines)
		for i, line := range c.Lines {
			clean := record.Clean(secrets, line)
			holdsCredential := record.HasMask(fmt.Sprint(clean.Text, clean.DocString, clean.Table))
			switch {
			case c.File == "":
				line = clean // It was generated from names.
			case holdsCredential && !takesStep.MatchString(line.Text):
				text := fmt.Sprintf(`I take step %d of the scenario at "%s:%d"`, len(c.Route)+i+1, quotePath(filepath.Base(c.File)), c.Line)
				line = trace.Line{Keyword: line.Keyword, Text: text}
			}
			c.Lines[i] = Relocate(line, filepath.Dir(c.File), dir)
		}
		c.Scenario = record.Clean(secrets, c.Scenario)
		return c
	}
}

// Relocate returns a step of a feature in one folder as it must read in another.
func Relocate(line trace.Line, from, to string) trace.Line {
	head, path, _ := strings.Cut(line.Text, `"`)
	namesFile := appliesFile.MatchString(line.Text) || takesStep.MatchString(line.Text)
	if !namesFile || strings.HasPrefix(path, "${") || filepath.IsAbs(path) {
		return line
	}
	source, sourceErr := filepath.Abs(from)
	target, targetErr := filepath.Abs(to)
	way, err := filepath.Rel(target, source)
	if errors.Join(err, sourceErr, targetErr) == nil {
		line.Text = head + `"` + filepath.Join(quotePath(way), path)
	}
	return line
}

// locate returns the path of a file that a step names. The name is still quoted.
func (b *binding) locate(file string) (string, error) {
	path, err := profile.Expand(unquote(file), os.LookupEnv)
	if !filepath.IsAbs(path) {
		path = filepath.Join(b.dir, path)
	}
	return path, err
}

// takeStep does what a step of another feature does.
func (b *binding) takeStep(ctx context.Context, number int, file string, line int) error {
	path, err := b.locate(file)
	var taken trace.Line
	if err == nil {
		taken, err = stepAt(path, line, number)
	}
	if err != nil {
		return b.do(err, nil)
	}
	// The scenario's lines keep the reference, so that a feature saved from this one has it too.
	own, dir := &b.lines[b.at], b.dir
	defer func(text string) { own.Text, b.dir = text, dir }(own.Text)
	own.Text, b.dir = taken.Text, filepath.Dir(path)
	return b.call(ctx, taken)
}

// stepAt returns a step of the scenario, or the row of examples, at a line. It counts from 1, backgrounds included.
func stepAt(path string, line, number int) (trace.Line, error) {
	text, err := manifest.ReadFile(path)
	if err != nil {
		return trace.Line{}, err
	}
	ids := (&messages.Incrementing{}).NewId
	document, err := gherkin.ParseGherkinDocument(bytes.NewReader(text), ids)
	if err != nil {
		return trace.Line{}, fmt.Errorf("%s: %w", path, err)
	}
	id := nodesByLine(document.Feature)[int64(line)]
	for _, pickle := range gherkin.Pickles(*document, path, ids) {
		if pickle.AstNodeIds[len(pickle.AstNodeIds)-1] != id {
			continue
		}
		lines := Lines(pickle)
		if number > len(lines) {
			return trace.Line{}, fmt.Errorf("%s:%d: the scenario has no step %d", path, line, number)
		}
		taken := lines[number-1]
		taken.Text = strings.Trim(taken.Text, " \t")
		if takesStep.MatchString(taken.Text) {
			return trace.Line{}, fmt.Errorf("%s:%d: step %d is itself taken from elsewhere", path, line, number)
		}
		return taken, nil
	}
	return trace.Line{}, fmt.Errorf("%s:%d: no scenario or row of examples is on this line; has the file changed?", path, line)
}

// nodesByLine returns the ids of a feature's scenarios and rows of examples.
func nodesByLine(feature *messages.Feature) map[int64]string {
	ids := map[int64]string{}
	add := func(scenario *messages.Scenario) {
		if scenario == nil {
			return
		}
		ids[scenario.Location.Line] = scenario.Id
		for _, examples := range scenario.Examples {
			for _, row := range examples.TableBody {
				ids[row.Location.Line] = row.Id
			}
		}
	}
	if feature == nil {
		return ids
	}
	for _, child := range feature.Children {
		add(child.Scenario)
		if child.Rule != nil {
			for _, inRule := range child.Rule.Children {
				add(inRule.Scenario)
			}
		}
	}
	return ids
}
