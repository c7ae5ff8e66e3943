package components

import (
	"cmp"
	"fmt"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/settle-harness/settle/harness/internal/client"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/scenarios"
)

// Setup returns the writes that create the profile's own objects, with each component as the intent wants it.
func Setup(p *profile.Profile, intent trace.Intent) (writes []Write, err error) {
	for _, object := range p.Setup.Objects {
		write := Applying(p, object)
		for _, c := range p.Components {
			if c.Install == nil || key(c.Target) != keyOf(object) {
				continue
			}
			if write.Object, err = patched(write.Object, patchOf(c, intent)); err != nil {
				return nil, fmt.Errorf("%s: apply the patch to its target: %w", c.Origin, err)
			}
			write.Origin += ", with the patch at " + c.Origin
		}
		writes = append(writes, write)
	}
	return writes, nil
}

func patched(object profile.Object, patch []byte) (profile.Object, error) {
	text, err := object.MarshalJSON()
	if err == nil {
		text, err = jsonpatch.MergePatch(text, patch)
	}
	if err != nil {
		return nil, err
	}
	result := new(unstructured.Unstructured)
	return result, result.UnmarshalJSON(text)
}

// patchOf returns the patch that puts a component into the state that the intent wants.
func patchOf(c profile.Component, intent trace.Intent) []byte {
	switch {
	case intent.Manages(c.Name):
		return c.Install
	case intent.Has(c.Name):
		return c.Unmanaged
	}
	return c.Uninstall
}

// Plan returns the writes of a step that leads from one intent to another.
func Plan(p *profile.Profile, step scenarios.Step, before, after trace.Intent) ([]Write, error) {
	switch step.Action { //nolint:exhaustive // The others restart the operator, and write nothing.
	case scenarios.DeleteInBackground:
		return deleteTopLevel(p, metav1.DeletePropagationBackground), nil
	case scenarios.DeleteInForeground:
		return deleteTopLevel(p, metav1.DeletePropagationForeground), nil
	case scenarios.Unmanage:
		if c := named(p, step.Component)[0]; c.Install == nil {
			return []Write{{Target: c.Target, Patch: c.Unmanaged, Origin: c.Origin}}, nil
		}
		return patchTargets(p, named(p, step.Component), after)
	}
	switched := named(p, slices.Concat(step.Uninstall, step.Install)...)
	if before.TopLevelDeleted {
		switched = p.Components // Every target comes back.
	}
	patches, err := patchTargets(p, switched, after)
	writes := slices.Concat(deleteManifests(p, step, after), patches)
	for _, c := range named(p, step.Install...) {
		for _, object := range c.Manifest {
			writes = append(writes, Applying(p, object))
		}
		if err == nil && c.Install == nil && slices.Contains(before.LeftUnmanaged, c.Name) {
			var undo Write
			undo, err = manageAgain(c)
			writes = append(writes, undo)
		}
	}
	return writes, err
}

// manageAgain undoes the unmanaged patch of a component with a manifest. An apply would leave the fields that it added.
func manageAgain(c profile.Component) (Write, error) {
	managed := []byte("{}")
	var err error
	if i := slices.IndexFunc(c.Manifest, func(o profile.Object) bool { return keyOf(o) == key(c.Target) }); i >= 0 {
		managed, err = c.Manifest[i].MarshalJSON()
	}
	// Each value of the patch goes back to what the manifest has. Maps stay, since others may have keys in them.
	var undo func(patch gjson.Result, path trace.Path, inverse []byte) []byte
	undo = func(patch gjson.Result, path trace.Path, inverse []byte) []byte {
		if !patch.IsObject() {
			return path.With(inverse, cmp.Or(path.Lookup(managed), "null"))
		}
		for name, member := range patch.Map() {
			inverse = undo(member, path.Child(name), inverse)
		}
		return inverse
	}
	return Write{Target: c.Target, Patch: undo(gjson.ParseBytes(c.Unmanaged), "", []byte("{}")), Origin: c.Origin}, err
}

func named(p *profile.Profile, names ...string) (components []profile.Component) {
	for _, name := range names {
		c, _ := p.Component(name)
		components = append(components, *c)
	}
	return components
}

// patchTargets switches components with one write to each target.
func patchTargets(p *profile.Profile, components []profile.Component, intent trace.Intent) (writes []Write, err error) {
	setup, err := Setup(p, intent)
	if err != nil {
		return nil, err
	}
	for _, c := range components {
		if c.Install == nil {
			continue
		}
		onTarget := func(w Write) bool { return key(w.Target) == key(c.Target) }
		i := slices.IndexFunc(writes, onTarget)
		if i < 0 {
			whole := setup[slices.IndexFunc(setup, onTarget)].Object
			writes = append(writes, Write{Target: c.Target, Patch: patchOf(c, intent), Object: whole, Origin: c.Origin})
			continue
		}
		writes[i].Origin += " or " + c.Origin
		if writes[i].Patch, err = jsonpatch.MergeMergePatches(writes[i].Patch, patchOf(c, intent)); err != nil {
			return nil, fmt.Errorf("%s: combine the patch with the others: %w", c.Origin, err)
		}
	}
	return writes, nil
}

// deleteManifests deletes the objects of what a step uninstalls, last first. It leaves what holds users' data,
// and what an installed component has too.
func deleteManifests(p *profile.Profile, step scenarios.Step, intent trace.Intent) (writes []Write) {
	propagation := metav1.DeletePropagationBackground
	if step.Foreground {
		propagation = metav1.DeletePropagationForeground
	}
	needed := map[trace.Ref]bool{}
	for _, c := range named(p, intent.Installed...) {
		for _, object := range c.Manifest {
			needed[keyOf(object)] = true
		}
	}
	for _, c := range named(p, step.Uninstall...) {
		for _, object := range slices.Backward(c.Manifest) {
			if ref := keyOf(object); !needed[ref] && !ref.IsCRD() && !ref.Is("", "Namespace") {
				writes = append(writes, Write{Target: client.TargetOf(object), Propagation: propagation, Origin: p.Origin(object)})
			}
		}
	}
	return writes
}

func deleteTopLevel(p *profile.Profile, propagation metav1.DeletionPropagation) (writes []Write) {
	for _, c := range p.Components {
		if c.Install != nil && !slices.ContainsFunc(writes, func(w Write) bool { return key(w.Target) == key(c.Target) }) {
			writes = append(writes, Write{Target: c.Target, Propagation: propagation, Origin: c.Origin})
		}
	}
	return writes
}
