package trace

import "time"

// Purpose says why a scenario ran.
type Purpose string

// The purposes of a scenario.
const (
	// Test is a scenario whose findings count.
	Test Purpose = ""
	// Replay repeats a route, only to learn what differs from run to run.
	Replay Purpose = "replay"
	// Trial tries a shorter route while a finding is being shrunk.
	Trial Purpose = "trial"
	// Rehearsal takes a scenario's steps without its disturbances, for the disturbed run to be compared with.
	Rehearsal Purpose = "rehearsal"
)

// Scenario starts a scenario, which lasts until its [Result].
type Scenario struct {
	Name    string   `json:"name"`
	Feature string   `json:"feature,omitzero"`
	File    string   `json:"file,omitzero"`
	Line    int      `json:"line,omitzero"`
	Tags    []string `json:"tags,omitempty"`
	Purpose Purpose  `json:"purpose,omitzero"`
	// Part is that of the exploration which generated it.
	Part Part `json:"part,omitzero"`
	// Attempt counts from 1 under --repeat.
	Attempt int `json:"attempt,omitzero"`
	// Footprints has the operator's reads recorded too, and the footprint of each action kept.
	Footprints bool `json:"footprints,omitzero"`
	// Rehearsed means that its steps have passed twice without its disturbances, which can therefore be blamed.
	Rehearsed bool `json:"rehearsed,omitzero"`
	// Masked holds the fingerprints of findings that this run has reported already.
	Masked []string `json:"masked,omitempty"`
}

// Result ends a scenario.
type Result struct {
	// Lines are the scenario's Gherkin steps, run or not.
	Lines []Line `json:"lines,omitempty"`
	// Failure is a failed step that no finding explains.
	Failure string `json:"failure,omitzero"`
	// Aborted says why the scenario could not be run to its end.
	Aborted string `json:"aborted,omitzero"`
}

// Line is one Gherkin step as it ran.
type Line struct {
	// Keyword is Given, When or Then.
	Keyword string `json:"keyword"`
	Text    string `json:"text"`
	// DocString and Table are the step's argument, if it has one.
	DocString string        `json:"docString,omitzero"`
	Table     [][]string    `json:"table,omitempty"`
	Ran       bool          `json:"ran,omitzero"`
	Error     string        `json:"error,omitzero"`
	Took      time.Duration `json:"took,omitzero"`
}

// StepKind says what a step does to the cluster.
type StepKind string

// The kinds of step.
const (
	// Start brings the operator up on a clean cluster.
	Start StepKind = "start"
	// Action is something that a scenario asked for.
	Action StepKind = "action"
	// Probe forces the operator to reconcile everything again; nothing may change.
	Probe StepKind = "probe"
	// Observe only watches. It has no deadline, and counts changes over a sliding window.
	Observe StepKind = "observe"
)

// Step starts a period in which the cluster must come to rest. It lasts until its [End].
type Step struct {
	Kind StepKind `json:"kind"`
	Text string   `json:"text"`
	// Intent is what the user has asked for, this step included.
	Intent
	// On and Off are the components that the step switches.
	On  []string `json:"on,omitempty"`
	Off []string `json:"off,omitempty"`
	// Unmanaged is the component that the step stops managing, whose objects must stay.
	Unmanaged string `json:"unmanaged,omitzero"`
	// Foreground means that the step deletes in the foreground, keeps the owners terminating for a moment, and
	// restarts the operator meanwhile.
	Foreground bool `json:"foreground,omitzero"`
	// Upgrade means that the step swaps the operator's version.
	Upgrade bool `json:"upgrade,omitzero"`
	// Edit is set if the step edits an object, or adds a second instance.
	Edit Edit `json:"edit,omitzero"`
	// Within and MaxChanges replace the bounds for this step.
	Within     time.Duration `json:"within,omitzero"`
	MaxChanges int           `json:"maxChanges,omitzero"`
	// QuietFor replaces the quiet window of an operator without metrics, whose pace is known.
	QuietFor time.Duration `json:"quietFor,omitzero"`
}

// End closes a step.
type End struct {
	// Settled means that the cluster was at rest.
	Settled bool `json:"settled,omitzero"`
	// Unawaited means that the scenario moved on without waiting, on purpose.
	Unawaited bool `json:"unawaited,omitzero"`
}
