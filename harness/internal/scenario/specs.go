package scenario

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/tidwall/gjson"

	"github.com/settle-harness/settle/harness/internal/client"
	"github.com/settle-harness/settle/harness/internal/components"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/scenarios"
)

// wishes is the part of an intent that its Edits stands for. Its maps are never changed in place.
type wishes struct {
	// specs holds the changes to objects that the profile or a step has brought. Only their outcome counts.
	specs components.Specs
	// others is a digest of the other writes, in their order.
	others string
	// brought holds the objects that steps have created, and applied the latest manifest of each object as JSON.
	brought map[trace.Ref]profile.Object
	applied map[trace.Ref][]byte
}

func with[V any](m map[trace.Ref]V, ref trace.Ref, value V) map[trace.Ref]V {
	changed := map[trace.Ref]V{}
	maps.Copy(changed, m)
	changed[ref] = value
	return changed
}

// original returns an object as it was before any edit, or nil if neither the profile nor a step has brought it.
func (s *Scenario) original(intent trace.Intent, ref trace.Ref) profile.Object {
	ref = components.KeyOf(ref)
	if object, known := s.wishes.brought[ref]; known {
		return object
	}
	objects := components.Originals(s.steps.slot.Profile, intent)
	if i := slices.IndexFunc(objects, func(o profile.Object) bool { return components.Key(o) == ref }); i >= 0 {
		return objects[i]
	}
	return nil
}

// withEdits returns an intent with the digest of what the user wishes now.
func (s *Scenario) withEdits(intent trace.Intent) trace.Intent {
	var specs strings.Builder
	for _, ref := range slices.SortedFunc(maps.Keys(s.wishes.specs), trace.Ref.Compare) {
		if s.original(intent, ref) != nil {
			specs.WriteString(ref.Group + ref.String() + s.wishes.specs[ref])
		}
	}
	intent.Edits = cmp.Or(s.replayed, s.wishes.others)
	if specs.Len() > 0 && s.replayed == "" {
		intent.Edits = s.steps.slot.Secrets.Digest(intent.Edits + specs.String())
	}
	return intent
}

// wanted returns an object as the user wants it, as JSON.
func (s *Scenario) wanted(original profile.Object) ([]byte, error) {
	object, err := s.wishes.specs.Of(original)
	if err != nil {
		return nil, err
	}
	return object.MarshalJSON()
}

// absorb takes a merge patch into what the user wants of an object, and returns the fields that this changes. It
// does not if the patch sets a status or a component's switch, or only removes what somebody else has set.
func (s *Scenario) absorb(original profile.Object, patch []byte) (paths []trace.Path, absorbed bool) {
	before, err := s.wanted(original)
	if err != nil {
		return nil, false
	}
	after, err := jsonpatch.MergePatch(before, patch)
	if err != nil || gjson.GetBytes(patch, "status").Exists() {
		return nil, false
	}
	paths = components.Differing(before, after)
	switches := func(path trace.Path) bool {
		return slices.ContainsFunc(components.Switches(s.steps.slot.Profile, original), func(p trace.Path) bool { return p.Under(path) || path.Under(p) })
	}
	if slices.ContainsFunc(paths, switches) || len(paths) == 0 && bytes.Contains(patch, []byte(":null")) {
		return nil, false
	}
	specs, err := s.wishes.specs.With(original, after)
	if err != nil {
		return nil, false
	}
	s.wishes.specs = specs
	return paths, true
}

// absorbApplied is like absorb for a manifest, which also removes what the one before it had.
func (s *Scenario) absorbApplied(original, object profile.Object) (paths []trace.Path, absorbed bool) {
	object = object.DeepCopy()
	object.SetNamespace(original.GetNamespace())
	now, err := object.MarshalJSON()
	earlier := s.wishes.applied[components.Key(original)]
	if earlier == nil && err == nil {
		earlier, err = original.MarshalJSON()
	}
	var patch []byte
	if err == nil {
		patch, err = jsonpatch.CreateMergePatch(earlier, now)
	}
	if err == nil {
		patch, err = jsonpatch.MergeMergePatches(patch, now)
	}
	if err != nil || object.GetAPIVersion() != original.GetAPIVersion() {
		return nil, false
	}
	s.wishes.applied = with(s.wishes.applied, components.Key(original), now)
	return s.absorb(original, patch)
}

// divide takes as much of an edit into the specs as only changes them. It returns the rest or nil, and what the
// step is to say of the edit.
func (s *Scenario) divide(edit Edit) (rest Edit, described trace.Edit) {
	user, intent := s.steps.slot.User, s.steps.intent
	replays := s.steps.Purpose == trace.Replay
	switch e := edit.(type) {
	case Patch:
		target, _ := e.handle(user) // Sending it will say what is wrong.
		described.Object = target.Ref
		original := s.original(intent, target.Ref)
		if original == nil || original.GroupVersionKind().Version != target.Resource.Version || replays {
			return edit, described
		}
		if paths, absorbed := s.absorb(original, e.MergePatch); absorbed {
			return nil, trace.Edit{Object: target.Ref, Paths: paths}
		}
	case Apply:
		return s.divideApply(e, replays)
	case Delete:
		target, _ := user.HandleNamed(e.Kind, e.Name)
		described.Object = target.Ref
		s.wishes.specs = s.wishes.specs.Without(target.Ref)
		s.wishes.brought = with(s.wishes.brought, components.KeyOf(target.Ref), nil)
		s.wishes.applied = with(s.wishes.applied, components.KeyOf(target.Ref), nil)
	}
	return edit, described
}

func (s *Scenario) divideApply(apply Apply, replays bool) (_ Edit, described trace.Edit) {
	rest := Apply{Text: apply.Text}
	for _, object := range apply.Objects {
		target, _ := s.steps.slot.User.HandleOf(object) // An earlier object may bring its kind.
		described.Object = cmp.Or(described.Object, target.Ref)
		original := s.original(s.steps.intent, components.Key(object))
		if original == nil {
			s.wishes.brought = with(s.wishes.brought, components.Key(object), object)
		} else if !replays {
			paths, absorbed := s.absorbApplied(original, object)
			if len(paths) > 0 && len(described.Paths) == 0 {
				described = trace.Edit{Object: target.Ref, Paths: paths}
			}
			if absorbed {
				continue
			}
		}
		rest.Objects = append(rest.Objects, object)
	}
	if len(rest.Objects) == 0 {
		return nil, described
	}
	return rest, described
}

// subject returns a component's resource before any edit, and whether it is in the cluster.
func (s *Scenario) subject(component string) (original profile.Object, exists bool) {
	p := s.steps.slot.Profile
	c, _ := p.Component(component)
	original = components.Subject(p, *c)
	if live := s.original(s.steps.intent, components.Key(original)); live != nil {
		return live, s.started && !s.steps.intent.TopLevelDeleted
	}
	return original, false
}

// set makes a step that sets or unsets a field of a component's resource.
func (s *Scenario) set(ctx context.Context, step scenarios.Step) error {
	original, _ := s.subject(step.Component)
	before, err := s.wanted(original)
	if err != nil {
		return err
	}
	value := ""
	if step.Action == scenarios.Set {
		value = s.steps.shared.Model.Resource(step.Component).JSON(step.Field, step.Value)
	} else if step.Field.Lookup(before) == "" {
		return fmt.Errorf("%s of %s is not set", step.Field, step.Component)
	}
	patch, err := jsonpatch.CreateMergePatch(before, step.Field.With(before, value))
	if err != nil {
		return err
	}
	return s.PatchComponent(ctx, step.Component, step.Text(), patch)
}

// PatchComponent changes a component's resource with a merge patch. One that is not there yet will be made with the change.
func (s *Scenario) PatchComponent(ctx context.Context, component, text string, patch []byte) error {
	original, exists := s.subject(component)
	if exists {
		target := client.TargetOf(original)
		before, err := s.wanted(original)
		if err != nil {
			return err
		}
		return s.Edit(ctx, Patch{Kind: target.Kind, Name: target.Name, MergePatch: patch, target: &target, step: text, before: before})
	}
	if _, absorbed := s.absorb(original, patch); !absorbed {
		return fmt.Errorf("%s is not installed, and it cannot be installed with that change", component)
	}
	return nil
}

// replacingNewBlocks returns a merge patch that also removes what the stored object has in the blocks that the patch
// adds to the user's version. Those are the operator's defaults, which a fresh install with such a block does not get.
func replacingNewBlocks(patch []byte, path trace.Path, before, stored []byte) []byte {
	for key, value := range gjson.Parse(path.Lookup(patch)).Map() {
		block := path.Child(key)
		defaults := block.Lookup(stored)
		switch {
		case !value.IsObject() || !gjson.Parse(defaults).IsObject() || !block.Under("spec"):
		case block.Lookup(before) != "" || block == "spec":
			patch = replacingNewBlocks(patch, block, before, stored)
		default:
			replacing, _ := jsonpatch.CreateMergePatch([]byte(defaults), []byte(value.Raw)) // Both are objects.
			patch = block.With(patch, string(replacing))
		}
	}
	return patch
}

// Admits asks, with a dry run, whether admission takes a merge patch of a component's resource. It returns the refusal, or "".
func (s *Scenario) Admits(ctx context.Context, component string, patch []byte) (refusal string, err error) {
	slot := s.steps.slot
	original, _ := s.subject(component)
	err = guarded(ctx, slot.Session, func(ctx context.Context) error {
		target, err := slot.User.HandleOf(original)
		if err == nil {
			refusal, err = client.Refusal(slot.User.TryPatch(ctx, target, patch))
		}
		return err
	})
	return refusal, err
}
