package manifest

import (
	"fmt"
	"path"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Entry is an object and the place where it was written.
type Entry struct {
	Object *unstructured.Unstructured
	Origin Origin
	// SavedStatus is the status that the object had in the cluster that it was saved from, if any.
	// Object does not hold it.
	SavedStatus map[string]any
}

// Origin is a line of a file, or an object in the output of a kustomization.
type Origin struct {
	// Path is the file, or the folder of the kustomization.
	Path string
	// Line counts from 1. It is zero for a kustomization.
	Line int
	// ID names the object within a kustomization.
	ID string
}

// String returns "file:line", or "folder (Kind/namespace/name)" for a kustomization.
func (o Origin) String() string {
	if o.Line == 0 {
		return fmt.Sprintf("%s (%s)", o.Path, o.ID)
	}
	return fmt.Sprintf("%s:%d", o.Path, o.Line)
}

func idOf(object *unstructured.Unstructured) string {
	return path.Join(object.GetKind(), object.GetNamespace(), object.GetName())
}

func objectsOf(entries []Entry) []*unstructured.Unstructured {
	var objects []*unstructured.Unstructured
	for _, entry := range entries {
		objects = append(objects, entry.Object)
	}
	return objects
}
