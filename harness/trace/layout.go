package trace

import (
	"regexp"
	"strings"
)

// Layout tells the parts of a field apart where its value does not: the lines of a file, which may be
// cut or masked, and the items of a list whose order has meaning.
type Layout struct {
	Path Path `json:"path"`
	// Digests holds a keyed digest of each part, in order and separated by spaces. It is empty once the
	// field has fewer than two parts.
	Digests string `json:"digests,omitzero"`
}

// Parts returns the digest of each part.
func (l Layout) Parts() []string { return strings.Fields(l.Digests) }

// UUID is the regular expression of a UID.
const UUID = `[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`

var fleeting = regexp.MustCompile(`\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?|` + UUID)

// Timeless returns a text without the times and UIDs in it, which no two runs share.
func Timeless(text string) string {
	if strings.Count(text, "-") < 2 {
		return text
	}
	return fleeting.ReplaceAllLiteralString(text, "*")
}
