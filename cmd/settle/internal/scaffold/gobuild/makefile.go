package gobuild

import (
	"context"
	"os/exec"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/settle-harness/settle/cmd/settle/internal/scaffold/survey"
)

var (
	continuation = regexp.MustCompile(`[ \t]*\\\n\s*`)
	assignment   = regexp.MustCompile(`^\s*(?:export\s+|override\s+)?([\w.-]+)\s*([:?+!]*)=\s*((?:\\#|[^#])*)`)
	rule         = regexp.MustCompile(`^([^\s:#][^\s:=#]*)[^:=#]*:`)
	inclusion    = regexp.MustCompile(`^-?include\s+(\S+)`)
	// innermost matches a reference that has no other inside it.
	innermost = regexp.MustCompile(`\$(?:\(([^$()]*(?:\([^$()]*\)[^$()]*)*)\)|\{([^${}]*)\})`)
)

// makefile is what can be read of one without running it. It follows no conditional.
type makefile struct {
	project   *survey.Project
	variables map[string]string
	// lines are those of all recipes, with their targets filled in.
	lines []string
	read  map[string]bool
}

func makeRecipes(p *survey.Project, name string) (recipes []recipe) {
	m := &makefile{project: p, variables: map[string]string{"GO": "go"}, read: map[string]bool{}}
	m.include(path.Dir(name), name)
	for _, line := range m.lines {
		expanded := m.expand(line)
		if !strings.Contains(expanded, " build") {
			continue
		}
		for _, r := range recipesIn(name, path.Dir(name), expanded, nil) {
			r.line = line
			recipes = append(recipes, r)
		}
	}
	return recipes
}

func (m *makefile) include(dir, name string) {
	if m.read[name] {
		return
	}
	m.read[name] = true
	var target string
	for line := range strings.Lines(continuation.ReplaceAllString(string(m.project.Text(name)), " ")) {
		line = strings.TrimRight(line, "\n")
		assigned := assignment.FindStringSubmatch(line)
		switch {
		case strings.HasPrefix(line, "\t") && target != "":
			m.lines = append(m.lines, strings.NewReplacer("$@", target, "$(@)", target).Replace(strings.TrimLeft(line, "\t @+-")))
		case assigned != nil:
			m.assign(assigned[1], assigned[2], strings.TrimSpace(assigned[3]))
			target = ""
		case inclusion.MatchString(line):
			m.include(dir, path.Join(dir, m.expand(inclusion.FindStringSubmatch(line)[1])))
		case rule.MatchString(line):
			target = rule.FindStringSubmatch(line)[1]
		}
	}
}

func (m *makefile) assign(name, operator, value string) {
	old, set := m.variables[name]
	switch {
	case operator == "+":
		m.variables[name] = bounded(old + " " + value)
	case operator == "!":
		m.variables[name] = unknown
	case operator != "?" || !set:
		m.variables[name] = bounded(strings.NewReplacer("$("+name+")", old, "${"+name+"}", old).Replace(bounded(value)))
	}
}

// expand replaces variables by their values, and functions by unknown.
func (m *makefile) expand(text string) string {
	const rounds, dollar = 20, "\x00"
	room := 4 * longestValue
	for range rounds {
		before := strings.ReplaceAll(text, "$$", dollar)
		text = innermost.ReplaceAllStringFunc(before, func(reference string) string {
			name := reference[2 : len(reference)-1]
			if room -= len(m.variables[name]); room < 0 || strings.ContainsAny(name, " :*") {
				return unknown
			}
			return m.variables[name]
		})
		if text == before {
			break
		}
	}
	return strings.ReplaceAll(text, dollar, "$")
}

// askMake has make itself expand a recipe, which runs the Makefile's $(shell) commands and no recipe.
func askMake(ctx context.Context, p *survey.Project, r recipe) []recipe {
	if strings.Contains(r.line, "MAKE") {
		return nil // Even a dry run would run it.
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	const target = "settle-shows-the-build"
	cmd := exec.CommandContext(ctx, "make", "--dry-run", "--no-print-directory", "-f", path.Base(r.origin), "-f", "-", target) //nolint:gosec // The user was told.
	cmd.Dir, cmd.Stdin, cmd.WaitDelay = p.Path(path.Dir(r.origin)), strings.NewReader(target+":\n\t"+r.line+"\n"), time.Second
	output, _ := cmd.Output() // Without make, what was read of the file stands.
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	return recipesIn(r.origin, path.Dir(r.origin), lines[len(lines)-1], nil)
}
