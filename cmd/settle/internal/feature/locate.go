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
	file    string
	dialect *gherkin.Dialect
	places  map[string]place
	// steps counts those that the document expands to.
	steps int
	errs  []error
}

// locate maps node ids to places, and refuses what would run less than it says without saying so.
func locate(file string, feature *messages.Feature) (map[string]place, error) {
	l := locator{file: file, dialect: gherkin.DialectsBuiltin().GetDialect(feature.Language), places: map[string]place{}}
	l.description(feature.Location, feature.Description, strayAction)
	shared := 0
	for _, child := range feature.Children {
		shared += l.background(child.Background)
		l.scenario(child.Scenario, shared)
		if rule := child.Rule; rule != nil {
			l.description(rule.Location, rule.Description, strayAction)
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

// Gherkin takes any line that it does not know for a description. These match the lines that were
// meant as more. Under a feature or a rule, where prose is usual, only an action counts as a step.
var (
	strayHeading = regexp.MustCompile(`(?i)^(scenario(\pZ+(outline|template))?|background|examples)\pZ*[:：]`)
	strayStep    = regexp.MustCompile(`(?i)^(given|when|then|and|but)[\s:\pZ]+(I|the|no|nothing|an?|every)\b`)
	strayAction  = regexp.MustCompile(`(?i)^(given|when)[\s:\pZ]+I\pZ+(install|uninstall|apply|patch|delete|upgrade|restart)\b`)
	placeholder  = regexp.MustCompile(`<([\pL\d_ -]+)>`)
)

func (l *locator) description(at *messages.Location, text string, step *regexp.Regexp) {
	for line := range strings.Lines(text) {
		switch line = strings.TrimSpace(line); {
		case strayHeading.MatchString(line):
			l.refuse(at, "%q below is read as a description: a heading starts with a capital, has its colon straight after, and is indented with plain spaces", line)
			return
		case step.MatchString(line):
			l.refuse(at, `%q below is read as a description: a step follows "Scenario:" and starts with Given, When, Then, And or But and one plain space`, line)
			return
		}
	}
}

// background returns the number of its steps.
func (l *locator) background(b *messages.Background) int {
	if b == nil {
		return 0
	}
	l.description(b.Location, b.Description, strayStep)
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
	l.description(s.Location, s.Description, strayStep)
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
	l.description(e.Location, e.Description, strayStep)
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
