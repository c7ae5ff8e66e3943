package detect

import (
	"maps"
	"slices"
	"strings"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/world"
)

// Instances finds the collisions that no comparison of end states shows: one selector for the Pods of two instances,
// and an object of one that is deleted when the other goes, and made again.
type Instances struct {
	Base

	// second is the resource of the second instance, and hadBoth means that the step before had the first too.
	second  trace.Ref
	hadBoth bool
	// parting means that the open step removes one of the two, and deleted holds what has gone in it.
	parting bool
	deleted map[trace.Ref]bool
}

// Observe follows the instances, and the deletions when one goes.
func (d *Instances) Observe(_ *View, e *Event) Report {
	switch s := e.Step; {
	case e.Scenario != nil:
		*d = Instances{}
	case s != nil:
		if s.AddsSecond() {
			d.second = s.Edit.Object
		}
		d.parting, d.hadBoth, d.deleted = d.hadBoth && !s.HasBoth(), s.HasBoth(), map[trace.Ref]bool{}
	case d.parting && e.Role == Charged && e.Change.Op == trace.Deleted:
		d.deleted[e.Change.Object] = true
	}
	return Report{}
}

// Inspect returns the collisions of a cluster at rest.
func (d *Instances) Inspect(v *View, _ world.Snapshot) (findings []Finding) {
	for _, ref := range world.SortedRefs(d.deleted) {
		if v.World.Object(ref) == nil {
			continue
		}
		f := NewFinding(trace.Collision, world.Display(ref), "was deleted when the other instance went, and was made again")
		// What holds no data and runs nothing is as good as before.
		f.Identity, f.Warning = world.Hashless(ref), !ref.Is("", "Secret") && ref.Group != "apps" && !world.Kept(ref)
		findings = append(findings, f)
	}
	if v.Step.HasBoth() && !v.Step.Second.Elsewhere {
		findings = append(findings, d.sharedSelectors(v)...)
	}
	return findings
}

// sharedSelectors returns a finding for each object of the first instance that selects the second's Pods, just as its
// counterpart does.
func (d *Instances) sharedSelectors(v *View) (findings []Finding) {
	second := v.World.Object(d.second)
	own := v.World.Dependents(d.second)
	for _, ref := range world.SortedRefs(v.Scenario.beforeBoth) {
		selector := selectorOf(v.World.Object(ref))
		if len(selector) == 0 || second == nil || slices.Contains(own, ref) {
			continue
		}
		counterpart := slices.IndexFunc(own, func(other trace.Ref) bool {
			return world.KindOf(other) == world.KindOf(ref) && maps.Equal(selectorOf(v.World.Object(other)), selector)
		})
		selected := func(pod trace.Ref) bool {
			return pod.Is("", "Pod") && !slices.ContainsFunc(slices.Collect(maps.Keys(selector)), func(key string) bool {
				return v.World.Object(pod).Fields[trace.Path("metadata.labels").Child(key)] != selector[key]
			})
		}
		// A name in the spec, such as that of a cluster which both join, may be meant to select both.
		asked := slices.ContainsFunc(slices.Collect(maps.Values(selector)), func(value string) bool {
			return slices.Contains(namesInSpec(d.second, second), trace.Show(value))
		})
		if counterpart >= 0 && !asked && slices.ContainsFunc(own, selected) {
			f := NewFinding(trace.Collision, ref, "selects the Pods of another instance too: %s has the same selector", own[counterpart])
			f.Fields = []FieldValues{{Path: "spec.selector", Note: strings.Join(slices.Sorted(maps.Keys(selector)), ", ")}}
			findings = append(findings, f)
		}
	}
	return findings
}

// selectorOf returns the labels by which an object selects Pods, with their values as JSON. The object may be nil.
func selectorOf(o *world.Object) map[string]string {
	if o == nil {
		return nil
	}
	selector := map[string]string{}
	for path, value := range o.Fields {
		if path.Under("spec.selector.matchExpressions") {
			return nil
		}
		if path.Under("spec.selector") && value != "{}" {
			segments := path.Segments()
			selector[segments[len(segments)-1]] = value
		}
	}
	return selector
}

// namesInSpec returns the strings and the large numbers in the spec of a resource, apart from its own name.
func namesInSpec(ref trace.Ref, o *world.Object) (names []string) {
	const shortest = 4
	if o == nil {
		return nil
	}
	for path, value := range o.Fields {
		text := trace.Show(value)
		if path.Under("spec") && !path.IsOrder() && len(text) >= shortest && text != "true" && text != "false" && !strings.Contains(ref.Name, text) {
			names = append(names, text)
		}
	}
	return names
}
