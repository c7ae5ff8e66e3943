package steps

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/lithammer/dedent"

	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
)

// Definition is one step of the vocabulary.
type Definition struct {
	// Usage shows the step with placeholders in capitals, and Doc says what it does.
	Usage, Doc string

	pattern  *regexp.Regexp
	argument argument
	// prepare checks the step's input, needing no cluster, and returns what to do.
	prepare func(call) (action, error)
}

// argument is what must follow a step.
type argument string

const (
	none      argument = "nothing"
	docString argument = "a doc string"
	table     argument = "a table"
)

type action func(context.Context, *binding) error

// scope is what the steps of a scenario may refer to.
type scope struct {
	profile *profile.Profile
	dir     string
	secrets *record.Secrets
}

// call is one use of a step.
type call struct {
	scope
	trace.Line

	// args are the pattern's groups, with quotes unescaped.
	args []string
}

// Vocabulary returns every step.
func Vocabulary() []Definition { return slices.Clone(vocabulary) }

// Check reports what is wrong with a step, without needing a cluster. Files that it names are
// relative to dir, and the values of any Secret in them are added to secrets.
func Check(line trace.Line, p *profile.Profile, dir string, secrets *record.Secrets) error {
	_, err := bind(line, scope{profile: p, dir: dir, secrets: secrets})
	return err
}

var unescape = strings.NewReplacer(`\"`, `"`, `\\`, `\`)

func bind(line trace.Line, s scope) (action, error) {
	for _, d := range vocabulary {
		match := d.pattern.FindStringSubmatch(line.Text)
		if match == nil {
			continue
		}
		got := none
		if line.Table != nil {
			got = table
		} else if strings.TrimSpace(line.DocString) != "" {
			got = docString
		}
		if got != d.argument {
			return nil, fmt.Errorf("the step must be followed by %s, but is followed by %s", d.argument, got)
		}
		c := call{scope: s, Line: line}
		c.DocString = dedent.Dedent(line.DocString) // Gherkin leaves indentation that is made of tabs.
		for _, group := range match[1:] {
			c.args = append(c.args, unescape.Replace(group))
		}
		return d.prepare(c)
	}
	return nil, errors.New("undefined step; the nearest is: " + nearest(line.Text))
}

var (
	quotedText  = regexp.MustCompile(quoted)
	placeholder = regexp.MustCompile(`\b[A-Z]\w+\b|\b\d+\b|\bN\b`)
)

// nearest compares steps by their fixed words.
func nearest(text string) string {
	const longest = 200 // Edit distance is quadratic.
	skeleton := func(s string) string {
		return placeholder.ReplaceAllLiteralString(quotedText.ReplaceAllLiteralString(s[:min(len(s), longest)], `""`), "X")
	}
	distance := func(d Definition) int {
		usage, step := skeleton(d.Usage), skeleton(text)
		if head, endsInList := strings.CutSuffix(usage, " X"); endsInList {
			words := strings.Fields(step)
			usage, step = head, strings.Join(words[:min(len(words), len(strings.Fields(head)))], " ")
		}
		return levenshtein.ComputeDistance(usage, step)
	}
	return slices.MinFunc(vocabulary, func(a, b Definition) int { return distance(a) - distance(b) }).Usage
}
