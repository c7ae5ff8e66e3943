package components

import (
	"slices"

	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/trace"
)

// infer says what can be told of an installed component that has no `ready`. The caller holds the lock.
func (t *Targets) infer(c profile.Component, intent trace.Intent) trace.Waiting {
	target := t.latest[key(c.Target)]
	inferred := &trace.Inference{Component: trace.Component(c.Name)}
	w := trace.Waiting{Target: target.ref, Inferred: inferred}
	// The status of a built-in kind is not the operator's.
	if _, custom := t.withStatus[kindOf(target.ref)]; custom {
		inferred.Readiness, w.Why = readiness(target.json)
	}
	if t.asksForWork(c) {
		inferred.Needs.Installed = t.requirements(c)
		return w
	}
	// A plain manifest is expected to cause a write only if no other component can.
	inferred.Passive = slices.ContainsFunc(t.components, func(other profile.Component) bool {
		return !intent.Has(other.Name) || t.asksForWork(other)
	})
	return w
}

// asksForWork reports whether a component is a switch, or has a custom resource with a status.
func (t *Targets) asksForWork(c profile.Component) bool {
	return c.Install != nil || slices.ContainsFunc(c.Manifest, func(o profile.Object) bool { return t.withStatus[kindOf(keyOf(o))] })
}

// requirements returns the names of the components that one requires, however indirectly.
func (t *Targets) requirements(c profile.Component) []string {
	names := slices.Clone(c.Requires)
	for i := 0; i < len(names); i++ {
		for _, other := range t.components {
			if other.Name == names[i] {
				known := func(name string) bool { return slices.Contains(names, name) }
				names = append(names, slices.DeleteFunc(slices.Clone(other.Requires), known)...)
			}
		}
	}
	slices.Sort(names)
	return names
}

func kindOf(ref trace.Ref) trace.Ref { return trace.Ref{Group: ref.Group, Kind: ref.Kind} }
