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
	Injection   *Injection   `json:"injection,omitzero"`
	Access      *Access      `json:"access,omitzero"`
}

// parts counts the pointers that are set.
func (e *Event) parts() (n int) {
	for _, set := range [...]bool{
		e.Header != nil, e.Scenario != nil, e.Result != nil, e.Step != nil, e.End != nil, e.Write != nil,
		e.Change != nil, e.Request != nil, e.Sample != nil, e.Read != nil, e.Expectation != nil,
		e.Process != nil, e.Log != nil, e.Gap != nil, e.Unchecked != nil, e.Injection != nil, e.Access != nil,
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
	// Thresholds are the fixed figures of the verdict. The zero value stands for [DefaultThresholds].
	Thresholds Thresholds `json:"thresholds,omitzero"`
	Accept     []Accept   `json:"accept,omitempty"`
	// Baseline holds the fingerprints of the base branch's findings.
	Baseline []string `json:"baseline,omitempty"`
	// Strict means that warnings fail too.
	Strict bool `json:"strict,omitzero"`
	// Shared means that others use the cluster too, so only objects that the operator or settle
	// wrote to are judged.
	Shared bool `json:"shared,omitzero"`
	// Isolated means that nothing acts on the cluster but the operator and settle: no Pod runs, and nobody else uses it.
	Isolated bool `json:"isolated,omitzero"`
	// Operands is nil where the operator can reach its workloads.
	Operands *Operands `json:"operands,omitzero"`
}
