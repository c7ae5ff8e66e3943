// Package components turns an intent into writes to a profile's objects, and tells whether the
// components are as the intent wants them.
package components

import (
	"encoding/json"
	"slices"
	"sync"

	"github.com/settle-harness/settle/harness/internal/client"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/settle-harness/settle/harness/cluster/catalog"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/trace"
)

// Targets follows the target of each component. It is safe for concurrent use.
type Targets struct {
	components []profile.Component

	mu sync.Mutex
	// latest holds the JSON of each target, or "" while it does not exist.
	latest map[trace.Ref]string
}

// NewTargets returns the targets of a profile, none of which exists yet.
func NewTargets(p *profile.Profile) *Targets {
	t := &Targets{components: p.Components, latest: map[trace.Ref]string{}}
	for _, c := range p.Components {
		t.latest[key(c.Target)] = ""
	}
	return t
}

// key names a target without knowing whether its kind is namespaced.
func key(t profile.Target) trace.Ref {
	group := schema.FromAPIVersionAndKind(t.APIVersion, t.Kind).Group
	return withoutDefaultNamespace(trace.Ref{Group: group, Kind: t.Kind, Namespace: t.Namespace, Name: t.Name})
}

func keyOf(object profile.Object) trace.Ref { return key(client.TargetOf(object)) }

func withoutDefaultNamespace(ref trace.Ref) trace.Ref {
	if ref.Namespace == metav1.NamespaceDefault {
		ref.Namespace = ""
	}
	return ref
}

// Observe takes every version of every object, as JSON.
func (t *Targets) Observe(resource catalog.Resource, object string, deleted bool) {
	metadata := gjson.Get(object, "metadata")
	ref := withoutDefaultNamespace(resource.Ref(metadata.Get("namespace").Str, metadata.Get("name").Str))
	if deleted {
		object = ""
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, ok := t.latest[ref]; ok {
		t.latest[ref] = object
	}
}

// Has reports whether an object is some component's target.
func (t *Targets) Has(ref trace.Ref) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	_, ok := t.latest[withoutDefaultNamespace(ref)]
	return ok
}

func (t *Targets) json(c profile.Component) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.latest[key(c.Target)]
}

// AnyExists reports whether the operator has a target to reconcile.
func (t *Targets) AnyExists() bool {
	return slices.ContainsFunc(t.components, func(c profile.Component) bool { return t.json(c) != "" })
}

// Waiting lists the components that are not as the intent wants them.
func (t *Targets) Waiting(intent trace.Intent) (waiting []trace.Waiting) {
	decoded := map[string]map[string]any{}
	for _, c := range t.components {
		text, installed := t.json(c), intent.Has(c.Name)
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
		case installed && !intent.Manages(c.Name):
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
