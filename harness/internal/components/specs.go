package components

import (
	"bytes"
	"maps"
	"reflect"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/trace"
)

// Specs holds what the user has changed in some objects, as a merge patch for each. It is never changed in place.
type Specs map[trace.Ref]string

// Key returns the name under which [Specs] holds an object.
func Key(object profile.Object) trace.Ref { return keyOf(object) }

// KeyOf is like [Key] for a reference.
func KeyOf(ref trace.Ref) trace.Ref { return withoutDefaultNamespace(ref) }

// Of returns an object as the user wants it.
func (s Specs) Of(original profile.Object) (profile.Object, error) {
	patch, edited := s[keyOf(original)]
	if !edited {
		return original, nil
	}
	return patched(original, []byte(patch))
}

// With returns the specs in which the user wants an object to be as in the JSON.
func (s Specs) With(original profile.Object, wanted []byte) (Specs, error) {
	text, err := original.MarshalJSON()
	if err != nil {
		return nil, err
	}
	patch, err := jsonpatch.CreateMergePatch(text, wanted)
	specs := s.Without(keyOf(original))
	if !bytes.Equal(patch, []byte("{}")) {
		specs[keyOf(original)] = string(patch)
	}
	return specs, err
}

// Without returns the specs in which an object is as it was at first.
func (s Specs) Without(ref trace.Ref) Specs {
	specs := Specs{}
	maps.Copy(specs, s)
	delete(specs, KeyOf(ref))
	return specs
}

// Follow puts the edits into the objects of some writes. It returns the specs without those that the writes delete.
func (s Specs) Follow(writes []Write) (_ Specs, err error) {
	for i, w := range writes {
		if w.Propagation != "" {
			s = s.Without(key(w.Target))
		} else if writes[i].Object, err = s.Of(w.Object); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// Originals returns the objects that the profile has for an intent.
func Originals(p *profile.Profile, intent trace.Intent) (objects []profile.Object) {
	setup, _ := Setup(p, intent) // The scenario has begun with these patches.
	for _, w := range setup {
		objects = append(objects, w.Object)
	}
	for _, c := range named(p, intent.Installed...) {
		objects = append(objects, c.Manifest...)
	}
	return objects
}

// Subject returns the object of a component that a user edits: its target or, if the operator makes that, the first
// custom resource of its manifest. It is nil if there is none.
func Subject(p *profile.Profile, c profile.Component) profile.Object {
	objects := slices.Concat(c.Manifest, p.Setup.Objects)
	i := slices.IndexFunc(objects, func(o profile.Object) bool { return keyOf(o) == key(c.Target) })
	if i < 0 {
		i = slices.IndexFunc(c.Manifest, func(o profile.Object) bool { return IsCustom(o.GroupVersionKind()) })
	}
	if i < 0 {
		return nil
	}
	return objects[i]
}

// IsCustom reports whether a kind is not one of Kubernetes' own.
func IsCustom(kind schema.GroupVersionKind) bool {
	return !scheme.Scheme.IsGroupRegistered(kind.Group) && kind.Group != trace.CRD("").Group
}

// Switches returns the fields of an object by which components are switched.
func Switches(p *profile.Profile, object profile.Object) (paths []trace.Path) {
	for _, c := range p.Components {
		for _, patch := range [][]byte{c.Install, c.Uninstall, c.Unmanaged} {
			if patch != nil && key(c.Target) == keyOf(object) {
				paths = append(paths, Differing(nil, patch)...)
			}
		}
	}
	return paths
}

// Differing returns the innermost fields in which two objects differ. A list is one field.
func Differing(before, after []byte) []trace.Path {
	return differing("", gjson.ParseBytes(before), gjson.ParseBytes(after))
}

func differing(path trace.Path, before, after gjson.Result) (paths []trace.Path) {
	members := map[string][2]gjson.Result{}
	for i, side := range []gjson.Result{before, after} {
		for key, value := range side.Map() {
			pair := members[key]
			pair[i] = value
			members[key] = pair
		}
	}
	if len(members) == 0 && !reflect.DeepEqual(before.Value(), after.Value()) || len(members) == 0 && before.Exists() != after.Exists() {
		return []trace.Path{path}
	}
	for _, key := range slices.Sorted(maps.Keys(members)) {
		paths = append(paths, differing(path.Child(key), members[key][0], members[key][1])...)
	}
	return paths
}
