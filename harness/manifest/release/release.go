// Package release reads what a project ships to install its operator: plain manifests, kustomizations,
// Helm charts and OLM bundles. It returns the objects that the installation would create.
package release

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/settle-harness/settle/harness/manifest"
)

// Object is a Kubernetes object.
type Object = *unstructured.Unstructured

// The kinds that a release is sorted by.
const (
	CRDKind        = "CustomResourceDefinition"
	MutatingKind   = "MutatingWebhookConfiguration"
	ValidatingKind = "ValidatingWebhookConfiguration"
)

// Options are what a user would give the installer. The zero value works.
type Options struct {
	// Namespace takes the objects that name none. It defaults to the one in which the bindings
	// expect the operator's account, or else to default.
	Namespace string
	// ValuesFiles are read in order over a chart's own values, and Values, which is JSON, over those.
	ValuesFiles []string
	Values      []byte
}

// Release is all that an installation creates.
type Release struct {
	// Entries have a namespace unless their kind is known to take none.
	Entries []manifest.Entry
	// Examples are the custom resources that a bundle suggests.
	Examples []Object
}

// Load reads each path, which is a chart, a bundle, or anything that [manifest.Load] reads. Of two
// objects with one name, the later stands.
func Load(o Options, paths ...string) (*Release, error) {
	r := &Release{}
	for _, path := range paths {
		entries, err := read(o, path)
		if err != nil {
			return nil, err
		}
		r.Entries = append(r.Entries, entries...)
	}
	if err := r.installBundles(cmp.Or(o.Namespace, "default")); err != nil {
		return nil, err
	}
	namespace, scopes := cmp.Or(o.Namespace, r.boundNamespace(), "default"), ScopesOf(r.Objects())
	last := map[string]Object{}
	for _, object := range r.Objects() {
		switch {
		case !scopes.Namespaced(object):
			object.SetNamespace("")
		case object.GetNamespace() == "":
			object.SetNamespace(namespace)
		}
		placeSubjects(object, cmp.Or(object.GetNamespace(), namespace))
		last[ID(object)] = object
	}
	r.Entries = slices.DeleteFunc(r.Entries, func(e manifest.Entry) bool { return last[ID(e.Object)] != e.Object })
	return r, nil
}

func read(o Options, path string) ([]manifest.Entry, error) {
	if IsChart(path) {
		return renderChart(o, path)
	}
	return manifest.LoadEntries(bundleManifests(path))
}

// ID tells an object from all others in a cluster.
func ID(object Object) string {
	return fmt.Sprintf("%s/%s/%s", object.GroupVersionKind().GroupKind(), object.GetNamespace(), object.GetName())
}

// Objects returns the objects of the given kinds, or all of them.
func (r *Release) Objects(kinds ...string) (objects []Object) {
	for _, entry := range r.Entries {
		if len(kinds) == 0 || slices.Contains(kinds, entry.Object.GetKind()) {
			objects = append(objects, entry.Object)
		}
	}
	return objects
}

// Scopes holds the kinds that CRDs define, and whether each is namespaced.
type Scopes map[schema.GroupKind]bool

// ScopesOf reads the CRDs among the objects.
func ScopesOf(objects []Object) Scopes {
	scopes := Scopes{}
	for _, crd := range objects {
		if crd.GetKind() == CRDKind {
			scopes[schema.GroupKind{Group: text(crd, "spec", "group"), Kind: text(crd, "spec", "names", "kind")}] = text(crd, "spec", "scope") != "Cluster"
		}
	}
	return scopes
}

// newerClusterKinds are the built-in kinds without a namespace that kustomize's table lacks.
var newerClusterKinds = []string{
	"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding", "MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding",
	"FlowSchema", "PriorityLevelConfiguration", "DeviceClass", "VolumeAttributesClass",
}

// Namespaced reports whether an object lives in a namespace. One of an unknown kind does.
func (s Scopes) Namespaced(object Object) bool {
	if namespaced, defined := s[object.GroupVersionKind().GroupKind()]; defined {
		return namespaced
	}
	return !slices.Contains(newerClusterKinds, object.GetKind()) &&
		!openapi.IsCertainlyClusterScoped(kyaml.TypeMeta{APIVersion: object.GetAPIVersion(), Kind: object.GetKind()})
}

func text(object Object, path ...string) string {
	value, _, _ := unstructured.NestedString(object.Object, path...)
	return value
}

// decode reads an object into a type that holds some of its fields.
func decode[T any](object Object) (typed T, err error) {
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &typed); err != nil {
		return typed, fmt.Errorf("the %s %s: %w", object.GetKind(), object.GetName(), err)
	}
	return typed, nil
}
