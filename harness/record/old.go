package record

import (
	"encoding/json"

	"github.com/tidwall/gjson"

	"github.com/settle-harness/settle/harness/record/internal/shape"
	"github.com/settle-harness/settle/harness/trace"
)

// LearnNew is [Secrets.Learn].
func (s *Secrets) LearnNew(value string) { s.Learn(value) }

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

// MaskObject replaces the confidential values of a decoded object in place, and reports whether it had any.
func (s *Secrets) MaskObject(ref trace.Ref, object map[string]any) bool {
	text, err := json.Marshal(object)
	masked := s.MaskField(ref, "", gjson.ParseBytes(text))
	return err == nil && masked != string(text) && json.Unmarshal([]byte(masked), &object) == nil
}
