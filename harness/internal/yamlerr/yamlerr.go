// Package yamlerr says what to do about a YAML syntax error.
package yamlerr

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
)

var (
	yamlError       = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	bracketVariable = regexp.MustCompile(`(?m)^[^#\n]*?[\[{,]\s*[^\s"'\[\]{},#][^"'\[\]{},#\n]*\$\{|^[^#\n]*?[\[,]\s*\$\{`)
	unknownAnchor   = regexp.MustCompile(`unknown anchor '(.*)'`)
)

// pastedColon comes with text that is copied from a web page.
const pastedColon = ":\u00a0"

// Explain returns the line, or 0 if it is not known, and the cause of the error that parsing data gave.
// It quotes no value.
func Explain(data []byte, err error) (line int, cause string) {
	match := yamlError.FindStringSubmatch(err.Error())
	line, _ = strconv.Atoi(match[1])
	lineAt := func(offset int) int { return 1 + bytes.Count(data[:max(offset, 0)], []byte("\n")) }
	cause = match[2]
	anchor := unknownAnchor.FindStringSubmatch(cause)
	var variable []int
	if strings.Contains(cause, "expected ','") {
		variable = bracketVariable.FindIndex(data)
	}
	switch {
	case anchor != nil:
		line = lineAt(bytes.Index(data, []byte("*"+anchor[1])))
		cause = "no such anchor; put quotes around a value that starts with *"
	case variable != nil:
		line = lineAt(variable[1])
		cause += "; inside [ ] or { }, put quotes around a value that holds ${...}"
	case bytes.HasPrefix(data, []byte("```")):
		line = 1
		cause += "; remove the ``` lines around the text"
	case bytes.Contains(data, []byte(pastedColon)):
		line = lineAt(bytes.Index(data, []byte(pastedColon)))
		cause += "; a colon is followed by a no-break space, so type that space again"
	case strings.Contains(cause, "alphabetic or numeric"):
		cause += "; put quotes around a value that starts with * or &"
	case strings.Contains(cause, "cannot start any token") && bytes.Contains(data, []byte("\n\t")):
		cause += "; indent with spaces, not tabs"
	}
	return line, "invalid YAML: " + cause
}
