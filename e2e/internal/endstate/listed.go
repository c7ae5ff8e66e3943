package endstate

import (
	"regexp"
	"slices"
	"strings"

	"github.com/settle-harness/settle/internal/wildcard"
)

// Listed holds patterns on "Kind path" for the differences that the manual admits.
type Listed []string

var code = regexp.MustCompile("`([^`]+)`")

// ListedIn reads the table under a heading of a page. Each row has kinds in its first cell and paths in its second, as code.
func ListedIn(page, heading string) (listed Listed) {
	_, section, _ := strings.Cut(page, heading+"\n")
	section, _, _ = strings.Cut(section, "\n#")
	for line := range strings.Lines(section) {
		cells := strings.Split(line, "|")
		if len(cells) < 3 {
			continue
		}
		for _, kind := range code.FindAllStringSubmatch(cells[1], -1) {
			for _, path := range code.FindAllStringSubmatch(cells[2], -1) {
				listed = append(listed, kind[1]+" "+path[1])
			}
		}
	}
	return listed
}

// Has reports whether a difference is listed.
func (l Listed) Has(d Difference) bool {
	return slices.ContainsFunc(l, func(pattern string) bool { return wildcard.Match(pattern, d.Object.Kind+" "+string(d.Path)) })
}
