package timeline

import (
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/settle-harness/settle/harness/trace"
)

// Contents follows the content of every object through a trace, across its scenarios.
//
// An object's digest is the exclusive or of the digests of its fields, so a change is applied
// from its old and new values alone, and returning to earlier content returns the earlier digest.
type Contents map[trace.Ref]uint64

// Apply follows a change.
func (c Contents) Apply(change *trace.Change) {
	if change.Op == trace.Deleted {
		delete(c, change.Object)
		return
	}
	var digest uint64
	if change.Op == trace.Updated {
		digest = c[change.Object]
	}
	for _, field := range change.Fields {
		// These count changes, so they never return with the content.
		if field.Path != "metadata.generation" && !strings.HasSuffix(string(field.Path), ".observedGeneration") {
			digest ^= digestOf(field.Path, field.From) ^ digestOf(field.Path, field.To)
		}
	}
	c[change.Object] = digest
}

func digestOf(path trace.Path, value string) uint64 {
	if value == "" {
		return 0
	}
	return xxhash.Sum64String(string(path) + "\x00" + value)
}
