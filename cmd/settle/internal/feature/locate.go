package feature

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	gherkin "github.com/cucumber/gherkin/go/v42"
	messages "github.com/cucumber/messages/go/v34"
)

// place is where a node of the document stands; example is the row's values, if it is one.
type place struct {
	line    int
	example string
}

// locator walks one document.
type locator struct {
	file, source string
	dialect      *gherkin.Dialect
	places       map[string]place
	// steps counts those that the document expands to.
	steps int
	errs  []error
}

// locate maps node ids to places, and refuses what would run less than it says without saying so.
func locate(file, source string, feature *messages.Feature) (map[string]place, error) {
	l := locator{file: file, source: source, dialect: gherkin.DialectsBuiltin().GetDialect(feature.Language), places: map[string]place{}}
	l.prose(feature.Location, feature.Description)
	shared := 0
	for _, child := range feature.Children {
		shared += l.background(child.Background)
		l.scenario(child.Scenario, shared)
		if rule := child.Rule; rule != nil {
			l.prose(rule.Location, rule.Description)
			inRule := shared
			for _, inner := range rule.Children {
				inRule += l.background(inner.Background)
				l.scenario(inner.Scenario, inRule)
			}
		}
	}
	if l.steps > MaxSteps {
		l.refuse(feature.Location, "the feature expands to %d steps, and may have %d at most", l.steps, MaxSteps)
	}
	return l.places, errors.Join(l.errs...)
}

func (l *locator) refuse(at *messages.Location, format string, args ...any) {
	if len(l.errs) < maxErrors {
		l.errs = append(l.errs, fmt.Errorf("%s:%d: %s", l.file, at.Line, fmt.Sprintf(format, args...)))
	}
}

var placeholder = regexp.MustCompile(`<([\pL\d_ -]+)>`)

// prose checks the description of a feature or a rule.
func (l *locator) prose(heading *messages.Location, text string) {
	l.description(heading, text, description{dialect: l.dialect})
}

// preamble checks a description that steps or examples follow.
func (l *locator) preamble(heading *messages.Location, text string) {
	l.description(heading, text, description{dialect: l.dialect, beforeSteps: true})
}

func (l *locator) description(heading *messages.Location, text string, d description) {
	for line := range strings.Lines(text) {
		d.lines = append(d.lines, strings.TrimSpace(line))
	}
	if i, advice := d.stray(); advice != "" && len(l.errs) < maxErrors {
		l.refuse(l.lineBelow(heading, d.lines[i]), "%q is read as a description: %s", d.lines[i], advice)
	}
}

// lineBelow finds a line of a description in the file, because the parser keeps no place for it.
func (l *locator) lineBelow(heading *messages.Location, line string) *messages.Location {
	var number int64
	for text := range strings.Lines(l.source) {
		number++
		if number > heading.Line && strings.TrimSpace(text) == line {
			return &messages.Location{Line: number}
		}
	}
	return heading
}

// background returns the number of its steps.
func (l *locator) background(b *messages.Background) int {
	if b == nil {
		return 0
	}
	l.preamble(b.Location, b.Description)
	l.note(b.Steps)
	return len(b.Steps)
}

func (l *locator) note(steps []*messages.Step) {
	for _, step := range steps {
		l.places[step.Id] = place{line: int(step.Location.Line)}
	}
}

func (l *locator) scenario(s *messages.Scenario, background int) {
	if s == nil {
		return
	}
	l.places[s.Id] = place{line: int(s.Location.Line)}
	l.note(s.Steps)
	l.preamble(s.Location, s.Description)
	switch {
	case len(s.Steps) == 0:
		l.refuse(s.Location, "the scenario has no steps")
	case len(s.Examples) == 0 && slices.Contains(l.dialect.ScenarioOutlineKeywords(), s.Keyword):
		l.refuse(s.Location, "the outline has no Examples")
	}
	rows := 0
	for _, examples := range s.Examples {
		rows += len(examples.TableBody)
		l.examples(examples, s.Steps)
	}
	l.steps += max(1, rows) * (background + len(s.Steps))
}

func (l *locator) examples(e *messages.Examples, steps []*messages.Step) {
	l.preamble(e.Location, e.Description)
	if len(e.TableBody) == 0 {
		l.refuse(e.Location, "the outline has Examples with no rows")
		return
	}
	for _, row := range e.TableBody {
		l.places[row.Id] = place{line: int(row.Location.Line), example: " (" + strings.Join(values(row), ", ") + ")"}
	}
	columns := values(e.TableHeader)
	for _, step := range steps {
		for _, match := range placeholder.FindAllStringSubmatch(step.Text, -1) {
			if !slices.Contains(columns, match[1]) {
				l.refuse(step.Location, "%s is no column of the Examples on line %d", match[0], e.Location.Line)
			}
		}
	}
}

func values(row *messages.TableRow) (cells []string) {
	for _, cell := range row.Cells {
		cells = append(cells, cell.Value)
	}
	return cells
}
