package detect

import (
	"slices"
	"strings"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/world"
	"github.com/settle-harness/settle/internal/words"
)

// withoutHistory drops what rightly differs between a fresh install and a state with a history.
func (h History) withoutHistory(deltas []world.Delta) (left []world.Delta) {
	for _, d := range deltas {
		ranOnce := d.Ref.Is("batch", "Job") || d.Ref.Is("apps", "ControllerRevision")
		if ranOnce || d.Unmatched() && d.Entry().BySettle && d.Entry().Applied || h.shares(d.Ref) || h.mayWait(d, "spec") && d.Unmatched() {
			continue
		}
		d.Fields = slices.DeleteFunc(slices.Clone(d.Fields), func(f trace.Field) bool {
			return world.IsResidue(d.Ref, f) || h.mayWait(d, f.Path) || h.isDefaultedPolicy(f.Path) || h.bypassesTemplate(f.Path)
		})
		if len(d.Fields) > 0 || d.Unmatched() {
			left = append(left, d)
		}
	}
	// A status follows from the children, so it is a difference of its own only if they are as they should be.
	if children := slices.DeleteFunc(slices.Clone(left), func(d world.Delta) bool { return world.StatusOnly(d.Fields) }); len(children) > 0 {
		return children
	}
	return left
}

// stopsReconciling reports whether the edited spec is one for which a fresh install makes nothing, as when it pauses
// the resource, or one that a fresh install complains of.
func (h History) stopsReconciling(fresh, edited world.Variant) bool {
	a, b := fresh.Lookup(h.Object), edited.Lookup(h.Object)
	if a == nil || b == nil {
		return false
	}
	return objectionIn(b.Fields(), a.Fields()).text != "" || edited.Dependents(h.Object) > 1 && fresh.Dependents(h.Object) == 0
}

// shares reports whether an object has a name that the specs of both instances ask for.
func (h History) shares(ref trace.Ref) bool {
	return slices.ContainsFunc(h.Shared, func(name string) bool { return strings.Contains(ref.Name, name) })
}

// mayWait reports whether a field may lag only because the operand never comes up: operators hold rollouts back
// until it has.
func (h History) mayWait(d world.Delta, path trace.Path) bool {
	if !h.Waits {
		return false
	}
	rolled, changed := h.changed[d.Ref]
	isWorkload := d.Ref.Group == "apps" || d.Ref.Is("", "Pod") || d.Ref.Is("", "PersistentVolumeClaim")
	return path.Under("status") || len(h.Paths) > 0 && isWorkload && !rolled && !h.rewritten[d.Ref] && (!changed || !path.Under("metadata"))
}

// isDefaultedPolicy reports whether a field is a pull policy that no edit has named. Kubernetes derives it from the first image.
func (h History) isDefaultedPolicy(path trace.Path) bool {
	isPolicy := func(p trace.Path) bool { return strings.HasSuffix(strings.ToLower(string(p)), "pullpolicy") }
	return isPolicy(path) && !slices.ContainsFunc(h.Paths, isPolicy)
}

// bypassesTemplate reports whether a field is in a StatefulSet's claim templates, which cannot change, and the operator
// has changed claims themselves instead.
func (h History) bypassesTemplate(path trace.Path) bool {
	return h.changedClaim && path.Under("spec.volumeClaimTemplates")
}

// fields names those of the edits.
func (h History) fields() string {
	const shown = 3
	var names []string
	for _, path := range h.Paths[:min(len(h.Paths), shown)] {
		names = append(names, string(path))
	}
	text := strings.Join(names, ", ")
	if rest := len(h.Paths) - shown; rest > 0 {
		text += " and " + words.Count(rest, "more field")
	}
	return text
}

// reclassify puts a difference from a fresh install down to the edits or the other instance on the route, if it is theirs.
func (s EndState) reclassify(f Finding, d world.Delta) Finding {
	h := s.History
	edited := len(h.Paths) > 0 && (h.Latest || !s.Route.removes && !s.Route.upgrades)
	var own Finding
	switch {
	case edited && d.A == nil:
		own = NewFinding(trace.EditNotApplied, d.Ref, "is still there after the edit of %s, and a fresh install does without it", h.fields())
	case edited && d.B == nil:
		own = NewFinding(trace.EditNotApplied, d.Ref, "is missing after the edit of %s, and a fresh install has it", h.fields())
	case edited:
		own = NewFinding(trace.EditNotApplied, d.Ref, "differs from a fresh install after the edit of %s", h.fields())
	case !h.Joined || f.Class != trace.OrderDependence:
		return f
	case d.B == nil:
		own = NewFinding(trace.Collision, d.Ref, "has gone with the other instance")
	default:
		own = NewFinding(trace.Collision, d.Ref, "is not as it was before there was another instance")
	}
	own.Fields = f.Fields
	// What else a status holds may well be a record of the past.
	own.Warning = len(d.Fields) > 0 && !slices.ContainsFunc(d.Fields, func(field trace.Field) bool {
		return !field.Path.Under("status") || field.Path.Under("status.conditions")
	})
	return own
}

// NoEffect returns the warning for an only edit that has changed nothing, given that a fresh install ends the same. A
// later one may merely undo what was never applied.
func (h History) NoEffect() (findings []Finding) {
	if !h.Inert || h.edits > 1 || !h.Latest || h.Waits || h.Refused || !h.Paths[0].Under("spec") {
		return nil
	}
	f := NewFinding(trace.EditNotApplied, h.Object, "takes an edit that changes nothing anywhere, even in a fresh install")
	f.Warning = true
	for _, path := range h.Paths {
		f.Fields = append(f.Fields, FieldValues{Path: path})
	}
	return []Finding{f}
}

// CompareInstances finds collision: an object that is not the same with two instances as with either alone. What
// both have may be merged, but not taken over by one.
func CompareInstances(first, second, both EndState, noise *world.Noise) (findings []Finding) {
	if both.History.Refused {
		return nil
	}
	var contested []Finding
	alone := [2]EndState{first, second}
	for i, own := range alone {
		other := alone[1-i].State
		for _, d := range both.History.withoutHistory(noise.Compare(own.State, own.State.Rebased(both.State))) {
			if d.A == nil || d.A.BySettle || d.A.Applied {
				continue
			}
			shared := other.Lookup(d.A.Name)
			f := NewFinding(trace.Collision, d.Ref, "is not the same beside another instance as alone")
			for _, field := range d.Fields {
				if shared == nil || takenOver(field, shared) {
					f.Fields = append(f.Fields, describe(field.Path, field.From, field.To))
				}
			}
			switch {
			case d.B == nil:
				findings = append(findings, NewFinding(trace.Collision, d.Ref, "is missing beside another instance"))
			case len(f.Fields) > 0 && shared != nil:
				f.Summary = "is made for each of two instances, and serves only one of them"
				contested = append(contested, f)
			case len(f.Fields) > 0:
				findings = append(findings, f)
			}
		}
	}
	if len(contested) > 0 {
		return contested // The rest follows from those.
	}
	return findings
}

// takenOver reports whether a field that one instance has alone holds, with both, just what the other has alone.
func takenOver(f trace.Field, others *world.Entry) bool {
	return f.From != "" && !f.Path.Under("metadata") && !f.Path.Under("status") && f.To == others.Fields()[f.Path]
}
