package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/scenarios"
)

// Install installs components together.
func (h *Harness) Install(ctx context.Context, components ...string) error {
	return h.Do(ctx, scenarios.Step{Install: components})
}

// Uninstall uninstalls components together.
func (h *Harness) Uninstall(ctx context.Context, components ...string) error {
	return h.Do(ctx, scenarios.Step{Uninstall: components})
}

// Do makes one step of a route.
func (h *Harness) Do(ctx context.Context, step scenarios.Step) error {
	if err := CheckStep(h.run.Profile, step); err != nil {
		return err
	}
	switch step.Action {
	case scenarios.StartAt:
		return h.StartAt(ctx, step.Version)
	case scenarios.Upgrade:
		return h.Upgrade(ctx, "")
	case scenarios.Unmanage:
		return h.unmanage(ctx, step)
	case scenarios.DeleteInBackground:
		return h.deleteTopLevel(ctx, step, metav1.DeletePropagationBackground)
	case scenarios.DeleteInForeground:
		return h.deleteTopLevel(ctx, step, metav1.DeletePropagationForeground)
	case scenarios.Switch:
	}
	return h.switchComponents(ctx, step)
}

// CheckStep reports why a profile does not allow a step, without needing a cluster.
func CheckStep(p *profile.Profile, step scenarios.Step) error {
	names := slices.Concat(step.Install, step.Uninstall)
	switch step.Action { //nolint:exhaustive // The other actions name only components.
	case scenarios.Unmanage:
		if c, ok := p.Component(step.Component); ok && c.Unmanaged == nil {
			return fmt.Errorf("the profile gives %s no unmanaged patch", c.Name)
		}
		names = []string{step.Component}
	case scenarios.StartAt:
		return p.CheckVersion(step.Version)
	case scenarios.DeleteInBackground, scenarios.DeleteInForeground:
		if !slices.ContainsFunc(p.Components, func(c profile.Component) bool { return c.Install != nil }) {
			return errors.New("the profile has no top-level resource: none of its components is switched by a patch")
		}
	}
	var known []string
	for _, c := range p.Components {
		known = append(known, c.Name)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return fmt.Errorf("the profile has no component %q; it has %s", name, scenarios.FormatList(known))
		}
	}
	return nil
}

// Model returns the rules by which a profile's components can be combined.
func Model(p *profile.Profile) (*scenarios.Model, error) {
	var components []scenarios.Component
	topLevel := len(p.Components) > 0
	for _, c := range p.Components {
		components = append(components, scenarios.Component{
			Name: c.Name, Requires: c.Requires, Conflicts: c.Conflicts, Unmanageable: c.Unmanaged != nil,
		})
		topLevel = topLevel && c.Install != nil
	}
	var older []string
	for name := range p.Operator.Versions {
		if name != profile.Current {
			older = append(older, name)
		}
	}
	slices.Sort(older)
	return scenarios.NewModel(components, older, topLevel)
}

func (h *Harness) switchComponents(ctx context.Context, step scenarios.Step) error {
	if err := h.start(ctx); err != nil {
		return err
	}
	state := h.state
	for _, name := range step.Uninstall {
		delete(state.installed, name)
		delete(state.unmanaged, name)
	}
	for _, name := range step.Install {
		state.installed[name] = true
		delete(state.unmanaged, name)
	}
	headless := state.headless
	state.headless = false
	return h.action(ctx, trace.Step{Text: step.Text(), On: step.Install, Off: step.Uninstall}, !step.NoWait, func(ctx context.Context) error {
		if err := h.removeManifests(ctx, step.Uninstall); err != nil {
			return err
		}
		if headless {
			if err := h.restoreTopLevel(ctx); err != nil {
				return err
			}
		}
		if err := h.patchTargets(ctx, slices.Concat(step.Uninstall, step.Install)); err != nil {
			return err
		}
		for _, name := range step.Install {
			c, _ := h.run.Profile.Component(name)
			for _, object := range c.Manifest {
				if err := h.wroteSwitch(h.session.apply(ctx, object)); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// patchOf returns the patch that puts a component into the state that the scenario wants.
func (h *Harness) patchOf(c *profile.Component) []byte {
	switch {
	case h.state.unmanaged[c.Name]:
		return c.Unmanaged
	case h.state.installed[c.Name]:
		return c.Install
	}
	return c.Uninstall
}

// patchTargets switches components with one write to each target.
func (h *Harness) patchTargets(ctx context.Context, names []string) error {
	var targets []handle
	patches := map[handle][]byte{}
	for _, name := range names {
		c, _ := h.run.Profile.Component(name)
		if c.Install == nil {
			continue
		}
		target, err := h.target(c)
		if err != nil {
			return err
		}
		if patches[target] == nil {
			targets, patches[target] = append(targets, target), []byte("{}")
		}
		if patches[target], err = jsonpatch.MergeMergePatches(patches[target], h.patchOf(c)); err != nil {
			return fmt.Errorf("combine the patch of %s with the others: %w", name, err)
		}
	}
	for _, target := range targets {
		if err := h.wroteSwitch(h.session.patch(ctx, target, patches[target])); err != nil {
			return err
		}
	}
	return nil
}

// removeManifests deletes the objects of components, last first. It leaves what holds users' data,
// and what an installed component has too.
func (h *Harness) removeManifests(ctx context.Context, names []string) error {
	needed := map[trace.Ref]bool{}
	for name := range h.state.installed {
		c, _ := h.run.Profile.Component(name)
		for _, object := range c.Manifest {
			if target, err := h.session.handleOf(object); err == nil {
				needed[target.Ref] = true
			}
		}
	}
	for _, name := range names {
		c, _ := h.run.Profile.Component(name)
		for _, object := range slices.Backward(c.Manifest) {
			target, err := h.session.handleOf(object)
			if err != nil || needed[target.Ref] || target.IsCRD() || target.Is("", "Namespace") {
				continue
			}
			if err := h.wroteSwitch(h.session.remove(ctx, target, metav1.DeletePropagationBackground)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (h *Harness) unmanage(ctx context.Context, step scenarios.Step) error {
	if !h.state.installed[step.Component] {
		return fmt.Errorf("%s is not installed, so it cannot be left unmanaged", step.Component)
	}
	h.state.unmanaged[step.Component] = true
	return h.action(ctx, trace.Step{Text: step.Text(), Unmanaged: step.Component}, true, func(ctx context.Context) error {
		return h.patchTargets(ctx, []string{step.Component})
	})
}

func (h *Harness) deleteTopLevel(ctx context.Context, step scenarios.Step, propagation metav1.DeletionPropagation) error {
	if err := h.start(ctx); err != nil {
		return err
	}
	var off []string
	patched := slices.DeleteFunc(slices.Clone(h.run.Profile.Components), func(c profile.Component) bool { return c.Install == nil })
	for _, c := range patched {
		if h.state.installed[c.Name] {
			off = append(off, c.Name)
		}
		delete(h.state.installed, c.Name)
		delete(h.state.unmanaged, c.Name)
	}
	h.state.headless = true
	return h.action(ctx, trace.Step{Text: step.Text(), Off: off}, true, func(ctx context.Context) error {
		for _, c := range patched {
			target, err := h.target(&c)
			if err == nil {
				err = h.wroteSwitch(h.session.remove(ctx, target, propagation))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (h *Harness) restoreTopLevel(ctx context.Context) error {
	for _, object := range h.run.Profile.Setup.Objects {
		wanted, err := h.switched(object)
		if err == nil && wanted != object {
			err = h.wroteSwitch(h.session.apply(ctx, wanted))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// switched returns an object of the setup with the patches of its components applied, or the
// object itself if it is no component's target.
func (h *Harness) switched(object profile.Object) (profile.Object, error) {
	key := targetKey(profile.Target{APIVersion: object.GetAPIVersion(), Kind: object.GetKind(), Namespace: object.GetNamespace(), Name: object.GetName()})
	for _, c := range h.run.Profile.Components {
		if c.Install == nil || targetKey(c.Target) != key {
			continue
		}
		text, err := object.MarshalJSON()
		if err == nil {
			text, err = jsonpatch.MergePatch(text, h.patchOf(&c))
		}
		if object = new(unstructured.Unstructured); err == nil {
			err = object.UnmarshalJSON(text)
		}
		if err != nil {
			return nil, fmt.Errorf("apply the patch of %s to its target: %w", c.Name, err)
		}
	}
	return object, nil
}

func (h *Harness) wroteSwitch(w written, err error) error {
	w.verb = trace.VerbSwitch
	return h.wrote(w, err)
}

// wrote records a write. The operator is expected to answer it if it watches that kind.
func (h *Harness) wrote(w written, err error) error {
	if err == nil {
		h.tape.Append(trace.Event{Write: &trace.Write{Verb: w.verb, Object: w.Ref, Awaited: h.awaited(w)}})
	}
	return err
}

func (h *Harness) awaited(w written) bool {
	_, watched := h.session.traffic.Reads(w.resource.GroupResource())
	return w.changed && (watched || h.session.local == nil || h.isTarget(w.Ref))
}
