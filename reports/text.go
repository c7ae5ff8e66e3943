package reports

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Text returns s as one line that a terminal shows and does not obey. Line breaks, escapes,
// direction overrides, other invisible characters and invalid UTF-8 are spelled out as in Go.
func Text(s string) string {
	var safe strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if unicode.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			safe.WriteString(s[:size])
		} else {
			safe.WriteString(strings.Trim(strconv.Quote(s[:size]), `"`))
		}
		s = s[size:]
	}
	// GitHub's runner obeys this prefix anywhere in a line of a job's log.
	return strings.ReplaceAll(safe.String(), "##[", `##\x5b`)
}

// clip shortens s to at most limit characters.
func clip(s string, limit int) string {
	if len(s) <= limit || utf8.RuneCountInString(s) <= limit {
		return s
	}
	return string([]rune(s)[:max(limit-3, 0)]) + "..."
}

// maxLine is the length at which a message is cut. report.json has all of it.
const maxLine = 1000

// textLines splits a message into at most limit safe lines, and one that counts the rest.
func textLines(message string, limit int) []string {
	var lines []string
	for line := range strings.Lines(strings.TrimSpace(message)) {
		lines = append(lines, clip(Text(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "  ")), maxLine))
	}
	return capped(lines, limit)
}

// capped keeps limit lines and counts the rest.
func capped(lines []string, limit int) []string {
	if len(lines) <= limit+1 {
		return lines
	}
	return append(lines[:limit:limit], fmt.Sprintf("and %d more", len(lines)-limit))
}

// margined joins lines, with all but the first under the text that follows a label such as FAIL.
func margined(lines []string) string {
	var block strings.Builder
	for i, line := range lines {
		if i > 0 {
			block.WriteString("\n      ")
			if rest := strings.TrimSpace(line); strings.HasPrefix(rest, "::") {
				line = strings.Replace(line, "::", `\x3a:`, 1) // A command to GitHub's runner, even when indented.
			}
		}
		block.WriteString(line)
	}
	return block.String()
}

// arrow turns "a>" into "a -> (nothing)".
func arrow(transition string) string {
	from, to, _ := strings.Cut(transition, ">")
	return stateName(from) + " -> " + stateName(to)
}

func stateName(state string) string {
	if state == "" {
		return "(nothing)"
	}
	return state
}
