package profile

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/settle-harness/settle/harness/manifest/release"
)

var validName = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?$`)

// checkName makes sure that a name can stand in a step, a list and a file name.
func (r resolver) checkName(at field, name string, reserved ...string) {
	switch {
	case !validName.MatchString(name):
		r.failf(at, "a name has at most 63 letters, digits, dots, dashes and underscores, and starts and ends with a letter or digit")
	case slices.Contains(reserved, name):
		r.failf(at, "the name %q is reserved; choose another", name)
	}
}

func (r resolver) components(specs map[string]componentSpec, setup Setup) []Component {
	const at field = "components"
	if len(specs) > MaxComponents {
		r.failf(at, "%d components are more than the limit of %d", len(specs), MaxComponents)
		return nil
	}
	names := keysInOrder(r.source, at, specs)
	var components []Component
	for _, name := range names {
		at, spec := at.child(name), specs[name]
		r.checkName(at, name, "and", "while", "without")
		components = append(components, r.component(at, name, spec, setup))
		r.checkReferences(at.child("requires"), spec.Requires, names)
		r.checkReferences(at.child("conflicts"), spec.Conflicts, names)
	}
	r.checkRelations(names, specs)
	return components
}

func (r resolver) component(at field, name string, spec componentSpec, setup Setup) Component {
	component := Component{
		Name:        name,
		Origin:      r.origin(at),
		Install:     spec.Install,
		Uninstall:   spec.Uninstall,
		Unmanaged:   spec.Unmanaged,
		Manifest:    r.objects(at.child("manifest"), spec.Manifest),
		UserObjects: r.objects(at.child("userObjects"), spec.UserObjects),
		Requires:    spec.Requires,
		Conflicts:   spec.Conflicts,
	}
	if spec.Namespace != "" {
		r.move(at.child("namespace"), spec.Namespace, component.Manifest, release.ScopesOf(setup.CRDs))
	}
	if spec.Ready != "" {
		var err error
		component.Ready, err = NewCondition(string(spec.Ready))
		if err != nil {
			r.failf(at.child("ready"), "%w", err)
		}
	}
	switch {
	case len(spec.Manifest) > 0 && (spec.Install != nil || spec.Uninstall != nil):
		r.failf(at.child("manifest"), "cannot be combined with install or uninstall; a component is switched by one or the other")
	case len(spec.Manifest) > 0:
		component.Target = r.manifestTarget(at, spec.Target, component.Manifest, setup.Objects)
	case spec.Target == nil:
		r.failf(at, "needs either manifest, or target with install and uninstall")
	case spec.Install == nil:
		r.failf(at.child("install"), "missing; give the merge patch that installs the component")
	case spec.Uninstall == nil:
		r.failf(at.child("uninstall"), "missing; give the merge patch that removes the component")
	case bytes.Equal(spec.Install, spec.Uninstall):
		r.failf(at.child("uninstall"), "is the same patch as install")
	default:
		component.Target = r.target(at.child("target"), *spec.Target, setup.Objects, "setup.objects")
	}
	return component
}

// move puts the namespaced objects of a manifest into a namespace.
func (r resolver) move(at field, namespace string, manifest []Object, scopes release.Scopes) {
	r.check(at, namespace, validation.IsDNS1123Label)
	if len(manifest) == 0 {
		r.failf(at, "applies only to a manifest; a target has a namespace of its own")
	}
	for _, object := range manifest {
		if scopes.Namespaced(object) {
			object.SetNamespace(namespace)
		}
	}
}

func (r resolver) manifestTarget(at field, spec *targetSpec, manifest, setup []Object) Target {
	if len(manifest) == 0 {
		return Target{}
	}
	if slices.ContainsFunc(manifest, func(o Object) bool { return o.GetName() == "" }) {
		r.failf(at.child("manifest"), "an object has generateName and no name, so it could not be uninstalled")
	}
	if spec != nil {
		// The target may be an object that the operator creates in answer to the manifest.
		known := slices.Concat(manifest, setup)
		if !slices.ContainsFunc(known, spec.matches) {
			return Target(*spec)
		}
		return r.target(at.child("target"), *spec, known, "the manifest and setup.objects")
	}
	first := manifest[max(slices.IndexFunc(manifest, func(o Object) bool { return o.GetKind() != "Namespace" }), 0)]
	return Target{APIVersion: first.GetAPIVersion(), Kind: first.GetKind(), Namespace: first.GetNamespace(), Name: first.GetName()}
}

func (t targetSpec) matches(object Object) bool {
	return object.GroupVersionKind().GroupKind() == schema.FromAPIVersionAndKind(t.APIVersion, t.Kind).GroupKind() &&
		object.GetName() == t.Name && (t.Namespace == "" || t.Namespace == namespaceOf(object))
}

// target finds the one object that spec means, and takes its namespace.
func (r resolver) target(at field, spec targetSpec, objects []Object, where string) Target {
	found := slices.DeleteFunc(slices.Clone(objects), func(o Object) bool { return !spec.matches(o) })
	switch len(found) {
	case 0:
		r.failf(at, "%s %s (%s) is not among %s; add its manifest there", spec.Kind, strings.TrimPrefix(spec.Namespace+"/"+spec.Name, "/"), spec.APIVersion, where)
	case 1:
		spec.Namespace = found[0].GetNamespace()
	default:
		r.failf(at, "matches %d objects in %s; give its namespace", len(found), where)
	}
	return Target(spec)
}

func (r resolver) checkReferences(at field, references list, names []string) {
	for i, name := range references {
		if !slices.Contains(names, name) {
			r.failf(at.item(i), "unknown component %.80q; %s", name, suggest(name, names))
		}
	}
}

// checkRelations makes sure that every component can be installed.
func (r resolver) checkRelations(names []string, specs map[string]componentSpec) {
	for _, name := range names {
		at := field("components").child(name)
		needed, chain := []string{name}, map[string]string{name: name}
		for i := 0; i < len(needed); i++ {
			for _, next := range specs[needed[i]].Requires {
				if next == name {
					r.failf(at.child("requires"), "a cycle: %s requires %s", chain[needed[i]], name)
					return
				}
				if _, seen := chain[next]; !seen {
					needed, chain[next] = append(needed, next), chain[needed[i]]+" requires "+next
				}
			}
		}
		for _, member := range needed {
			for _, rival := range specs[member].Conflicts {
				if _, both := chain[rival]; both {
					r.failf(at, "can never be installed: it takes both %s and %s, which conflict", member, rival)
					return
				}
			}
		}
	}
}
