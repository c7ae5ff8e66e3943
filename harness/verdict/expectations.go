package verdict

import (
	"strings"

	"github.com/settle-harness/settle/harness/trace"
)

// Meets reports whether an expectation about an object holds, without recording anything.
func (j *Judge) Meets(e *trace.Expectation) bool {
	finding, failure := j.breach(e)
	return finding == nil && failure == ""
}

// breach returns the finding or the failed step that an expectation gives, if any.
func (j *Judge) breach(e *trace.Expectation) (finding *Finding, failure string) {
	changes := j.scenario.changes[e.Object]
	switch {
	case e.Planted && !j.scenario.census.everPlanted:
		return nil, "no users' objects were planted: no component installed in this scenario has userObjects"
	case e.MaxChanges != nil && e.Missing && changes == 0:
		return nil, e.Object.String() + " has never existed in this scenario, so its changes cannot be counted"
	case e.MaxChanges != nil && changes > *e.MaxChanges:
		return new(newFinding(e.Class, e.Object, "changed %d times; the scenario allows %d", changes, *e.MaxChanges)), ""
	case e.Missing && (len(e.Fields) > 0 || e.Exists != nil && *e.Exists):
		return nil, e.Object.String() + " does not exist"
	case !e.Missing && e.Exists != nil && !*e.Exists:
		return nil, e.Object.String() + " exists"
	}
	f, object := newFinding(e.Class, e.Object, "%s", e.Text), e.Object
	for _, check := range e.Fields {
		if holds(check) {
			continue
		}
		if e.Class == "" {
			return nil, e.Text + ": the field is " + trace.Show(check.Got)
		}
		f.Fields = append(f.Fields, FieldValues{Path: check.Path, Values: []string{trace.Show(check.Want), trace.Show(check.Got)}})
		// Which fields are wrong does not depend on timing here, and other fields mean another cause.
		object.Group += " " + string(check.Path)
	}
	if len(f.Fields) == 0 {
		return nil, ""
	}
	f.Fingerprint = fingerprint(e.Class, object)
	return &f, ""
}

func holds(check trace.FieldCheck) bool {
	got := check.Got
	switch {
	case got == "":
		return check.Comparison == trace.Absent
	case check.Comparison == trace.Contains:
		return strings.Contains(trace.Show(got), check.Want)
	case check.Comparison == trace.Is:
		return got == check.Want || got == `""` && check.Want == "" || got[0] == '"' && trace.Show(got) == check.Want
	}
	return check.Comparison == trace.Present
}
