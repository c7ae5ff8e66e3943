package profile

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/settle-harness/settle/harness/manifest/release"
)

// The parts of a release that a profile can ignore.
const (
	IgnoreRBAC     = "rbac"
	IgnoreWebhooks = "webhooks"
)

type fromSpec struct {
	Manifests   list   `json:"manifests" jsonschema:"required" doc:"What installs the operator: manifests, kustomizations, Helm charts or an OLM bundle."`
	Namespace   string `json:"namespace" doc:"The namespace of a chart, a bundle, and objects that name none."`
	ValuesFiles list   `json:"valuesFiles" doc:"Files of values for the charts."`
	Values      patch  `json:"values" doc:"Values for the charts, over those of valuesFiles."`
	Deployment  string `json:"deployment" doc:"The name of the operator's Deployment or StatefulSet. Default: the only one."`
	Container   string `json:"container" doc:"The name of the operator's container. Default: the one that kubectl would choose, manager, or the first that is no proxy."`
	Ignore      list   `json:"ignore" doc:"What to run without: rbac, webhooks."`
}

// shipped is the operator as its project installs it.
type shipped struct {
	*release.Release

	workload  release.Workload
	container corev1.Container
	webhooks  release.Webhooks
	ignored   []string
}

// from loads what the project ships. It returns nil if the profile names nothing, or after a mistake.
func (r resolver) from(at field, spec *fromSpec) *shipped {
	if spec == nil {
		return nil
	}
	if spec.Namespace != "" {
		r.check(at.child("namespace"), spec.Namespace, validation.IsDNS1123Label)
	}
	for i, part := range spec.Ignore {
		if known := []string{IgnoreRBAC, IgnoreWebhooks}; !slices.Contains(known, part) {
			r.failf(at.child("ignore").item(i), "unknown part %.80q; %s", part, suggest(part, known))
		}
	}
	paths := r.locateAll(at.child("manifests"), spec.Manifests)
	options := release.Options{Namespace: spec.Namespace, Values: spec.Values, ValuesFiles: r.locateAll(at.child("valuesFiles"), spec.ValuesFiles)}
	if hasValues := spec.Values != nil || len(spec.ValuesFiles) > 0; hasValues && !slices.ContainsFunc(paths, release.IsChart) {
		r.failf(at, "has values, but none of its manifests is a Helm chart")
	}
	if len(r.mistakes) > 0 {
		return nil
	}
	loaded, err := release.Load(options, paths...)
	if err != nil {
		r.failf(at.child("manifests"), "%w", err)
		return nil
	}
	for _, entry := range loaded.Entries {
		entry.Origin.Path = r.asTyped(entry.Origin.Path)
		r.origins[entry.Object] = entry.Origin.String()
	}
	s := &shipped{Release: loaded, ignored: spec.Ignore}
	if !r.chooseContainer(at, spec, s) {
		return nil
	}
	s.webhooks = loaded.Webhooks(s.workload)
	return s
}

func (r resolver) locateAll(at field, paths list) (absolute []string) {
	for i, path := range paths {
		located, _ := r.locate(at.item(i), path)
		absolute = append(absolute, located)
	}
	return absolute
}

func (r resolver) chooseContainer(at field, spec *fromSpec, s *shipped) (ok bool) {
	workloads, err := s.Workloads()
	var names []string
	for _, w := range workloads {
		names = append(names, w.Object.GetName())
	}
	i := slices.Index(names, spec.Deployment)
	switch {
	case err != nil:
		r.failf(at.child("manifests"), "%w", err)
	case len(names) == 0:
		r.failf(at.child("manifests"), "hold no Deployment or StatefulSet")
	case spec.Deployment == "" && len(names) > 1:
		r.failf(at.child("deployment"), "missing; choose from %s", strings.Join(names, ", "))
	case spec.Deployment != "" && i < 0:
		r.failf(at.child("deployment"), "the manifests hold no Deployment %.80q; %s", spec.Deployment, suggest(spec.Deployment, names))
	default:
		s.workload = workloads[max(i, 0)]
		s.container, names = s.workload.MainContainer(), nil
		for _, container := range s.workload.Template.Spec.Containers {
			names = append(names, container.Name)
			if container.Name == spec.Container {
				s.container = container
			}
		}
		if spec.Container == "" || s.container.Name == spec.Container {
			return true
		}
		r.failf(at.child("container"), "the Deployment has no container %.80q; %s", spec.Container, suggest(spec.Container, names))
	}
	return false
}

func (s *shipped) ignores(part string) bool { return slices.Contains(s.ignored, part) }

// crds returns the shipped CRDs. One that the operator's process does not convert is left without conversion.
func (s *shipped) crds() []Object {
	if s == nil {
		return nil
	}
	crds := s.Objects(crdKind)
	for _, crd := range crds {
		if s.ignores(IgnoreWebhooks) || slices.Contains(s.webhooks.OtherCRDs, crd.GetName()) {
			unstructured.RemoveNestedField(crd.Object, "spec", "conversion")
		}
	}
	return crds
}

// customResources returns the shipped objects whose kinds the CRDs define.
func (s *shipped) customResources(crds []Object) []Object {
	if s == nil {
		return nil
	}
	defined := release.ScopesOf(crds)
	return slices.DeleteFunc(s.Objects(), func(o Object) bool {
		_, ok := defined[o.GroupVersionKind().GroupKind()]
		return !ok
	})
}

// accessKinds are made once for each cluster, because the operator's token depends on them.
var accessKinds = slices.Concat([]string{"Namespace"}, rbacKinds)

func (s *shipped) rbac() *RBAC {
	if s == nil || s.ignores(IgnoreRBAC) {
		return nil
	}
	account := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "ServiceAccount"}}
	account.SetNamespace(s.workload.Object.GetNamespace())
	account.SetName(s.workload.Account())
	objects := slices.Concat(s.Objects("Namespace"), s.Objects(rbacKinds...))
	if !slices.ContainsFunc(objects, func(o Object) bool { return release.ID(o) == release.ID(account) }) {
		objects = append(objects, account)
	}
	return &RBAC{Objects: objects, ServiceAccount: account.GetNamespace() + "/" + account.GetName()}
}

// unmadeKinds would run the project's images, or need them to be running.
var unmadeKinds = []string{"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "CronJob", "Pod", "HorizontalPodAutoscaler", crdKind}

// surroundings returns the built-in objects that the operator may expect beside it. Among them are its own
// Deployment, without replicas, and its webhook configurations, which match nothing.
func (s *shipped) surroundings() (objects []Object) {
	for _, object := range s.Objects() {
		switch kind := object.GetKind(); {
		case object == s.workload.Object && kind == "Deployment": // A StatefulSet would adopt the Pod, and delete it.
			idle := object.DeepCopy()
			_ = unstructured.SetNestedField(idle.Object, int64(0), "spec", "replicas") // Its spec has been decoded.
			objects = append(objects, idle)
		case kind == release.MutatingKind || kind == release.ValidatingKind:
			objects = append(objects, inert(object))
		case scheme.Scheme.Recognizes(object.GroupVersionKind()) && !slices.Contains(unmadeKinds, kind) && !slices.Contains(accessKinds, kind):
			objects = append(objects, object)
		}
	}
	return objects
}

// inert returns a webhook configuration that selects no object. An operator that makes its own certificate
// writes its CA there, while settle routes a copy.
func inert(configuration Object) Object {
	configuration = configuration.DeepCopy()
	configuration.SetAnnotations(nil)
	webhooks, _ := configuration.Object["webhooks"].([]any)
	for _, webhook := range webhooks {
		if fields, ok := webhook.(map[string]any); ok {
			fields["objectSelector"] = map[string]any{"matchLabels": map[string]any{"settle/routed-by-a-copy": "true"}}
			unstructured.RemoveNestedField(fields, "clientConfig", "caBundle")
		}
	}
	return configuration
}

// leftOut says what of the release is not tested.
func (s *shipped) leftOut() (notes []string) {
	workloads, _ := s.Workloads() // They have been read before.
	for _, w := range workloads {
		if w.Object != s.workload.Object {
			notes = append(notes, fmt.Sprintf("the %s %s: it is shipped with the operator, and does not run here", w.Object.GetKind(), w.Object.GetName()))
		}
	}
	if s.ignores(IgnoreRBAC) {
		notes = append(notes, "the shipped permissions: the profile ignores them")
	}
	if s.ignores(IgnoreWebhooks) {
		return append(notes, "the shipped webhooks: the profile ignores them")
	}
	if others := slices.Concat(s.webhooks.Others, s.webhooks.OtherCRDs); len(others) > 0 {
		notes = append(notes, "the webhooks that the operator's own container does not serve: "+strings.Join(others, ", "))
	}
	return notes
}
