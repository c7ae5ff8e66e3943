package trace

import (
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
)

// unknownEdits stands for whatever made a step of version 1 more than a set of components, which
// that version did not record.
const unknownEdits = "unknown"

// thresholdsV1 returns the thresholds by which every trace of version 1 was judged. They must never
// change: a new default belongs in [DefaultThresholds].
func thresholdsV1() Thresholds {
	return Thresholds{
		MinReturns: 3, LoopFactor: 2, ChurnSlack: 6, DriftFactor: 10,
		PaceFactor: 3, Grace: 5 * time.Second, JustNow: 100 * time.Millisecond, Still: time.Second,
		FirstRetry: 5 * time.Millisecond, RetryPatience: 2 * time.Second,
		StormHoldAfter: 250 * time.Millisecond, StormAfter: 5 * time.Second, MinSpin: 20,
		RefusalQuiet: 2 * time.Second, RefusalSpan: 10 * time.Second, Recurring: 3,
		Crowd: 100, StuckAfter: 5 * time.Second, StallAfter: 2 * time.Second, Overtime: 2,
		MaskAfter: 2 * time.Second,
	}
}

// migrationV1 brings the events of one trace of version 1 to the current format. A refusal gets no
// reason or causes, because version 1 kept only its message.
type migrationV1 struct {
	// requests numbers them in the order of their answers, which is the only order recorded.
	requests  uint64
	unmanaged []string
}

// lineV1 holds the fields that only version 1 has.
type lineV1 struct {
	Step struct {
		// Comparable means that the installed components were all of the intent.
		Comparable bool `json:"comparable"`
	} `json:"step"`
	Expectation struct {
		Met bool `json:"met"`
		// Breaches hold the expected value in From, and the one found in To.
		Breaches []Field `json:"breaches"`
	} `json:"expectation"`
}

// migrate completes an event that was decoded from line.
func (m *migrationV1) migrate(e *Event, line []byte) error {
	var old lineV1
	if e.Step != nil || e.Expectation != nil {
		if err := json.Unmarshal(line, &old, encoding); err != nil {
			return err
		}
	}
	switch {
	case e.Header != nil:
		e.Header.Version, e.Header.Thresholds = FormatVersion, thresholdsV1()
	case e.Scenario != nil:
		m.unmanaged = nil
	case e.Change != nil && e.Change.Op != Deleted:
		e.Change.Actor = ActorOf(e.Change.Writer)
	case e.Request != nil:
		m.requests++
		e.Request.Sequence = m.requests
	case e.Step != nil:
		m.restoreIntent(e.Step, &old)
	case e.Expectation != nil:
		restate(e.Expectation, &old)
	}
	return nil
}

// restoreIntent follows which components the steps have left unmanaged.
func (m *migrationV1) restoreIntent(s *Step, old *lineV1) {
	if old.Step.Comparable {
		m.unmanaged = nil
		return
	}
	var unmanaged []string
	for _, name := range s.Installed {
		stillUnmanaged := slices.Contains(m.unmanaged, name) && !slices.Contains(s.On, name)
		if name == s.Unmanaged || stillUnmanaged {
			unmanaged = append(unmanaged, name)
		}
	}
	m.unmanaged, s.LeftUnmanaged, s.Edits = unmanaged, unmanaged, unknownEdits
}

// restate turns an expectation that held its outcome into one that holds what was read. The fields
// of one that was met were not recorded.
func restate(e *Expectation, old *lineV1) {
	var changes, allowed int
	_, err := fmt.Sscanf(e.Text, "changed %d times; the scenario allows %d", &changes, &allowed)
	if err == nil {
		e.MaxChanges, e.Text = &allowed, ""
	}
	if old.Expectation.Met {
		return
	}
	for _, breach := range old.Expectation.Breaches {
		check := FieldCheck{Path: breach.Path, Comparison: Is, Want: breach.From, Got: breach.To}
		if breach.From == "" {
			check.Comparison = Absent
		}
		e.Fields = append(e.Fields, check)
	}
}
