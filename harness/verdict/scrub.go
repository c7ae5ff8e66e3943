package verdict

import (
	"slices"

	"github.com/settle-harness/settle/harness/trace"
)

// Scrubber takes secret values out of text. The recorder's Secrets is one.
type Scrubber interface {
	Scrub(string) string
	ScrubAll([]string) []string
	ScrubStep(string) string
	ScrubResult(*trace.Result)
}

// Scrubbed returns a copy of the scenario with no secret in it. That must come before any
// formatting, which may cut a value so that it is no longer recognised.
func (s *Scenario) Scrubbed(secrets Scrubber) Scenario {
	clean := *s
	secrets.ScrubResult(&clean.Result)
	clean.Name, clean.Doubt = secrets.Scrub(s.Name), secrets.Scrub(s.Doubt)
	clean.Steps, clean.Findings = slices.Clone(s.Steps), slices.Clone(s.Findings)
	for i, step := range s.Steps {
		clean.Steps[i].Text = secrets.ScrubStep(step.Text)
	}
	for i, f := range s.Findings {
		clean.Findings[i] = f.Scrubbed(secrets)
	}
	return clean
}

// Scrubbed returns a copy of the finding with no secret in it.
func (f Finding) Scrubbed(secrets Scrubber) Finding {
	f.Summary, f.Step, f.Evidence = secrets.Scrub(f.Summary), secrets.ScrubStep(f.Step), secrets.ScrubAll(f.Evidence)
	f.Fields = slices.Clone(f.Fields)
	for i, field := range f.Fields {
		f.Fields[i].Values = secrets.ScrubAll(field.Values)
	}
	return f
}
