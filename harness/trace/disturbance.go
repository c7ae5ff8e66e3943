package trace

import (
	"cmp"
	"fmt"
	"strings"
)

// DisturbanceKind is a way to disturb an operator.
type DisturbanceKind string

// The kinds of disturbance.
const (
	// DeleteChild and ChangeChild are drift, which the operator must undo.
	DeleteChild DisturbanceKind = "delete-child"
	ChangeChild DisturbanceKind = "change-child"
	// PeerWrite is a field of somebody else's, which the operator must leave alone.
	PeerWrite DisturbanceKind = "peer-write"

	// KillBefore ends the operator in place of a write, and KillAfter in place of the answer to one.
	KillBefore DisturbanceKind = "kill-before"
	KillAfter  DisturbanceKind = "kill-after"

	// FailRequest answers a request with an error and does not forward it. LoseAnswer forwards it first.
	FailRequest DisturbanceKind = "fail"
	LoseAnswer  DisturbanceKind = "lose-answer"
	// Conflict gives the object a new resourceVersion just before a write.
	Conflict DisturbanceKind = "conflict"

	// HoldWatch delays the events of one kind, and MissStates replaces them by a new list.
	HoldWatch  DisturbanceKind = "hold-watch"
	MissStates DisturbanceKind = "miss-states"
	// StaleList restarts the operator with a first list from before the last step, and StaleTerminating with one
	// from the latest moment at which an object of the kind began to terminate.
	StaleList        DisturbanceKind = "stale-list"
	StaleTerminating DisturbanceKind = "stale-terminating"
)

// Part returns the part of an exploration that makes such disturbances.
func (k DisturbanceKind) Part() Part {
	switch k {
	case DeleteChild, ChangeChild:
		return Drift
	case PeerWrite:
		return Peers
	case KillBefore, KillAfter:
		return Crashes
	case FailRequest, LoseAnswer, Conflict:
		return Errors
	default:
		return Lag
	}
}

// Class returns that of whatever goes wrong only after such a disturbance. A peer's write has none.
func (k DisturbanceKind) Class() Class {
	return map[Part]Class{Drift: NotRepaired, Crashes: CrashUnsafe, Errors: ErrorUnsafe, Lag: LagUnsafe}[k.Part()]
}

// Writes reports whether the disturbance is a write to an object, and not something done to the operator.
func (k DisturbanceKind) Writes() bool { return k.Part() == Drift || k.Part() == Peers }

// Restarts reports whether the disturbance is a restart with a stale list.
func (k DisturbanceKind) Restarts() bool { return k == StaleList || k == StaleTerminating }

// Operation is what a request of the operator's does.
type Operation string

// The operations, as the steps name them.
const (
	// AnyWrite stands for each of the next five.
	AnyWrite       Operation = "write"
	CreateObject   Operation = "create"
	UpdateObject   Operation = "update"
	ApplyObject    Operation = "apply"
	UpdateStatus   Operation = "status update"
	DeleteObject   Operation = "delete"
	ReadObject     Operation = "read"
	ListObjects    Operation = "list"
	WatchObjects   Operation = "watch"
	otherOperation Operation = "other"
)

// OperationOf returns the operation of a request with that verb, which is "apply" for a server-side apply.
func OperationOf(verb, subresource string) Operation {
	operation := cmp.Or(map[string]Operation{
		"create": CreateObject, "update": UpdateObject, "patch": UpdateObject, "apply": ApplyObject,
		"delete": DeleteObject, "deletecollection": DeleteObject, "get": ReadObject, "list": ListObjects, "watch": WatchObjects,
	}[verb], otherOperation)
	if subresource == "status" && operation.Writes() {
		return UpdateStatus
	}
	return operation
}

// Writes reports whether the operation asks to change something.
func (o Operation) Writes() bool {
	return o != ReadObject && o != ListObjects && o != WatchObjects && o != otherOperation
}

// Includes reports whether a step that names the operation means another.
func (o Operation) Includes(other Operation) bool {
	return o == other || o == AnyWrite && other.Writes()
}

// Disturbance is one thing that is done to the operator or its objects, and that leaves the intent as it is.
type Disturbance struct {
	Kind DisturbanceKind `json:"kind"`
	// Object has a kind, which is in the plural where no name follows. The name may hold *, and may be "namespace/name".
	Object Ref `json:"object"`
	// Operation and Occurrence choose a request: the first after Occurrence-1 such requests have had an effect.
	Operation  Operation `json:"operation,omitzero"`
	Occurrence int       `json:"occurrence,omitzero"`
	// Code is the HTTP status of a [FailRequest].
	Code int `json:"code,omitzero"`
	// Path and Value are what is written. With Removes set, the field is removed.
	Path    Path   `json:"path,omitzero"`
	Value   string `json:"value,omitzero"`
	Removes bool   `json:"removes,omitzero"`
	// Insists means that the peer writes again each time that its value is gone.
	Insists bool `json:"insists,omitzero"`
}

// Plural returns a kind as a step writes it for all of its objects.
func Plural(kind string) string {
	switch {
	case strings.HasSuffix(kind, "ss"), strings.HasSuffix(kind, "us"), strings.HasSuffix(kind, "x"), strings.HasSuffix(kind, "ch"):
		return kind + "es"
	case strings.HasSuffix(kind, "s"):
		return kind
	case len(kind) > 1 && strings.HasSuffix(kind, "y") && !strings.ContainsAny(kind[len(kind)-2:len(kind)-1], "aeiou"):
		return kind[:len(kind)-1] + "ies"
	}
	return kind + "s"
}

var quote = strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace

// Text returns the disturbance as a Gherkin step, without a keyword.
func (d Disturbance) Text() string {
	object := fmt.Sprintf(`the %s "%s"`, d.Object.Kind, quote(d.Object.Name))
	field := fmt.Sprintf(`"%s" of %s`, quote(string(d.Path)), object)
	switch d.Kind {
	case DeleteChild:
		return "someone deletes " + object
	case ChangeChild:
		if d.Removes {
			return "someone removes " + field
		}
		return fmt.Sprintf(`someone sets %s to "%s"`, field, quote(d.Value))
	case PeerWrite:
		return fmt.Sprintf(`a peer sets %s to "%s"`, field, quote(d.Value)) + map[bool]string{true: " and insists"}[d.Insists]
	case KillBefore, KillAfter:
		return d.killText(object)
	case FailRequest:
		return fmt.Sprintf("%s will fail with %d", d.requestText(object), d.Code)
	case LoseAnswer:
		return d.requestText(object) + " will commit and lose its answer"
	case Conflict:
		return d.requestText(object) + " will meet a conflict"
	case HoldWatch:
		return "its watch on " + d.Object.Kind + " will lag"
	case MissStates:
		return "its watch on " + d.Object.Kind + " will miss states"
	case StaleList:
		return "the operator restarts with a list of " + d.Object.Kind + " from before the last step"
	case StaleTerminating:
		return "the operator restarts with a list of " + d.Object.Kind + " from when one was terminating"
	}
	return string(d.Kind)
}

// KillVerbs returns the words that the steps of a kill have for each operation.
func KillVerbs() map[Operation]string {
	return map[Operation]string{
		AnyWrite: "writes", CreateObject: "creates", UpdateObject: "updates", ApplyObject: "applies",
		UpdateStatus: "updates the status of", DeleteObject: "deletes",
	}
}

func (d Disturbance) killText(object string) string {
	text := fmt.Sprintf("the operator will be killed %s it %s %s", strings.TrimPrefix(string(d.Kind), "kill-"), KillVerbs()[d.Operation], object)
	if d.Occurrence > 1 {
		text += " for the " + ordinal(d.Occurrence) + " time"
	}
	return text
}

func (d Disturbance) requestText(object string) string {
	which, preposition := "next", "of"
	if d.Occurrence > 1 {
		which = ordinal(d.Occurrence)
	}
	if d.Operation == AnyWrite {
		preposition = "to"
	}
	if d.Operation == ListObjects {
		object = d.Object.Kind
	}
	return fmt.Sprintf("its %s %s %s %s", which, d.Operation, preposition, object)
}

func ordinal(n int) string {
	suffix := map[int]string{1: "st", 2: "nd", 3: "rd"}[n%10]
	if suffix == "" || n%100/10 == 1 {
		suffix = "th"
	}
	return fmt.Sprint(n, suffix)
}
