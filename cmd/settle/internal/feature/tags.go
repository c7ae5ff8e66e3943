package feature

import (
	"fmt"
	"go/build/constraint"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	tagToken  = regexp.MustCompile(`&&|\|\||[(),~!]|[^\s(),~!&|]+|\S`)
	operators = map[string]string{
		"and": "&&", "&&": "&&", "or": "||", ",": "||", "||": "||", "not": "!", "~": "!", "!": "!", "(": "(", ")": ")",
	}
)

// Filter keeps the cases that match a tag expression, in Cucumber's syntax or in godog's.
func Filter(cases []Case, expression string) ([]Case, error) {
	if strings.TrimSpace(expression) == "" {
		return cases, nil
	}
	// A build constraint has the same grammar, once each tag is replaced by its number.
	var tags []string
	numbered := tagToken.ReplaceAllStringFunc(expression, func(token string) string {
		if operator, ok := operators[token]; ok {
			return operator
		}
		tags = append(tags, "@"+strings.TrimPrefix(token, "@"))
		return " " + strconv.Itoa(len(tags)-1) + " "
	})
	if strings.Contains(expression, ",") && !strings.ContainsAny(expression, "()") {
		// In godog's syntax a comma binds tighter than &&.
		numbered = "(" + strings.ReplaceAll(numbered, "&&", ") && (") + ")"
	}
	condition, err := constraint.Parse("//go:build " + numbered)
	if err != nil {
		return nil, fmt.Errorf(`--tags %q is not an expression like "@a and not (@b or @c)"`, expression)
	}
	return slices.DeleteFunc(slices.Clone(cases), func(c Case) bool {
		return !condition.Eval(func(number string) bool {
			i, _ := strconv.Atoi(number)
			return slices.Contains(c.Tags, tags[i])
		})
	}), nil
}
