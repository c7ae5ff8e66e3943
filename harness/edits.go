package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/settle-harness/settle/harness/internal/components"
	"github.com/settle-harness/settle/harness/internal/scenario"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/scenarios"
)

// Provide is the [Edit] that makes a plausible Secret, ConfigMap, ServiceAccount, StorageClass or PriorityClass, for a
// spec to name. Its Name is written as for [Harness.Get].
type Provide = scenario.Provide

// Set gives a field of a component's resource a value: a string, or JSON. A component that is not installed will be
// installed with it.
func (h *Harness) Set(ctx context.Context, component string, field trace.Path, value string) error {
	return h.Do(ctx, scenarios.Step{Action: scenarios.Set, Component: component, Field: field, Value: value})
}

// Unset removes a field of a component's resource.
func (h *Harness) Unset(ctx context.Context, component string, field trace.Path) error {
	return h.Do(ctx, scenarios.Step{Action: scenarios.Unset, Component: component, Field: field})
}

// PatchComponent is like [Harness.Set] for all that a JSON merge patch changes.
func (h *Harness) PatchComponent(ctx context.Context, component string, mergePatch []byte) error {
	if err := CheckPatch(h.run.Profile, component); err != nil {
		return err
	}
	return h.open.PatchComponent(ctx, component, "I patch "+component, mergePatch)
}

// CheckPatch reports why a profile has no component of that name to patch.
func CheckPatch(p *profile.Profile, component string) error {
	return CheckStep(p, scenarios.Step{Action: scenarios.Unset, Component: component, Field: "metadata.labels"})
}

// models holds the model of each profile whose edits have been checked, since a large schema is slow to read.
var models sync.Map

func checkEdit(p *profile.Profile, step scenarios.Step) error {
	stored, _ := models.LoadOrStore(p, sync.OnceValues(func() (*scenarios.Model, error) { return Model(p) }))
	model, err := stored.(func() (*scenarios.Model, error))()
	if err != nil {
		return err
	}
	return model.CheckEdit(step)
}

// Admits asks, with a dry run, whether admission would take a merge patch of an installed component's resource. It
// returns the refusal, or "".
func (h *Harness) Admits(ctx context.Context, component string, mergePatch []byte) (refusal string, err error) {
	return h.open.Admits(ctx, component, mergePatch)
}

// AllowRefusal says whether the next edit may be refused. If it is, that and the failures that follow from it are no error.
func (h *Harness) AllowRefusal(allowed bool) { h.open.AllowRefusal(allowed) }

// ExpectRefused requires that admission, a condition or an Event has refused the last edit, in words that hold a text.
// It needs [Harness.AllowRefusal] before the edit.
func (h *Harness) ExpectRefused(ctx context.Context, text string) error {
	return h.open.ExpectRefused(ctx, text)
}

// resources describes the object that a user edits for each component, in their order. It is nil where there is none.
func resources(p *profile.Profile) ([]*scenarios.Resource, error) {
	all, crds := make([]*scenarios.Resource, len(p.Components)), map[profile.Object]gjson.Result{}
	used := make([]bool, len(p.Edits))
	for i, c := range p.Components {
		object := components.Subject(p, c)
		if object == nil {
			continue
		}
		r, err := describe(p, object, crds)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", p.Origin(object), err)
		}
		for n, rule := range p.Edits {
			_, allowed := r.Describes(rule.Path)
			switch {
			case rule.Component != "" && rule.Component != c.Name:
			case len(rule.Values) == 0:
				r.Skipped, used[n] = append(r.Skipped, string(rule.Path)), true
			case allowed:
				r.Values[rule.Path], used[n] = append(r.Values[rule.Path], rule.Values...), true
			}
		}
		all[i] = r
	}
	if n := slices.Index(used, false); n >= 0 {
		return nil, fmt.Errorf("%s: the resource of %s has no field %s", p.Edits[n].Origin, cmp.Or(p.Edits[n].Component, "each component"), p.Edits[n].Path)
	}
	return all, nil
}

// describe finds the schema of an object. Crds holds the definitions that have been read so far.
func describe(p *profile.Profile, object profile.Object, crds map[profile.Object]gjson.Result) (_ *scenarios.Resource, err error) {
	kind := object.GroupVersionKind()
	r := &scenarios.Resource{
		Ref:    trace.Ref{Group: kind.Group, Kind: kind.Kind, Namespace: cmp.Or(object.GetNamespace(), metav1.NamespaceDefault), Name: object.GetName()},
		Custom: components.IsCustom(kind), Values: map[trace.Path][]string{},
	}
	for _, path := range components.Switches(p, object) {
		r.Skipped = append(r.Skipped, string(path))
	}
	if r.Sample, err = json.Marshal(object.Object); err != nil {
		return nil, err
	}
	if gjson.GetBytes(r.Sample, "spec").Raw == "null" {
		r.Sample = trace.Path("spec").With(r.Sample, "{}")
	}
	for _, crd := range p.Setup.CRDs {
		group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
		name, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
		if group != kind.Group || name != kind.Kind {
			continue
		}
		if !crds[crd].Exists() {
			text, err := json.Marshal(crd.Object["spec"])
			if err != nil {
				return nil, err
			}
			crds[crd] = gjson.ParseBytes(text)
		}
		if schema := crds[crd].Get(`versions.#(name=="` + kind.Version + `").schema.openAPIV3Schema`); schema.Exists() {
			r.Schema = []byte(schema.Raw)
		}
		if crds[crd].Get("scope").Str == "Cluster" {
			r.Ref.Namespace = ""
		}
	}
	return r, nil
}
