package trace

// Phase is how far a disturbance has come.
type Phase string

// The phases of a disturbance.
const (
	Armed Phase = "armed"
	// Fired means that it has happened. Held means that it has begun, and lasts until it is Released.
	Fired    Phase = "fired"
	Held     Phase = "held"
	Released Phase = "released"
)

// Injection is a disturbance entering a phase.
type Injection struct {
	// Number counts the disturbances of a scenario, from 0.
	Number int             `json:"number"`
	Text   string          `json:"text"`
	Kind   DisturbanceKind `json:"kind"`
	Phase  Phase           `json:"phase"`
	// Object is the one that it has met.
	Object  Ref  `json:"object,omitzero"`
	Insists bool `json:"insists,omitzero"`
	// Awaited means that the operator is expected to reconcile because of it.
	Awaited bool `json:"awaited,omitzero"`
}

// Access is a request of the operator's. Reads are recorded only where a scenario has Footprints.
type Access struct {
	Operation Operation `json:"operation"`
	Object    Ref       `json:"object"`
	// Cached marks a list that accepts any resourceVersion, as an informer's first does.
	Cached bool `json:"cached,omitzero"`
}

// Footprint is what the operator did in one undisturbed step. Disturbances are derived from it.
type Footprint struct {
	Step string
	// Switched holds the objects that the step itself wrote.
	Switched []Ref
	// Accesses holds the step's live reads and its writes that changed something, in order.
	Accesses []Access
	// Informers holds the watches and the cached lists since the scenario began.
	Informers []Access
	// Made holds the objects that it created and that are still there.
	Made []Child
}

// Child is an object of the operator's, with its fields in To.
type Child struct {
	Object Ref
	Fields []Field
}
