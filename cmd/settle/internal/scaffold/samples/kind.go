package samples

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/settle-harness/settle/harness/manifest/release"
)

// Kind is one of the operator's, with its samples.
type Kind struct {
	schema.GroupKind

	// Samples are the best first, and differ in their specs.
	Samples []*Sample
	// Refusal says why the first sample that was left out is not valid.
	Refusal string

	crd apiextensionsv1.CustomResourceDefinition
	// checkers are made for a version when it is first needed.
	checkers map[string]*checker
}

func newKind(object release.Object) (*Kind, error) {
	k := &Kind{checkers: map[string]*checker{}}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &k.crd); err != nil {
		return nil, fmt.Errorf("the CRD %s: %w", object.GetName(), err)
	}
	k.GroupKind = schema.GroupKind{Group: k.crd.Spec.Group, Kind: k.crd.Spec.Names.Kind}
	return k, nil
}

func (k *Kind) namespaced() bool { return k.crd.Spec.Scope != apiextensionsv1.ClusterScoped }

// version returns a served one by its name, or the stored one for no name. It is nil if there is none with a schema.
func (k *Kind) version(name string) *apiextensionsv1.CustomResourceDefinitionVersion {
	for i, v := range k.crd.Spec.Versions {
		if (v.Name == name || name == "" && v.Storage) && v.Served && v.Schema != nil && v.Schema.OpenAPIV3Schema != nil {
			return &k.crd.Spec.Versions[i]
		}
	}
	return nil
}

// HasStatus reports whether the operator is expected to report on the kind's objects.
func (k *Kind) HasStatus() bool {
	return slices.ContainsFunc(k.crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool {
		return v.Subresources != nil && v.Subresources.Status != nil
	})
}

// bare returns an object of the kind with nothing but a name, or nil.
func (k *Kind) bare() release.Object {
	stored := k.version("")
	if stored == nil {
		return nil
	}
	object := &unstructured.Unstructured{Object: map[string]any{}}
	object.SetGroupVersionKind(k.WithVersion(stored.Name))
	object.SetName(Name(k.Kind) + "-sample")
	if _, hasSpec := stored.Schema.OpenAPIV3Schema.Properties["spec"]; hasSpec {
		object.Object["spec"] = map[string]any{}
	}
	return object
}

// checker does what the API server does with a schema, apart from its CEL rules.
type checker struct {
	structure *structural.Structural
	validator validation.SchemaValidator
}

func newChecker(published *apiextensionsv1.JSONSchemaProps) (c *checker, err error) {
	var props apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(published, &props, nil); err != nil {
		return nil, err
	}
	c = &checker{}
	if c.structure, err = structural.NewStructural(&props); err != nil {
		return nil, err
	}
	c.validator, _, err = validation.NewSchemaValidator(&props)
	return c, err
}

// repair removes an object's unknown fields and adds the required ones, and says what it did. It fails if
// the object is still not valid. Its errors quote no value.
func (k *Kind) repair(object release.Object) (repairs []string, err error) {
	version := k.version(object.GroupVersionKind().Version)
	if version == nil {
		return nil, fmt.Errorf("the CRD does not serve %s", object.GetAPIVersion())
	}
	if k.checkers[version.Name] == nil {
		if k.checkers[version.Name], err = newChecker(version.Schema.OpenAPIV3Schema); err != nil {
			return nil, fmt.Errorf("the schema of the CRD: %w", err)
		}
	}
	c := k.checkers[version.Name]
	unknown := pruning.PruneWithOptions(object.Object, c.structure, true, structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
	if len(unknown) > 0 {
		repairs = append(repairs, "without "+strings.Join(unknown, ", "))
	}
	var gaps completion
	gaps.complete("", object.Object, version.Schema.OpenAPIV3Schema)
	if len(gaps.unknown) > 0 {
		return nil, fmt.Errorf("it needs %s", strings.Join(gaps.unknown, ", "))
	}
	if len(gaps.filled) > 0 {
		repairs = append(repairs, "with placeholders for "+strings.Join(gaps.filled, ", "))
	}
	stored := object.DeepCopy().Object
	delete(stored, "status")
	defaulting.PruneNonNullableNullsWithoutDefaults(stored, c.structure)
	defaulting.Default(stored, c.structure)
	if faults := validation.ValidateCustomResource(nil, stored, c.validator); len(faults) > 0 {
		return nil, fmt.Errorf("%s: %s", faults[0].Field, strings.ToLower(faults[0].Type.String()))
	}
	return repairs, nil
}
