package trace

import (
	"fmt"

	"github.com/go-json-experiment/json"
)

// unknownEdits stands for whatever made a step of version 1 more than a set of components, which
// that version did not record.
const unknownEdits = "unknown"

// migrateV1 completes an event that was decoded from a line of format version 1.
func migrateV1(e *Event, line []byte) error {
	switch {
	case e.Header != nil:
		e.Header.Version = FormatVersion
	case e.Change != nil && e.Change.Op != Deleted:
		e.Change.Actor = ActorOf(e.Change.Writer)
	case e.Expectation != nil:
		return migrateExpectation(e.Expectation, line)
	case e.Step != nil:
		var old struct {
			Step struct {
				Comparable bool `json:"comparable"`
			} `json:"step"`
		}
		if err := json.Unmarshal(line, &old, encoding); err != nil {
			return err
		}
		if !old.Step.Comparable {
			e.Step.Edits = unknownEdits
		}
	}
	return nil
}

// migrateExpectation restates an expectation of version 1, which held its outcome and not what was read.
func migrateExpectation(e *Expectation, line []byte) error {
	var old struct {
		Expectation struct {
			Breaches []Field `json:"breaches"`
		} `json:"expectation"`
	}
	if err := json.Unmarshal(line, &old, encoding); err != nil {
		return err
	}
	for _, breach := range old.Expectation.Breaches {
		check := FieldCheck{Path: breach.Path, Comparison: Is, Want: breach.From, Got: breach.To}
		if breach.From == "" {
			check.Comparison = Absent
		}
		e.Fields = append(e.Fields, check)
	}
	var changes, allowed int
	if _, err := fmt.Sscanf(e.Text, "changed %d times; the scenario allows %d", &changes, &allowed); err == nil {
		e.MaxChanges, e.Text = &allowed, ""
	}
	return nil
}
