package gobuild

import (
	"io"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// unknown stands for text that only running something would tell.
const unknown = "\uFFFD"

// longestValue bounds a variable, which would else double with each line that names it twice.
const longestValue = 1 << 14

func bounded(value string) string {
	if len(value) > longestValue {
		return unknown
	}
	return value
}

// inertShell expands words with the given variables, and runs nothing.
func inertShell(variable func(name string) string) *expand.Config {
	return &expand.Config{
		Env: expand.FuncEnviron(func(name string) string { return bounded(variable(name)) }),
		CmdSubst: func(w io.Writer, _ *syntax.CmdSubst) error {
			_, err := io.WriteString(w, unknown)
			return err
		},
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return unknown, nil },
	}
}

// fields expands words as /bin/sh does, which leaves braces alone. It returns nothing if that fails.
func fields(shell *expand.Config, words []*syntax.Word) []string {
	for _, word := range words {
		for i, part := range word.Parts {
			if literal, ok := part.(*syntax.Lit); ok && strings.Contains(literal.Value, "{") {
				word.Parts[i] = &syntax.SglQuoted{Value: literal.Value}
			}
		}
	}
	expanded, _ := expand.Fields(shell, words...)
	return expanded
}
