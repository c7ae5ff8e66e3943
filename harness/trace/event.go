// Package trace defines what settle records and the file it records into.
//
// A trace is gzipped JSON Lines, one [Event] a line. It starts with a [Header] and is ordered by
// time. Changes of one kind of object keep the order in which the API server stored them; no
// order is promised between kinds. Every finding is a function of the trace.
package trace

import "time"

// FormatVersion is the version of the trace format that this release writes.
const FormatVersion = 2

// Event is one line of a trace. Exactly one of its pointers is set.
type Event struct {
	// At is the time since [Header.Started].
	At time.Duration `json:"at"`

	Header      *Header      `json:"header,omitzero"`
	Scenario    *Scenario    `json:"scenario,omitzero"`
	Result      *Result      `json:"result,omitzero"`
	Step        *Step        `json:"step,omitzero"`
	End         *End         `json:"end,omitzero"`
	Write       *Write       `json:"write,omitzero"`
	Change      *Change      `json:"change,omitzero"`
	Request     *Request     `json:"request,omitzero"`
	Sample      *Sample      `json:"sample,omitzero"`
	Read        *Read        `json:"read,omitzero"`
	Expectation *Expectation `json:"expectation,omitzero"`
	Process     *Process     `json:"process,omitzero"`
	Log         *Log         `json:"log,omitzero"`
	Gap         *Gap         `json:"gap,omitzero"`
	Unchecked   *Unchecked   `json:"unchecked,omitzero"`
}

// parts counts the pointers that are set.
func (e *Event) parts() (n int) {
	for _, set := range [...]bool{
		e.Header != nil, e.Scenario != nil, e.Result != nil, e.Step != nil, e.End != nil, e.Write != nil,
		e.Change != nil, e.Request != nil, e.Sample != nil, e.Read != nil, e.Expectation != nil,
		e.Process != nil, e.Log != nil, e.Gap != nil, e.Unchecked != nil,
	} {
		if set {
			n++
		}
	}
	return n
}

// Header opens a trace and holds the rules by which it was judged live.
type Header struct {
	Version int       `json:"version"`
	Started time.Time `json:"started"`
	Backend string    `json:"backend,omitzero"`
	Bounds  Bounds    `json:"bounds"`
	Accept  []Accept  `json:"accept,omitempty"`
	// Baseline holds the fingerprints of the base branch's findings.
	Baseline []string `json:"baseline,omitempty"`
	// Shared means that others use the cluster too, so only objects that the operator or settle
	// wrote to are judged.
	Shared bool `json:"shared,omitzero"`
}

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
)

// Scenario starts a scenario, which lasts until its [Result].
type Scenario struct {
	Name    string   `json:"name"`
	Feature string   `json:"feature,omitzero"`
	File    string   `json:"file,omitzero"`
	Line    int      `json:"line,omitzero"`
	Tags    []string `json:"tags,omitempty"`
	Purpose Purpose  `json:"purpose,omitzero"`
	// Attempt counts from 1 under --repeat.
	Attempt int `json:"attempt,omitzero"`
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
	// Upgrade means that the step swaps the operator's version.
	Upgrade bool `json:"upgrade,omitzero"`
	// Within and MaxChanges replace the bounds for this step.
	Within     time.Duration `json:"within,omitzero"`
	MaxChanges int           `json:"maxChanges,omitzero"`
}

// End closes a step.
type End struct {
	// Settled means that the cluster was at rest.
	Settled bool `json:"settled,omitzero"`
	// Unawaited means that the scenario moved on without waiting, on purpose.
	Unawaited bool `json:"unawaited,omitzero"`
}

// Verb is what one of settle's own writes was for.
type Verb string

// The verbs of settle's own writes.
const (
	// VerbSwitch installs or uninstalls a component, by whatever request that takes.
	VerbSwitch Verb = "switch"
	VerbCreate Verb = "create"
	VerbUpdate Verb = "update"
	VerbDelete Verb = "delete"
)

// Write is one of settle's own writes.
type Write struct {
	Verb   Verb `json:"verb"`
	Object Ref  `json:"object"`
	// Awaited means that the operator is expected to reconcile because of it.
	Awaited bool `json:"awaited,omitzero"`
	// Plant marks a user's object that must survive from now on.
	Plant bool `json:"plant,omitzero"`
}

// Op is what happened to an object.
type Op string

// The things that happen to an object.
const (
	// Listed is an object that was there when the recording began.
	Listed  Op = "listed"
	Created Op = "created"
	Updated Op = "updated"
	Deleted Op = "deleted"
)

// Change is a stored change of one object.
type Change struct {
	Op     Op     `json:"op"`
	Object Ref    `json:"object"`
	UID    string `json:"uid"`
	Actor  Actor  `json:"actor,omitzero"`
	// Writer is the field manager that made the change, where the object tells.
	Writer string `json:"writer,omitzero"`
	// Fields holds what differs from the version before: everything for a new object, and nothing
	// when only bookkeeping moved.
	Fields      []Field  `json:"fields,omitempty"`
	Owners      []string `json:"owners,omitempty"`
	Terminating bool     `json:"terminating,omitzero"`
	// Pending names work that the control plane has yet to do on the object.
	Pending string `json:"pending,omitzero"`
}

// Outcome is what a request did.
type Outcome string

// The outcomes of a request.
const (
	Changed Outcome = "changed"
	NoOp    Outcome = "no-op"
	DryRun  Outcome = "dry-run"
	Refused Outcome = "refused"
)

// Request is a write by the operator, or a read that it was not allowed to make. Bodies are
// never recorded.
type Request struct {
	// Sequence numbers the operator's requests in the order in which they arrived, from 1. They are
	// recorded when they are answered, which may be in another order.
	Sequence    uint64  `json:"sequence,omitzero"`
	Verb        string  `json:"verb"`
	Object      Ref     `json:"object"`
	Subresource string  `json:"subresource,omitzero"`
	Manager     string  `json:"manager,omitzero"`
	Code        int     `json:"code"`
	Outcome     Outcome `json:"outcome"`
	// Reason, Message and Causes are those of the Status with which the API server refused it.
	Reason  string  `json:"reason,omitzero"`
	Message string  `json:"message,omitzero"`
	Causes  []Cause `json:"causes,omitempty"`
}

// Cause is one of the details of a refusal.
type Cause struct {
	// Type is one of Kubernetes' own, such as FieldValueInvalid or NamespaceTerminating.
	Type    string `json:"type,omitzero"`
	Field   Path   `json:"field,omitzero"`
	Message string `json:"message,omitzero"`
}

// Sample is the evidence of rest at one moment.
type Sample struct {
	// Waiting lists the components that are not ready, or not gone, as they should be.
	Waiting []Waiting `json:"waiting,omitempty"`
	// Busy names other unfinished work: requests in flight, a watch that lags, a start.
	Busy string `json:"busy,omitzero"`
	// Traffic counts requests and deliveries to the operator's watches.
	Traffic uint64 `json:"traffic,omitzero"`
	// Starved is how long, since the sample before, some process of the machine waited for a CPU.
	Starved time.Duration `json:"starved,omitzero"`
	// Metered means that Controllers holds the metrics of every process of the operator.
	Metered     bool         `json:"metered,omitzero"`
	Controllers []Controller `json:"controllers,omitempty"`
}

// Waiting is a component that is not as it should be.
type Waiting struct {
	Component string `json:"component"`
	Why       string `json:"why"`
}

// Controller holds the metrics of one controller.
type Controller struct {
	Name string `json:"name"`
	// Work is the depth of its queue plus its active workers.
	Work int `json:"work,omitzero"`
	// Reconciles counts all finished passes; Errors and Requeues count some of them.
	Reconciles int `json:"reconciles,omitzero"`
	Errors     int `json:"errors,omitzero"`
	Requeues   int `json:"requeues,omitzero"`
}

// Read is settle reading a planted object back, or listing one served version of a CRD.
type Read struct {
	Object Ref `json:"object"`
	// Version is the served version that was listed; it is empty for a planted object.
	Version string `json:"version,omitzero"`
	// Fields holds those of the user's fields that the planted object still has.
	Fields  []Field `json:"fields,omitempty"`
	Missing bool    `json:"missing,omitzero"`
	Error   string  `json:"error,omitzero"`
}

// Process is the operator starting or, with Exit set, one of its processes ending unasked.
type Process struct {
	Name string `json:"name"`
	// Awaited means that it has something to reconcile once it is up.
	Awaited bool     `json:"awaited,omitzero"`
	Exit    string   `json:"exit,omitzero"`
	LogTail []string `json:"logTail,omitempty"`
}

// Log is a line of the operator's output, or a warning Event about Object.
type Log struct {
	Source string `json:"source"`
	Object Ref    `json:"object,omitzero"`
	Text   string `json:"text"`
}

// Gap is a period in which changes of a kind may have been missed.
type Gap struct {
	Resource string `json:"resource"`
	Reason   string `json:"reason"`
}

// Unchecked names a check that could not be made.
type Unchecked struct {
	What string `json:"what"`
}
