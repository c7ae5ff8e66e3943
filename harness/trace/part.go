package trace

// Part is one kind of case that an exploration generates.
type Part string

// The parts of an exploration.
const (
	// Orders installs and uninstalls components in every order, and upgrades them.
	Orders Part = "orders"
	// Edits changes the fields of a spec, and Instances adds a second resource.
	Edits     Part = "edits"
	Instances Part = "instances"
	// Drift deletes and changes what the operator has made, and Peers adds to it.
	Drift Part = "drift"
	Peers Part = "peers"
	// Crashes kills the operator, Errors fails its requests, and Lag holds back its watches.
	Crashes Part = "crashes"
	Errors  Part = "errors"
	Lag     Part = "lag"
)

// Parts returns every part, in the order in which they are explored.
func Parts() []Part { return []Part{Orders, Edits, Instances, Drift, Peers, Crashes, Errors, Lag} }
