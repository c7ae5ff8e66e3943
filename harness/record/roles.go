package record

import (
	"strings"
)

// role says how the strings of a type or a field are scrubbed.
type role int

const (
	// asText is the role of whatever has no other.
	asText role = iota
	// asName is not scrubbed: the verdict, the baseline or a link depends on it.
	asName
	// asJSON stays valid JSON.
	asJSON
	// asStep keeps its vocabulary and its components' names, so that it can run again.
	asStep
	// asTitle is the same on every run, because CI tracks tests by it.
	asTitle
)

// roles holds the exceptions, by "package.Type" and by "package.Type.Field". A role covers all that lies within.
var roles = byDeclaration(map[role]string{
	asName: `
		trace.Ref trace.Path trace.Intent trace.Class trace.Actor trace.Op trace.Verb trace.Outcome
		trace.Purpose trace.Part trace.StepKind trace.Comparison trace.DisturbanceKind trace.Phase trace.Operation
		trace.Header.Backend trace.Header.Baseline trace.Accept.Object trace.Accept.Field
		trace.Scenario.File trace.Scenario.Tags trace.Scenario.Masked trace.Line.Keyword
		trace.Step.On trace.Step.Off trace.Step.Unmanaged
		trace.Layout trace.Change.UID trace.Change.Owners trace.Change.Writer
		trace.Request.Verb trace.Request.Subresource trace.Request.Manager trace.Request.Reason trace.Cause.Type
		trace.Waiting.Component trace.Controller.Name trace.Read.Version trace.Process.Name trace.Log.Source trace.Gap.Resource
		verdict.Status verdict.Source verdict.CRD verdict.Step.Transition
		verdict.Finding.Fingerprint verdict.Finding.Traits verdict.Finding.Fix verdict.Finding.Writers verdict.Finding.Controllers
		reports.Shard reports.Coverage reports.Flaky.File
		reports.Report.Version reports.Report.Command reports.Report.Backend reports.Report.Profile reports.Report.Traces
		reports.Finding.Trace reports.Finding.Feature reports.Scenario.Trace`,
	asJSON:  `trace.Field.From trace.Field.To`,
	asStep:  `trace.Step.Text trace.Injection.Text verdict.Disturbance.Text trace.Footprint.Step trace.Line.Text verdict.Finding.Step verdict.Finding.Routes`,
	asTitle: `trace.Scenario.Name trace.Scenario.Feature reports.Finding.Scenario reports.Flaky.Name`,
})

func byDeclaration(lists map[role]string) map[string]role {
	all := map[string]role{}
	for r, list := range lists {
		for declaration := range strings.FieldsSeq(list) {
			all[declaration] = r
		}
	}
	return all
}

// as scrubs a string in a role.
func (c scrubber) as(r role, text string) string {
	switch r {
	case asName:
		return text
	case asJSON:
		return c.json(text)
	case asStep:
		vocabulary, _, _ := strings.Cut(text, `"`)
		c.byUser, c.vocabulary = true, len(vocabulary)
	case asTitle:
		c.byUser = true
		return anyMask.ReplaceAllLiteralString(c.scrub(text), maskPrefix)
	case asText:
	}
	return c.scrub(text)
}

func (c scrubber) json(text string) string {
	clean := c.scrub(text)
	if strings.HasPrefix(clean, maskPrefix) {
		return `"` + strings.TrimSuffix(clean, `"`) + `"` // It was a number.
	}
	return clean
}
