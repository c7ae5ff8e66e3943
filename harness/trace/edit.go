package trace

// Edit is what a step asks of one object.
type Edit struct {
	Object Ref `json:"object"`
	// Paths are the fields that the step changes in the intent: a fresh install would have them from the start.
	Paths []Path `json:"paths,omitempty"`
	// Refusable means that the scenario expects the edit to be refused.
	Refusable bool `json:"refusable,omitzero"`
}

// Second is another instance of a component's resource.
type Second struct {
	Component string `json:"component"`
	// Elsewhere means that it has the first one's name in another namespace, and not another name beside it.
	Elsewhere bool `json:"elsewhere,omitzero"`
}

// key is its part of an intent's key.
func (s Second) key() string {
	switch {
	case s.Component == "":
		return ""
	case s.Elsewhere:
		return " elsewhere=" + s.Component
	}
	return " second=" + s.Component
}

// AddsSecond reports whether the step makes a second instance, which is then the object of its Edit.
func (s *Step) AddsSecond() bool {
	return s.Second.Component != "" && s.Edit.Object.Kind != "" && len(s.Edit.Paths) == 0 && !s.Edit.Refusable
}
