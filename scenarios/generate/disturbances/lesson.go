package disturbances

import (
	"fmt"
	"slices"
	"strings"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/scenarios"
)

// Lesson is what the operator did in one step in both of two undisturbed runs. Its objects are named as a
// step names them, with * for what is generated.
type Lesson struct {
	trace.Footprint

	// Before leads to the step.
	Before scenarios.Route
	Action scenarios.Step
	// Again means that the step installs what the one before it uninstalled.
	Again bool
}

// NamePattern returns "namespace/name" for what two runs called one object, if it is one.
type NamePattern func(a, b trace.Ref) (pattern string, same bool)

// Learn returns the lessons of a workload, given the footprints of two runs. They end where either run did.
func Learn(w scenarios.Workload, first, second []trace.Footprint, pattern NamePattern) (lessons []Lesson) {
	for i, step := range w.Route {
		if step.Action == scenarios.StartAt {
			continue
		}
		is := func(f trace.Footprint) bool { return f.Step == step.Text() }
		a, b := slices.IndexFunc(first, is), slices.IndexFunc(second, is)
		if a < 0 || b < 0 {
			break
		}
		if i >= w.From {
			again := i > w.From && len(step.Install) > 0
			lessons = append(lessons, Lesson{Footprint: common(first[a], second[b], pattern), Before: w.Route[:i:i], Action: step, Again: again})
		}
		first, second = first[a+1:], second[b+1:]
	}
	return lessons
}

// common keeps what both footprints have, in the order of the first.
func common(a, b trace.Footprint, pattern NamePattern) trace.Footprint {
	both := trace.Footprint{Step: a.Step, Switched: a.Switched, Informers: a.Informers}
	both.Accesses = matched(a.Accesses, b.Accesses, func(x trace.Access) trace.Ref { return x.Object }, func(x, y trace.Access) (trace.Access, bool) {
		name, same := pattern(x.Object, y.Object)
		x.Object = named(x.Object, name)
		return x, same && x.Operation == y.Operation
	})
	both.Made = matched(a.Made, b.Made, func(x trace.Child) trace.Ref { return x.Object }, func(x, y trace.Child) (trace.Child, bool) {
		name, same := pattern(x.Object, y.Object)
		fixed := slices.DeleteFunc(slices.Clone(x.Fields), func(f trace.Field) bool {
			return !slices.ContainsFunc(y.Fields, func(other trace.Field) bool { return other.Path == f.Path && other.To == f.To })
		})
		return trace.Child{Object: named(x.Object, name), Fields: fixed}, same
	})
	return both
}

// matched returns what join makes of each item and its partner among the others, which has the same name if any has.
func matched[T trace.Access | trace.Child](items, others []T, objectOf func(T) trace.Ref, join func(a, b T) (T, bool)) (both []T) {
	others = slices.Clone(others)
	for _, item := range items {
		wasGenerated := func(other T) bool { return objectOf(other) != objectOf(item) }
		sameName := slices.ContainsFunc(others, func(other T) bool { return !wasGenerated(other) })
		for i, other := range others {
			if sameName && wasGenerated(other) || objectOf(other).Kind != objectOf(item).Kind {
				continue
			}
			fixedElsewhere := wasGenerated(other) && slices.ContainsFunc(items, func(own T) bool { return objectOf(own) == objectOf(other) })
			if joined, same := join(item, other); same && !fixedElsewhere {
				both, others = append(both, joined), slices.Delete(others, i, i+1)
				break
			}
		}
	}
	return both
}

// named returns a reference as a step writes it, given "namespace/name". A request with no name means any.
func named(ref trace.Ref, pattern string) trace.Ref {
	if strings.HasSuffix(pattern, "/") {
		pattern += "*"
	}
	return trace.Ref{Kind: ref.Kind, Name: strings.TrimPrefix(strings.TrimPrefix(pattern, "/"), "default/")}
}

// writes returns a disturbance of the given kind for each of the step's writes.
func (l Lesson) writes(kind trace.DisturbanceKind) (all []trace.Disturbance) {
	counts := map[trace.Access]int{}
	for _, access := range l.Accesses {
		if access.Operation.Writes() {
			counts[access]++
			all = append(all, trace.Disturbance{Kind: kind, Operation: access.Operation, Object: access.Object, Occurrence: counts[access]})
		}
	}
	return all
}

// during returns the case that disturbs the step itself.
func (l Lesson) during(what string, disturbances []trace.Disturbance) Case {
	return Case{Name: fmt.Sprintf("%s during %q", what, l.Step), Before: l.Before, After: scenarios.Route{l.Action}, Disturbances: disturbances}
}

// after returns the case that disturbs the state which the step leads to.
func (l Lesson) after(what string, disturbances []trace.Disturbance) Case {
	return Case{Name: fmt.Sprintf("%s after %q", what, l.Step), Before: append(slices.Clip(l.Before), l.Action), Disturbances: disturbances}
}

// installs reports whether the step is a first install.
func (l Lesson) installs() bool { return len(l.Action.Install) > 0 && !l.Again }
