package world

import (
	"regexp"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/settle-harness/settle/harness/trace"
)

// bookkeeping matches the fields that count history, and those that the API server allocates.
var bookkeeping = regexp.MustCompile(`(?i)^(status|metadata|spec\.template\.metadata)\b.*(generation|revision|resource[-_]?version|[-_./]rv\b)|` +
	`^spec\.clusterIPs?$|\.(healthCheck)?nodePort$`)

// IsTime reports whether a field's whole value is a date and time.
func IsTime(value string) bool {
	const layout = `"2006-01-02T15:04:05`
	return len(value) > len(layout) && value[0] == '"' && value[5] == '-' && value[8] == '-' && value[14] == ':' && value[17] == ':'
}

// IsHistory reports whether two states differ in a field only in that one has a time there.
func IsHistory(f trace.Field) bool {
	return f.From == "" && IsTime(f.To) || f.To == "" && IsTime(f.From)
}

// sameAcrossRuns reports whether two values of a field differ only in what any two runs would.
func sameAcrossRuns(path trace.Path, a, b string) bool {
	return bookkeeping.MatchString(string(path)) || trace.Timeless(a) == trace.Timeless(b)
}

// Digest identifies the content of one object over time. It ignores times and generations, which
// never return with the rest. It is the exclusive or of the fields' digests, so a change is applied
// from its old and new values alone. The zero value is the content before the first change.
type Digest uint64

// After returns the digest of the content after these fields have changed.
func (d Digest) After(fields []trace.Field) Digest {
	for _, f := range fields {
		isGeneration := f.Path == "metadata.generation" || strings.HasSuffix(string(f.Path), ".observedGeneration")
		if !isGeneration {
			d ^= digestOf(f.Path, f.From) ^ digestOf(f.Path, f.To)
		}
	}
	return d
}

func digestOf(path trace.Path, value string) Digest {
	if value == "" || IsTime(value) {
		return 0
	}
	var hash xxhash.Digest
	hash.Reset()
	_, _ = hash.WriteString(string(path))
	_, _ = hash.WriteString("\x00")
	_, _ = hash.WriteString(value)
	return Digest(hash.Sum64())
}
