package harness

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/scenarios"
)

// Model returns the rules by which a profile's components can be combined.
func Model(p *profile.Profile) (*scenarios.Model, error) {
	var components []scenarios.Component
	topLevel := len(p.Components) > 0
	described, err := resources(p)
	if err != nil {
		return nil, err
	}
	for i, c := range p.Components {
		components = append(components, scenarios.Component{
			Name: c.Name, Requires: c.Requires, Conflicts: c.Conflicts, Unmanageable: c.Unmanaged != nil, Standalone: c.Install == nil,
			Resource: described[i],
		})
		topLevel = topLevel && c.Install != nil
	}
	older := slices.DeleteFunc(slices.Collect(maps.Keys(p.Operator.Versions)), func(name string) bool { return name == profile.Current })
	return scenarios.NewModel(components, older, topLevel)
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
	case scenarios.Set, scenarios.Unset, scenarios.AddSecond, scenarios.RemoveSecond:
		if _, ok := p.Component(step.Component); ok {
			return checkEdit(p, step)
		}
		names = []string{step.Component}
	case scenarios.StartAt:
		return p.CheckVersion(step.Version)
	case scenarios.Upgrade:
		return p.CheckVersion(cmp.Or(step.Version, profile.Current))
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
		c, _ := p.Component(name)
		if step.Foreground && c.Install != nil {
			return fmt.Errorf("%s is switched by a patch, so it has nothing to delete in the foreground", name)
		}
	}
	return nil
}
