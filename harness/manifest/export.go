package manifest

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// isExport reports whether an object was saved from a cluster, as by kubectl get -o yaml.
func isExport(object *unstructured.Unstructured) bool {
	return object.GetUID() != "" || object.GetResourceVersion() != "" || len(object.GetManagedFields()) > 0
}

// cleanExports turns each object that was saved from a cluster into the manifest that made it. It
// leaves out an object whose controller is among the entries, because the controller makes it again.
func cleanExports(entries []Entry) []Entry {
	saved := map[types.UID]bool{}
	for _, entry := range entries {
		saved[entry.Object.GetUID()] = true
	}
	var kept []Entry
	for _, entry := range entries {
		if isExport(entry.Object) {
			controller := metav1.GetControllerOfNoCopy(entry.Object)
			if controller != nil && controller.UID != "" && saved[controller.UID] {
				continue
			}
			entry.SavedStatus, _ = entry.Object.Object["status"].(map[string]any)
			newExport(entry.Object).clean()
		}
		kept = append(kept, entry)
	}
	return kept
}

// export is an object that was saved from a cluster.
type export struct {
	*unstructured.Unstructured

	// applied is what kubectl apply last sent, or empty. It tells the user's values from the cluster's.
	applied appliedFields
}

// appliedFields are those that either the user or the cluster may have set.
type appliedFields struct {
	Metadata struct{ Finalizers []string }
	Spec     struct {
		ClusterIP, NodeName string
		ClusterIPs          []string
		HealthCheckNodePort int64
		Ports               []struct{ NodePort int64 }
	}
}

func newExport(object *unstructured.Unstructured) export {
	e := export{Unstructured: object}
	// In another kind these fields may have other types. Whatever does fit is still read.
	_ = json.Unmarshal([]byte(object.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), &e.applied)
	return e
}

var (
	serverMetadata = []string{
		"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds",
		"selfLink", "managedFields", "ownerReferences",
	}
	// serverAnnotations are prefixes of the annotations that kubectl and Kubernetes' controllers add.
	serverAnnotations = []string{
		corev1.LastAppliedConfigAnnotation, corev1.ServiceAccountUIDKey, "deployment.kubernetes.io/", "deprecated.daemonset.template.generation",
		"pv.kubernetes.io/bind-completed", boundByController, "volume.kubernetes.io/selected-node", "volume.kubernetes.io/storage-provisioner",
		"volume.beta.kubernetes.io/storage-provisioner", "batch.kubernetes.io/job-tracking", "endpoints.kubernetes.io/last-change-trigger-time",
	}
	jobLabels = []string{"controller-uid", "job-name", "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name"}
)

const boundByController = "pv.kubernetes.io/bound-by-controller"

func (e export) clean() {
	e.cleanAllocations()
	e.remove("status")
	for _, name := range serverMetadata {
		e.remove("metadata", name)
	}
	finalizers := slices.DeleteFunc(e.GetFinalizers(), func(name string) bool { return !slices.Contains(e.applied.Metadata.Finalizers, name) })
	e.remove("metadata", "finalizers")
	if len(finalizers) > 0 {
		e.SetFinalizers(finalizers)
	}
	e.removeKeys(func(key string) bool {
		return slices.ContainsFunc(serverAnnotations, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
	}, "metadata", "annotations")
}

// cleanAllocations removes from Kubernetes' own kinds what refers to the cluster that they came from.
func (e export) cleanAllocations() {
	_, bound := e.GetAnnotations()[boundByController]
	switch e.GroupVersionKind().GroupKind() {
	case schema.GroupKind{Kind: "Service"}:
		e.cleanService()
	case schema.GroupKind{Group: "batch", Kind: "Job"}:
		e.cleanJob()
	case schema.GroupKind{Kind: "Namespace"}:
		e.remove("spec")
		e.removeKeys(func(key string) bool { return key == corev1.LabelMetadataName }, "metadata", "labels")
	case schema.GroupKind{Kind: "Pod"}:
		if e.applied.Spec.NodeName == "" {
			e.remove("spec", "nodeName")
		}
	case schema.GroupKind{Kind: "PersistentVolumeClaim"}:
		if bound {
			e.remove("spec", "volumeName")
		}
	case schema.GroupKind{Kind: "PersistentVolume"}:
		e.remove("spec", "claimRef", "uid")
		e.remove("spec", "claimRef", "resourceVersion")
		if bound {
			e.remove("spec", "claimRef")
		}
	}
}

func (e export) cleanService() {
	spec, _ := e.Object["spec"].(map[string]any)
	asked := e.applied.Spec
	if spec["clusterIP"] != corev1.ClusterIPNone && asked.ClusterIP == "" && len(asked.ClusterIPs) == 0 {
		delete(spec, "clusterIP")
		delete(spec, "clusterIPs")
	}
	if spec["ipFamilyPolicy"] != string(corev1.IPFamilyPolicyRequireDualStack) {
		delete(spec, "ipFamilies")
	}
	if asked.HealthCheckNodePort == 0 {
		delete(spec, "healthCheckNodePort")
	}
	ports, _ := spec["ports"].([]any)
	for _, item := range ports {
		port, _ := item.(map[string]any)
		number, _ := port["nodePort"].(int64)
		if !slices.Contains(asked.Ports, struct{ NodePort int64 }{number}) {
			delete(port, "nodePort")
		}
	}
}

func (e export) cleanJob() {
	if manual, _, _ := unstructured.NestedBool(e.Object, "spec", "manualSelector"); manual {
		return
	}
	generated := func(key string) bool { return slices.Contains(jobLabels, key) }
	e.remove("spec", "selector")
	e.removeKeys(generated, "metadata", "labels")
	e.removeKeys(generated, "spec", "template", "metadata", "labels")
}

func (e export) remove(path ...string) { unstructured.RemoveNestedField(e.Object, path...) }

// removeKeys removes keys from the mapping at path, and the mapping if that leaves it empty.
func (e export) removeKeys(unwanted func(key string) bool, path ...string) {
	value, _, _ := unstructured.NestedFieldNoCopy(e.Object, path...)
	mapping, _ := value.(map[string]any)
	maps.DeleteFunc(mapping, func(key string, _ any) bool { return unwanted(key) })
	if len(mapping) == 0 {
		e.remove(path...)
	}
}
