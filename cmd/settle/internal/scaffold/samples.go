package scaffold

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/settle-harness/settle/harness/manifest"
	"github.com/settle-harness/settle/harness/profile"
)

const (
	projectSamples = "config/samples"
	writtenSamples = "features/samples"
)

// samples are the components that a project's sample resources make.
type samples struct {
	Components []component
	// Namespaces is the path of a manifest with those that the samples need, or empty.
	Namespaces string
	// Unread lists the sample files that are not manifests.
	Unread []string
	files  []file
}

type component struct {
	Name, Manifest string
	// Target is set where the manifest does not start with the project's own resource.
	Target *unstructured.Unstructured
	// Conflicts names earlier components that create one of the same objects.
	Conflicts []string
	// Note says why Manifest is not the project's own sample.
	Note string
	// Obstacle says why the component is left commented out.
	Obstacle string
	objects  []*unstructured.Unstructured
}

// findSamples makes a component of each sample file with one of the project's
// kinds, or of each CRD where there is no such file.
func findSamples(dir string, crds []apiextensionsv1.CustomResourceDefinition) (samples, error) {
	var found samples
	for _, name := range manifestsIn(filepath.Join(dir, projectSamples)) {
		if strings.HasPrefix(name, "kustomization.") || strings.HasPrefix(name, ".") {
			continue
		}
		source := path.Join(projectSamples, name)
		objects, err := manifest.Load(filepath.Join(dir, source))
		if err != nil {
			found.Unread = append(found.Unread, source)
		} else if err := found.add(source, objects, crds); err != nil {
			return found, err
		}
	}
	if len(found.Components) == 0 {
		for _, crd := range crds {
			if err := found.add("", []*unstructured.Unstructured{bareSample(crd)}, crds); err != nil {
				return found, err
			}
		}
	}
	return found, found.addNamespaces()
}

func bareSample(crd apiextensionsv1.CustomResourceDefinition) *unstructured.Unstructured {
	sample := &unstructured.Unstructured{}
	for _, version := range crd.Spec.Versions {
		if version.Storage {
			sample.SetAPIVersion(crd.Spec.Group + "/" + version.Name)
		}
	}
	sample.SetKind(crd.Spec.Names.Kind)
	sample.SetName(safeName(crd.Spec.Names.Kind) + "-sample")
	return sample
}

func (s *samples) add(source string, objects []*unstructured.Unstructured, crds []apiextensionsv1.CustomResourceDefinition) error {
	next := component{Manifest: source, objects: objects}
	var gaps completion
	for i, object := range objects {
		schema := schemaOf(object, crds)
		if schema == nil {
			continue
		}
		if next.Name == "" {
			next.Name = s.freeName(object)
			if i > 0 {
				next.Target = object
			}
		}
		gaps.complete("", object.Object, schema)
	}
	if next.Name == "" {
		return nil
	}
	switch {
	case len(s.Components) >= profile.MaxComponents:
		next.Obstacle = fmt.Sprintf("A profile has at most %d components.", profile.MaxComponents)
	case len(gaps.unknown) > 0:
		next.Obstacle = fmt.Sprintf("Set %s in the manifest, then uncomment this.", strings.Join(gaps.unknown, ", "))
	}
	if source == "" || len(gaps.filled) > 0 && next.Obstacle == "" {
		next.Note = "No file directly in " + projectSamples + " has this kind, so this sample holds only what the CRD requires."
		if source != "" {
			next.Note = fmt.Sprintf("A copy of %q with what the CRD requires added: %s.", source, strings.Join(gaps.filled, ", "))
		}
		next.Manifest = path.Join(writtenSamples, next.Name+".yaml")
		if err := s.write(next.Manifest, next.Note, objects); err != nil {
			return err
		}
	}
	for _, earlier := range s.Components {
		if earlier.Obstacle == "" && overlap(earlier.objects, objects) {
			next.Conflicts = append(next.Conflicts, earlier.Name)
		}
	}
	s.Components = append(s.Components, next)
	return nil
}

func schemaOf(object *unstructured.Unstructured, crds []apiextensionsv1.CustomResourceDefinition) *apiextensionsv1.JSONSchemaProps {
	kind := object.GroupVersionKind()
	for _, crd := range crds {
		for _, version := range crd.Spec.Versions {
			if crd.Spec.Group == kind.Group && crd.Spec.Names.Kind == kind.Kind && version.Name == kind.Version && version.Served && version.Schema != nil {
				return version.Schema.OpenAPIV3Schema
			}
		}
	}
	return nil
}

// freeName names a component after its kind, adding the version and then a number to tell it from others.
func (s *samples) freeName(object *unstructured.Unstructured) string {
	kind := object.GroupVersionKind()
	taken := func(name string) bool {
		return slices.ContainsFunc(s.Components, func(c component) bool { return c.Name == name })
	}
	name := safeName(kind.Kind)
	if taken(name) {
		name = safeName(kind.Kind + "-" + kind.Version)
	}
	for n, base := 2, name; taken(name); n++ {
		name = fmt.Sprintf("%s-%d", base, n)
	}
	return name
}

func overlap(these, those []*unstructured.Unstructured) bool {
	for _, a := range these {
		for _, b := range those {
			if a.GroupVersionKind().GroupKind() == b.GroupVersionKind().GroupKind() && a.GetName() == b.GetName() && namespaceOf(a) == namespaceOf(b) {
				return true
			}
		}
	}
	return false
}

func namespaceOf(object *unstructured.Unstructured) string {
	return cmp.Or(object.GetNamespace(), "default")
}

// addNamespaces writes the namespaces that samples use and do not create.
func (s *samples) addNamespaces() error {
	var needed []*unstructured.Unstructured
	for _, component := range s.Components {
		for _, object := range component.objects {
			namespace := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Namespace"}}
			namespace.SetName(namespaceOf(object))
			builtIn := namespace.GetName() == "default" || strings.HasPrefix(namespace.GetName(), "kube-")
			if !builtIn && !overlap(slices.Concat(needed, component.objects), []*unstructured.Unstructured{namespace}) {
				needed = append(needed, namespace)
			}
		}
	}
	if len(needed) == 0 {
		return nil
	}
	s.Namespaces = path.Join(writtenSamples, "_namespaces.yaml")
	return s.write(s.Namespaces, "The namespaces that the samples live in.", needed)
}

func (s *samples) write(path, comment string, objects []*unstructured.Unstructured) error {
	content := bytes.NewBufferString("# " + comment + "\n")
	encoder := yaml.NewEncoder(content)
	encoder.SetIndent(2)
	for _, object := range objects {
		if err := encoder.Encode(object.Object); err != nil {
			return fmt.Errorf("writing %s: %w", path, err)
		}
	}
	if err := encoder.Close(); err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	s.files = append(s.files, file{path, content.Bytes()})
	return nil
}
