package reports

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/settle-harness/settle/harness/verdict"
)

// maxPattern is the length past which a pattern ends in a wildcard.
const maxPattern = 300

// acceptEntries returns the lines of YAML that accept a finding, to go under a profile's accept key.
// It returns none for a finding that is known already.
func acceptEntries(f verdict.Finding) (lines []string) {
	if !f.Fails() && !f.Warns() {
		return nil
	}
	for _, a := range f.Entries() {
		line := "- {class: " + yamlPattern(string(a.Class)) + ", object: " + yamlPattern(a.Object)
		if a.Field != "" {
			line += ", field: " + yamlPattern(a.Field)
		}
		if a.Error != "" {
			line += ", error: " + yamlPattern(a.Error)
		}
		lines = append(lines, line+", reason: TODO}")
	}
	return lines
}

var (
	// plainWord needs no quotes. YAML reads no such word as anything but a string, once null and the booleans are out.
	plainWord    = regexp.MustCompile(`^[a-z][a-z-]{3,}$`)
	keyword      = regexp.MustCompile(`^(null|true|false)$`)
	wildcardRuns = regexp.MustCompile(`\*+`)
)

// yamlPattern writes a pattern as a profile must hold it. What a terminal would not show as it is
// becomes a wildcard.
func yamlPattern(text string) string {
	if plainWord.MatchString(text) && !keyword.MatchString(text) {
		return text
	}
	text = strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) || r == utf8.RuneError {
			return '*'
		}
		return r
	}, strings.ReplaceAll(text, "##[", "#*["))
	if runes := []rune(text); len(runes) > maxPattern {
		text = string(runes[:maxPattern]) + "*"
	}
	return strconv.Quote(strings.ReplaceAll(wildcardRuns.ReplaceAllLiteralString(text, "*"), "$", "$$"))
}
