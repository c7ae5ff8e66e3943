package record

import (
	"github.com/settle-harness/settle/harness/record/internal/shape"
	"github.com/settle-harness/settle/harness/trace"
)

// ScrubResult scrubs a result, without touching what it shares with copies.
func (s *Secrets) ScrubResult(r *trace.Result) { *r = Clean(s, *r) }

// ScrubStep is like Scrub for the text of a step.
func (s *Secrets) ScrubStep(text string) string { return scrubber{Secrets: s}.as(asStep, text) }

// ScrubAll returns the texts scrubbed.
func (s *Secrets) ScrubAll(texts []string) []string { return Clean(s, texts) }

// Confidential reports whether a field is named like a credential.
func Confidential(_ trace.Ref, path trace.Path, value string) bool {
	return shape.KeyOf(string(path)).Holds(value)
}
