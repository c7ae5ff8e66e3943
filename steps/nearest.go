package steps

import (
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

var (
	quotedText  = regexp.MustCompile(quoted)
	placeholder = regexp.MustCompile(`\b[A-Z]\w+\b|\b\d+\b|\bN\b`)
)

// nearest compares steps by their fixed words.
func nearest(vocabulary []Definition, text string) string {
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
