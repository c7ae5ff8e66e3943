package harness

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/trace"
)

func (h *Harness) target(c *profile.Component) (handle, error) {
	return h.session.handleFor(schema.FromAPIVersionAndKind(c.Target.APIVersion, c.Target.Kind), c.Target.Namespace, c.Target.Name)
}

// targetKey names a target without knowing whether its kind is namespaced.
func targetKey(t profile.Target) trace.Ref {
	group := schema.FromAPIVersionAndKind(t.APIVersion, t.Kind).Group
	return withoutDefaultNamespace(trace.Ref{Group: group, Kind: t.Kind, Namespace: t.Namespace, Name: t.Name})
}

func withoutDefaultNamespace(ref trace.Ref) trace.Ref {
	if ref.Namespace == metav1.NamespaceDefault {
		ref.Namespace = ""
	}
	return ref
}

func (h *Harness) isTarget(ref trace.Ref) bool {
	_, ok := h.session.targets.Load(withoutDefaultNamespace(ref))
	return ok
}

// targetJSON returns a component's target as last seen, or "" if it does not exist.
func (h *Harness) targetJSON(c *profile.Component) string {
	stored, _ := h.session.targets.Load(targetKey(c.Target))
	text, _ := stored.(string)
	return text
}

func (h *Harness) anyTargetExists() bool {
	return slices.ContainsFunc(h.run.Profile.Components, func(c profile.Component) bool { return h.targetJSON(&c) != "" })
}

// waiting lists the components that are not as the scenario wants them.
func (h *Harness) waiting() (waiting []trace.Waiting) {
	decoded := map[string]map[string]any{}
	for _, c := range h.run.Profile.Components {
		text, installed := h.targetJSON(&c), h.state.installed[c.Name]
		var ready bool
		var err error
		if text != "" && c.Ready != nil {
			object := decoded[text]
			if object == nil {
				_ = json.Unmarshal([]byte(text), &object) // It is what the API server sent.
				decoded[text] = object
			}
			ready, err = c.Ready.Holds(object)
		}
		var why string
		switch {
		case h.state.unmanaged[c.Name]:
		case installed && text == "":
			why = "has lost its target"
		case installed && err != nil:
			why = "is not ready (" + err.Error() + ")"
		case installed && c.Ready != nil && !ready:
			why = "is not ready"
		case !installed && ready:
			why = "is still ready although it was uninstalled"
		}
		if why != "" {
			waiting = append(waiting, trace.Waiting{Component: c.Name, Why: why})
		}
	}
	return waiting
}
