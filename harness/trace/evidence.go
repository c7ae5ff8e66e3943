package trace

import "time"

// Sample is the evidence of rest at one moment.
type Sample struct {
	// Waiting lists the components that are not ready, or not gone, as they should be, and those of
	// which the profile does not say how to tell.
	Waiting []Waiting `json:"waiting,omitempty"`
	// Busy names other unfinished work: requests in flight, a watch that lags, a start.
	Busy string `json:"busy,omitzero"`
	// Starting means that the operator has yet to come up.
	Starting bool `json:"starting,omitzero"`
	// Traffic counts requests and deliveries to the operator's watches.
	Traffic uint64 `json:"traffic,omitzero"`
	// Starved is how long, since the sample before, some process of the machine waited for a CPU.
	Starved time.Duration `json:"starved,omitzero"`
	// Metered means that Controllers holds the metrics of every process of the operator.
	Metered     bool         `json:"metered,omitzero"`
	Controllers []Controller `json:"controllers,omitempty"`
}

// Waiting is a component that is not known to be as it should be.
type Waiting struct {
	// Component is empty if Inferred is set: nothing but the verdict waits for such a component.
	Component string `json:"component"`
	Why       string `json:"why"`
	// Target is its target, if that exists.
	Target   Ref        `json:"target,omitzero"`
	Inferred *Inference `json:"inferred,omitzero"`
}

// Inference is what can be told of an installed component to which the profile gives no `ready`.
type Inference struct {
	Component Ref       `json:"component"`
	Readiness Readiness `json:"readiness,omitzero"`
	// Passive means that it may be there only to be read, so that it need cause no write.
	Passive bool `json:"passive,omitzero"`
	// Needs holds the components that are installed whenever it is.
	Needs Intent `json:"needs,omitzero"`
}

// Unready reports whether the conditions say that it is not ready.
func (i *Inference) Unready() bool { return i.Readiness != Unstated && i.Readiness != Current }

// Readiness is what the usual conditions of a resource say.
type Readiness string

// The states of readiness.
const (
	// Unstated is a resource with none of the usual conditions, or one that is not meant to run.
	Unstated     Readiness = ""
	Current      Readiness = "Current"
	Undetermined Readiness = "Undetermined"
	InProgress   Readiness = "InProgress"
	Stalled      Readiness = "Stalled"
)

// Component returns the reference by which a finding names a component.
func Component(name string) Ref { return Ref{Kind: "Component", Name: name} }

// Controller holds the metrics of one controller.
type Controller struct {
	Name string `json:"name"`
	// Work is the depth of its queue plus its active workers.
	Work int `json:"work,omitzero"`
	// Reconciles counts all finished reconciles; Errors and Requeues count some of them.
	Reconciles int `json:"reconciles,omitzero"`
	Errors     int `json:"errors,omitzero"`
	Requeues   int `json:"requeues,omitzero"`
	// Timers counts the reconciles that asked for another after a delay.
	Timers int `json:"timers,omitzero"`
	// TerminalErrors counts the errors that are not retried, which Errors leaves out.
	TerminalErrors int `json:"terminalErrors,omitzero"`
	// Panics counts the reconciles that panicked and were recovered.
	Panics int `json:"panics,omitzero"`
	// Plain marks a client-go workqueue. Its metrics do not tell an error from a timer, so Timers counts both.
	Plain bool `json:"plain,omitzero"`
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
