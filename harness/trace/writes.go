package trace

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
	// Fields holds, for a planted object, the user's fields as the API server stored them.
	Fields []Field `json:"fields,omitempty"`
}

// Unnamed stands in a [Write] for whatever a Go test has written by itself.
func Unnamed() Ref { return Ref{Kind: "Test"} }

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
	Fields []Field `json:"fields,omitempty"`
	// Layouts holds those that differ from the version before.
	Layouts     []Layout `json:"layouts,omitempty"`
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
