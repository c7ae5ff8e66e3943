// Package components turns an intent into writes to a profile's objects, and tells whether the
// components are as the intent wants them.
package components

import (
	"encoding/json"
	"slices"
	"sync"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/settle-harness/settle/harness/cluster/catalog"
	"github.com/settle-harness/settle/harness/internal/client"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/trace"
)

// Targets follows the target of each component. It is safe for concurrent use.
type Targets struct {
	components []profile.Component

	mu     sync.Mutex
	latest map[trace.Ref]version
	// withStatus holds the custom kinds, and whether the operator is expected to report on each.
	withStatus map[trace.Ref]bool
}

// version is the latest of a target. It is zero while the target does not exist.
type version struct {
	ref  trace.Ref
	json string
}

// NewTargets returns the targets of a profile, none of which exists yet.
func NewTargets(p *profile.Profile) *Targets {
	t := &Targets{components: p.Components, latest: map[trace.Ref]version{}, withStatus: map[trace.Ref]bool{}}
	for _, c := range p.Components {
		t.latest[key(c.Target)] = version{}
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
	latest := version{ref: resource.Ref(metadata.Get("namespace").Str, metadata.Get("name").Str), json: object}
	ref := withoutDefaultNamespace(latest.ref)
	if deleted {
		latest = version{}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, ok := t.latest[ref]; ok {
		t.latest[ref] = latest
	}
	if ref.IsCRD() && !deleted {
		spec := gjson.Get(object, "spec")
		kind := trace.Ref{Group: spec.Get("group").Str, Kind: spec.Get("names.kind").Str}
		t.withStatus[kind] = hasStatus(object)
	}
}

// Has reports whether an object is some component's target.
func (t *Targets) Has(ref trace.Ref) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	_, ok := t.latest[withoutDefaultNamespace(ref)]
	return ok
}

// AnyExists reports whether the operator has a target to reconcile.
func (t *Targets) AnyExists() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.ContainsFunc(t.components, func(c profile.Component) bool { return t.latest[key(c.Target)].json != "" })
}

// Waiting lists the components that are not as the intent wants them, and the installed ones that have no `ready`.
func (t *Targets) Waiting(intent trace.Intent) (waiting []trace.Waiting) {
	t.mu.Lock()
	defer t.mu.Unlock()
	decoded := map[trace.Ref]map[string]any{}
	for _, c := range t.components {
		target, installed := t.latest[key(c.Target)], intent.Has(c.Name)
		var ready bool
		var err error
		if target.json != "" && c.Ready != nil {
			object := decoded[target.ref]
			if object == nil {
				_ = json.Unmarshal([]byte(target.json), &object) // It is what the API server sent.
				decoded[target.ref] = object
			}
			ready, err = c.Ready.Holds(object)
		}
		var why string
		switch {
		case installed && !intent.Manages(c.Name):
		case installed && target.json == "":
			why = "has lost its target"
		case installed && c.Ready == nil:
			waiting = append(waiting, t.infer(c, intent))
		case installed && err != nil:
			why = "is not ready (" + err.Error() + ")"
		case installed && !ready:
			why = "is not ready"
		case !installed && ready:
			why = "is still ready although it was uninstalled"
		}
		if why != "" {
			waiting = append(waiting, trace.Waiting{Component: c.Name, Why: why, Target: target.ref})
		}
	}
	return waiting
}
