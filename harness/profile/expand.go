package profile

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
)

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// Expand replaces ${NAME} and ${NAME:-default} in s, and $$ by one dollar. Any
// other dollar is text. The default applies when the variable is unset or empty
// and may hold variables itself; values are never expanded again. An unset
// variable without a default is an error.
func Expand(s string, lookup func(name string) (string, bool)) (string, error) {
	return expander{lookup: lookup}.expand(s, 0)
}

type expander struct {
	lookup func(name string) (string, bool)
	// deferred, if set, tells which variables belong to a later pass.
	deferred func(name string) bool
	// again makes the result input for a later pass. Without it, a deferred variable is an error.
	again bool
}

// loadTime returns the first of the two passes over a profile's strings.
func loadTime(vars map[string]string) expander {
	return expander{
		lookup: func(name string) (string, bool) {
			if value, ok := vars[name]; ok {
				return value, true
			}
			return os.LookupEnv(name)
		},
		deferred: func(name string) bool {
			_, given := vars[name]
			return strings.HasSuffix(name, "_PORT") && !given ||
				slices.Contains([]string{"SCRATCH", "BUILD_DIR", "SETTLE", "KUBECONFIG"}, name)
		},
	}
}

func (e expander) expand(s string, depth int) (string, error) {
	if depth > maxDefaultDepth {
		return "", fmt.Errorf("defaults are nested deeper than the limit of %d levels", maxDefaultDepth)
	}
	var out strings.Builder
	for {
		text, rest, found := strings.Cut(s, "$")
		out.WriteString(text)
		if !found {
			return out.String(), nil
		}
		if !strings.HasPrefix(rest, "{") {
			out.WriteString(e.literal("$"))
			s = strings.TrimPrefix(rest, "$")
			continue
		}
		end := closingBrace(rest)
		if end < 0 {
			return "", errors.New("${ is not closed; write $$ for a dollar")
		}
		value, err := e.reference(rest[1:end], depth)
		if err != nil {
			return "", err
		}
		out.WriteString(value)
		s = rest[end+1:]
	}
}

// reference resolves the text between ${ and }.
func (e expander) reference(body string, depth int) (string, error) {
	name, fallback, hasFallback := strings.Cut(body, ":-")
	if !variableName.MatchString(name) {
		return "", fmt.Errorf("${%.60s} is neither ${NAME} nor ${NAME:-default}; write $$ for a dollar", name)
	}
	if e.deferred != nil && e.deferred(name) {
		if !e.again {
			return "", fmt.Errorf("${%s} is only known at run time, so it works only in build, command, env, metrics, health and webhooks.port", name)
		}
		return "${" + body + "}", nil
	}
	value, set := e.lookup(name)
	switch {
	case value == "" && hasFallback:
		return e.expand(fallback, depth+1)
	case !set:
		return "", fmt.Errorf("the variable %s is not set; set it, or write ${%[1]s:-default}", name)
	}
	return e.literal(value), nil
}

func (e expander) literal(text string) string {
	if e.again {
		return strings.ReplaceAll(text, "$", "$$")
	}
	return text
}

// closingBrace returns the index of the brace that matches the one s starts with, or -1.
func closingBrace(s string) int {
	open := 0
	for i, char := range s {
		switch char {
		case '{':
			open++
		case '}':
			if open--; open == 0 {
				return i
			}
		}
	}
	return -1
}
