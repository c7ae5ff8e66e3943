package profile

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/settle-harness/settle/harness/manifest/release"
)

const crdKind = release.CRDKind

func (r resolver) setup(spec setupSpec) Setup {
	crds := r.crds("setup.crds", spec.CRDs)
	for _, crd := range r.shipped.crds() {
		if indexOfName(crds, crd.GetName()) < 0 {
			crds = append(crds, crd)
		}
	}
	neighbours := r.neighbours("setup.neighbours", spec.Neighbours)
	if slices.Contains(neighbours, CertManager) {
		spec.StubCRDs = withCertManager(spec.StubCRDs, crds)
	}
	stubs := r.stubs(spec.StubCRDs, crds)
	objects := r.objects("setup.objects", spec.Objects)
	for _, object := range objects {
		// No controller of a stubbed kind runs, so nothing else could give the object its status.
		stubbed := slices.ContainsFunc(spec.StubCRDs, func(stub stubSpec) bool {
			return stub.Group == object.GroupVersionKind().Group && stub.Kind == object.GetKind()
		})
		if status := r.savedStatus[object]; stubbed && status != nil {
			object.Object["status"] = status
		}
	}
	crds = append(crds, stubs...)
	// The profile's own version of an object takes the place of the shipped one.
	objects = append(slices.DeleteFunc(r.shipped.customResources(crds), func(shipped Object) bool {
		return slices.ContainsFunc(objects, func(own Object) bool { return release.ID(own) == release.ID(shipped) })
	}), objects...)
	return Setup{CRDs: crds, Objects: objects, Pods: r.podRules(spec.Pods), StandInImages: spec.StandInImages, Neighbours: neighbours}
}

// crds loads CRDs, keeping one of each set of equal copies.
func (r resolver) crds(at field, paths list) []Object {
	var crds []Object
	for _, crd := range r.objects(at, paths, crdKind) {
		if earlier := indexOfName(crds, crd.GetName()); earlier < 0 {
			crds = append(crds, crd)
		} else if !reflect.DeepEqual(crds[earlier], crd) {
			r.failf(at, "the CRD %s is defined twice, differently", crd.GetName())
		}
	}
	return crds
}

func indexOfName(objects []Object, name string) int {
	return slices.IndexFunc(objects, func(o Object) bool { return o.GetName() == name })
}

// stubs generates one CRD for each kind, serving all the versions listed for it.
func (r resolver) stubs(specs []stubSpec, defined []Object) []Object {
	var kinds []stubSpec
	versions := map[stubSpec][]string{}
	byName := map[string]stubSpec{}
	for i, spec := range specs {
		at := field("setup.stubCRDs").item(i)
		spec.Scope = cmp.Or(spec.Scope, "Namespaced")
		spec.Plural = cmp.Or(spec.Plural, plural(spec.Kind))
		r.checkStub(at, spec)
		version, name := spec.Version, spec.Plural+"."+spec.Group
		spec.Version = ""
		switch earlier, repeated := byName[name]; {
		case indexOfName(defined, name) >= 0:
			r.failf(at, "setup.crds already defines %s, or operator.from does; remove the stub", name)
		case repeated && earlier != spec:
			r.failf(at, "an earlier stub defines %s with another kind, scope or status", name)
		case !repeated:
			byName[name] = spec
			kinds = append(kinds, spec)
		}
		if !slices.Contains(versions[spec], version) {
			versions[spec] = append(versions[spec], version)
		}
	}
	stubs := make([]Object, len(kinds))
	for i, spec := range kinds {
		stubs[i] = stub(spec, versions[spec])
		r.origins[stubs[i]] = r.origin("setup.stubCRDs")
	}
	return stubs
}

func (r resolver) checkStub(at field, spec stubSpec) {
	switch {
	case !strings.Contains(spec.Group, ".") || len(validation.IsDNS1123Subdomain(spec.Group)) > 0:
		r.failf(at.child("group"), "%.80q is not a group such as route.example.com", spec.Group)
	case len(validation.IsDNS1035Label(spec.Version)) > 0:
		r.failf(at.child("version"), "%.80q is not a version such as v1", spec.Version)
	case len(validation.IsDNS1035Label(strings.ToLower(spec.Kind))) > 0:
		r.failf(at.child("kind"), "%.80q is not a kind such as Route", spec.Kind)
	case len(validation.IsDNS1035Label(spec.Plural)) > 0:
		r.failf(at.child("plural"), "%.80q is not a lower-case plural such as routes", spec.Plural)
	}
}

var (
	takesES  = regexp.MustCompile(`(ss|us|x|ch|sh)$`)
	takesIES = regexp.MustCompile(`[^aeiou]y$`)
	// The API server refuses a CRD in these groups unless it states its approval.
	protectedGroup = regexp.MustCompile(`(^|\.)(k8s|kubernetes)\.io$`)
)

// plural differs from apimachinery's guess, which turns Gateway into gatewaies.
func plural(kind string) string {
	switch name := strings.ToLower(kind); {
	case takesES.MatchString(name):
		return name + "es"
	case takesIES.MatchString(name):
		return strings.TrimSuffix(name, "y") + "ies"
	default:
		return strings.TrimSuffix(name, "s") + "s"
	}
}

func stub(spec stubSpec, versions []string) Object {
	served := make([]any, len(versions))
	for i, version := range versions {
		fields := map[string]any{
			"name": version, "served": true, "storage": i == 0,
			"schema": map[string]any{
				"openAPIV3Schema": map[string]any{"type": "object", "x-kubernetes-preserve-unknown-fields": true},
			},
		}
		if spec.Status {
			fields["subresources"] = map[string]any{"status": map[string]any{}}
		}
		served[i] = fields
	}
	crd := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "apiextensions.k8s.io/v1",
		"kind":       crdKind,
		"metadata":   map[string]any{"name": spec.Plural + "." + spec.Group},
		"spec": map[string]any{
			"group":    spec.Group,
			"scope":    spec.Scope,
			"names":    map[string]any{"kind": spec.Kind, "plural": spec.Plural},
			"versions": served,
		},
	}}
	if protectedGroup.MatchString(spec.Group) {
		crd.SetAnnotations(map[string]string{"api-approved.kubernetes.io": "unapproved, a stub for tests"})
	}
	return crd
}
