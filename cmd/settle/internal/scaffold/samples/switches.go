package samples

import (
	"encoding/json"
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/settle-harness/settle/cmd/settle/internal/scaffold/survey"
)

// Switch is a field of a top-level resource that installs a part of the product.
type Switch struct {
	Name string
	// On, Off and Unmanaged are merge patches. The last may be nil.
	On, Off, Unmanaged json.RawMessage
	// IsOn means that the sample has it on.
	IsOn bool

	path []string
	off  any
}

// Switches returns those of a sample that is a top-level resource. That is one with several side by side: in a
// list of components, or directly in the spec of a kind that has no namespace.
func (s *Sample) Switches() (all []Switch) {
	spec := s.Kind.version(s.Object.GroupVersionKind().Version).Schema.OpenAPIV3Schema.Properties["spec"]
	if !s.Kind.namespaced() {
		all = s.switchesIn([]string{"spec"}, spec)
		isFlag := func(found Switch) bool { return found.off == false }
		if len(all) < 2 || len(all) < 4 && slices.ContainsFunc(all, isFlag) {
			all = nil
		}
	}
	for _, key := range slices.Sorted(maps.Keys(spec.Properties)) {
		found := s.switchesIn([]string{"spec", key}, spec.Properties[key])
		if len(found) >= 2 && survey.Mentions(key, "components", "addons", "modules") > 0 {
			all = append(all, found...)
		}
	}
	return all
}

func (s *Sample) switchesIn(at []string, parent apiextensionsv1.JSONSchemaProps) (all []Switch) {
	for _, part := range slices.Sorted(maps.Keys(parent.Properties)) {
		fields := parent.Properties[part].Properties
		for _, key := range []string{"managementState", "state", "enabled", "enable"} {
			on, off, unmanaged := positions(fields[key])
			if on == nil {
				continue
			}
			path := slices.Concat(at, []string{part, key})
			now, _, _ := unstructured.NestedFieldNoCopy(s.Object.Object, path...)
			all = append(all, Switch{
				Name: Name(part), On: patch(path, on), Off: patch(path, off), Unmanaged: patch(path, unmanaged), IsOn: now == on, path: path, off: off,
			})
			break
		}
	}
	return all
}

// positions returns the values of a field that is a switch, or nils.
func positions(field apiextensionsv1.JSONSchemaProps) (on, off, unmanaged any) {
	allows := func(value string) bool {
		return slices.ContainsFunc(field.Enum, func(allowed apiextensionsv1.JSON) bool { return string(allowed.Raw) == `"`+value+`"` })
	}
	switch {
	case field.Type == "boolean":
		return true, false, nil
	case allows("Enabled") && allows("Disabled"):
		return "Enabled", "Disabled", nil
	case !allows("Managed") || !allows("Removed"):
		return nil, nil, nil
	case allows("Unmanaged"):
		return "Managed", "Removed", "Unmanaged"
	}
	return "Managed", "Removed", nil
}

func patch(path []string, value any) json.RawMessage {
	if value == nil {
		return nil
	}
	for _, key := range slices.Backward(path) {
		value = map[string]any{key: value}
	}
	encoded, _ := json.Marshal(value) //nolint:errchkjson // It holds only mappings, a string or a boolean.
	return encoded
}

// SwitchedOff returns the sample's objects with every switch off, for a file of their own.
func (s *Sample) SwitchedOff() *Sample {
	off := *s
	off.Object = s.Object.DeepCopy()
	for _, found := range s.Switches() {
		_ = unstructured.SetNestedField(off.Object.Object, found.off, found.path...) // A part that is null stays as it is.
	}
	off.Origin, off.Files = s.Origin+", with every switch off", nil
	off.Unfiled = append(slices.DeleteFunc(slices.Clone(s.Unfiled), func(o *unstructured.Unstructured) bool { return o == s.Object }), off.Object)
	return &off
}
