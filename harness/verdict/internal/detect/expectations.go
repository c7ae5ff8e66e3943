package detect

import (
	"strings"

	"github.com/settle-harness/settle/harness/trace"
)

// Expectations judges a scenario's own assertions about objects. Each names the class of its finding.
type Expectations struct{ Base }

// Observe reports an expectation that does not hold.
func (*Expectations) Observe(v *View, e *Event) Report {
	if e.Expectation == nil || e.Expectation.Within != nil {
		return Report{}
	}
	return Breach(v, e.Expectation)
}

// Breach returns the finding or the failure that an expectation about an object gives, if any.
func Breach(v *View, e *trace.Expectation) Report {
	changes := v.Scenario.Changes[e.Object]
	mustExist := len(e.Fields) > 0 || e.Exists != nil && *e.Exists
	mustNotExist := e.Exists != nil && !*e.Exists
	switch {
	case e.Planted && !v.Scenario.everPlanted:
		return Report{Failure: "no users' objects were planted: no component installed in this scenario has userObjects"}
	case e.MaxChanges != nil && e.Missing && changes == 0:
		return Report{Failure: e.Object.String() + " has never existed in this scenario, so its changes cannot be counted"}
	case e.MaxChanges != nil && changes > *e.MaxChanges:
		f := NewFinding(e.Class, e.Object, "changed %d times; the scenario allows %d", changes, *e.MaxChanges)
		f.Asserted = true
		return found(f)
	case e.Missing && mustExist:
		return Report{Failure: e.Object.String() + " does not exist"}
	case !e.Missing && mustNotExist:
		return Report{Failure: e.Object.String() + " exists"}
	}
	return wrongFields(e)
}

func wrongFields(e *trace.Expectation) Report {
	f := NewFinding(e.Class, e.Object, "%s", e.Text)
	for _, check := range e.Fields {
		if holds(check) {
			continue
		}
		if e.Class == "" {
			return Report{Failure: e.Text + ": the field is " + trace.Show(check.Got)}
		}
		f.Fields = append(f.Fields, FieldValues{Path: check.Path, Values: []string{trace.Show(check.Want), trace.Show(check.Got)}})
		// Which fields are wrong does not depend on timing here, and other fields mean another cause.
		f.Identity.Group += " " + string(check.Path)
	}
	if len(f.Fields) == 0 {
		return Report{}
	}
	f.Asserted = true
	return found(f)
}

func holds(check trace.FieldCheck) bool {
	got := check.Got
	switch {
	case got == "":
		return check.Comparison == trace.Absent
	case check.Comparison == trace.Contains:
		return strings.Contains(trace.Show(got), check.Want)
	case check.Comparison == trace.Is:
		bothEmpty, sameString := got == `""` && check.Want == "", got[0] == '"' && trace.Show(got) == check.Want
		return got == check.Want || bothEmpty || sameString
	}
	return check.Comparison == trace.Present
}
