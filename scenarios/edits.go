package scenarios

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/settle-harness/settle/harness/trace"
)

// The assertions about edits.
const (
	FreshAssertion   = "the state equals a fresh install"
	RefusedAssertion = "the edit is refused"
)

// Resource is the object of a component that a user edits.
type Resource struct {
	Ref trace.Ref
	// Sample is the object as the profile has it, and Schema the OpenAPI schema of its version or nil. Both are JSON.
	Sample, Schema []byte
	// Custom means that its kind is not one of Kubernetes' own.
	Custom bool
	// Skipped holds patterns of the paths for which no edit is generated, and Values what to set a path to.
	Skipped []string
	Values  map[trace.Path][]string
}

// Describes returns the schema of a field, and whether the resource can have that field.
func (r *Resource) Describes(path trace.Path) (schema gjson.Result, allowed bool) {
	schema = gjson.ParseBytes(r.Schema)
	for _, segment := range path.Segments() {
		if !schema.IsObject() {
			return gjson.Result{}, true
		}
		open := schema.Get("x-kubernetes-preserve-unknown-fields").Bool() || segment == "metadata"
		next := schema.Get("properties." + gjson.Escape(segment))
		for _, other := range []string{"items", "additionalProperties"} {
			if !next.Exists() {
				next = schema.Get(other)
			}
		}
		if !next.Exists() || segment == "metadata" && !next.Get("properties.labels").Exists() {
			return gjson.Result{}, open
		}
		schema = next
	}
	return schema, true
}

// JSON returns the value that a step's text stands for in a field. It is a string unless it reads as JSON, and the
// field is not known to hold a string.
func (r *Resource) JSON(path trace.Path, text string) string {
	schema, _ := r.Describes(path)
	inMetadata := slices.ContainsFunc(path.Segments(), func(s string) bool { return s == "labels" || s == "annotations" })
	holdsText := schema.Get("type").Str == "string" ||
		!schema.Exists() && (strings.HasPrefix(path.Lookup(r.Sample), `"`) || inMetadata && !gjson.Parse(text).IsObject())
	if gjson.Valid(text) && (!holdsText || gjson.Parse(text).Type == gjson.String) {
		return text
	}
	return string(gjson.AppendJSONString(nil, text))
}

// Setting returns the step that gives a field of the component's resource a JSON value, or removes it if that is empty.
func (r *Resource) Setting(component string, path trace.Path, value string) Step {
	if value == "" {
		return Step{Action: Unset, Component: component, Field: path}
	}
	plain := gjson.Parse(value).Str
	if plain != "" && !strings.ContainsFunc(plain, func(r rune) bool { return r < ' ' }) && gjson.Parse(r.JSON(path, plain)).Str == plain {
		value = plain
	}
	return Step{Action: Set, Component: component, Field: path, Value: value}
}

// Resource returns that of a component, or nil.
func (m *Model) Resource(component string) *Resource {
	if i, known := m.index[component]; known {
		return m.components[i].Resource
	}
	return nil
}

// Components returns the model's components, in their order.
func (m *Model) Components() []Component { return slices.Clone(m.components) }

// Installing returns the route that installs a component after what it requires.
func (m *Model) Installing(component string) Route { return m.canonical(m.needs[m.index[component]]) }

// Fullest returns a state with a component, and as many others as can be installed beside it.
func (m *Model) Fullest(component string) State {
	installed := m.needs[m.index[component]]
	for _, needs := range m.needs {
		if m.allows(installed | needs) {
			installed |= needs
		}
	}
	return m.state(installed)
}

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// Quote returns a text as a step writes it.
func Quote(text string) string { return `"` + escaper.Replace(text) + `"` }

func (s Step) editText() string {
	switch s.Action {
	case Set:
		return fmt.Sprintf("I set %s of %s to %s", Quote(string(s.Field)), s.Component, Quote(s.Value))
	case Unset:
		return fmt.Sprintf("I unset %s of %s", Quote(string(s.Field)), s.Component)
	case RemoveSecond:
		return "I remove the second " + s.Component
	default:
		if s.Elsewhere {
			return "I add a second " + s.Component + " in another namespace"
		}
		return "I add a second " + s.Component
	}
}

// CheckEdit says why a component can never take a step that edits it, or that adds or removes a second instance.
func (m *Model) CheckEdit(step Step) error {
	r := m.Resource(step.Component)
	if r == nil {
		return fmt.Errorf("%s has no object of its own", step.Component)
	}
	if step.Action == Set || step.Action == Unset {
		if _, allowed := r.Describes(step.Field); !allowed || step.Field == "" {
			return fmt.Errorf("a %s has no field %q", r.Ref.Kind, step.Field)
		}
		if slices.ContainsFunc([]trace.Path{"apiVersion", "kind", "metadata.name", "metadata.namespace", "status"}, step.Field.Under) {
			return fmt.Errorf("%s is not the user's to edit", step.Field)
		}
		return nil
	}
	switch {
	case !m.components[m.index[step.Component]].Standalone:
		return fmt.Errorf("%s is switched by a patch, so it can have no second instance", step.Component)
	case step.Elsewhere && r.Ref.Namespace == "":
		return fmt.Errorf("a %s has no namespace", r.Ref.Kind)
	}
	return nil
}

// SecondAllowed says why a second instance cannot be added to an intent, or removed from it.
func SecondAllowed(intent Intent, step Step) error {
	switch second := intent.Second.Component; {
	case step.Action == AddSecond && second != "":
		return fmt.Errorf("there is a second %s, and only one component can have one at a time", second)
	case step.Action == RemoveSecond && second != step.Component:
		return fmt.Errorf("there is no second %s", step.Component)
	}
	return nil
}

func (m *Model) editAllowed(intent Intent, step Step) error {
	if (step.Action == Set || step.Action == Unset) && !intent.Manages(step.Component) {
		return errors.New("it is not installed and managed")
	}
	return errors.Join(m.CheckEdit(step), SecondAllowed(intent, step))
}
