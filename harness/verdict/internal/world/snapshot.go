package world

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/internal/wildcard"
)

// Snapshot is what the operator and the profile have put in a cluster, by [Alias]. It is never changed.
type Snapshot map[trace.Ref]*Entry

// Entry stands for the objects of one such name.
type Entry struct {
	Name  trace.Ref
	Count int
	// Owner is zero unless the first owner exists.
	Owner trace.Ref
	// BySettle limits comparisons to the status.
	BySettle bool
	// Applied means that a step applied it, or its owner.
	Applied bool
	// Unknown equals anything: a probe or a known loop decided whether the object is there.
	Unknown bool

	// member describes one of the objects.
	member        Member
	fields        map[trace.Path]string
	layouts       map[trace.Path]trace.Layout
	foreignStatus bool
	// open holds the fields that a probe or a known loop decided. They equal anything.
	open map[trace.Path]bool
}

// Fields returns those of the object, which must not be changed.
func (e *Entry) Fields() map[trace.Path]string { return e.fields }

// Scope says what a snapshot leaves out or leaves open.
type Scope struct {
	// IsUsers tells the user's own objects, which are left out with their dependents.
	IsUsers func(trace.Ref) bool
	// IsApplied, if set, tells those among them that are kept and marked instead.
	IsApplied func(trace.Ref) bool
	Ignored   *Ignored
	// Disturbed holds the [Stable] names of what a probe changed, with the fields. It has none for an
	// object that a probe created or deleted.
	Disturbed map[trace.Ref]map[trace.Path]bool
	// Absent holds the patterns of the operands that are declared absent.
	Absent []string
}

// cutShort returns the absent operands with all their owners. A reconcile that ends at an operand leaves
// its resource's status at whatever stage it was last written.
func (w *World) cutShort(absent []string) map[trace.Ref]bool {
	owners := map[trace.Ref]bool{}
	for ref, o := range w.objects {
		if slices.ContainsFunc(absent, func(pattern string) bool { return wildcard.Match(pattern, ref.String()) }) {
			w.descends(ref, o, func(owner trace.Ref, _ *Object) bool {
				owners[owner] = true
				return false
			})
		}
	}
	return owners
}

// Snapshot returns the state of the cluster.
func (w *World) Snapshot(scope Scope) Snapshot {
	state, cutShort := make(Snapshot, w.made), w.cutShort(scope.Absent)
	isUsers := func(ref trace.Ref, _ *Object) bool { return scope.IsUsers(ref) }
	isApplied := func(ref trace.Ref, _ *Object) bool { return scope.IsApplied != nil && scope.IsApplied(ref) }
	for ref, o := range w.objects {
		isState := o.Origin != ByOthers && !ref.Routine() && !o.IsLock() && w.Concerns(ref)
		applied := isState && w.descends(ref, o, isApplied)
		if !isState || !applied && w.descends(ref, o, isUsers) || w.Belongs(scope.Ignored.Families, ref, o) {
			continue
		}
		name := Alias(ref, o)
		open, unknown := scope.leftOpen(ref, name)
		e := &Entry{
			Name: name, Count: 1, BySettle: o.Origin == BySettle, Applied: applied, Unknown: unknown, open: open,
			member: AsMember(ref, o), fields: o.Fields, layouts: o.layouts, foreignStatus: o.foreignStatus || cutShort[ref],
		}
		if len(o.owners) > 0 {
			e.Owner = w.aliasOf(o.owners[0])
		}
		state[name] = e.with(state[name])
	}
	for name, paths := range scope.Disturbed {
		if state[name] == nil && len(paths) == 0 {
			state[name] = &Entry{Name: name, Unknown: true}
		}
	}
	return state
}

// leftOpen returns the fields of an object that say nothing about the route, or else that all of it does not.
func (s Scope) leftOpen(ref, alias trace.Ref) (open map[trace.Path]bool, whole bool) {
	looping, loops := s.Ignored.loops[ref]
	whole, open = loops && len(looping) == 0, maps.Clone(looping)
	if len(s.Disturbed) == 0 {
		return open, whole
	}
	probed, disturbed := s.Disturbed[Stable(alias)]
	if open == nil && disturbed {
		open = map[trace.Path]bool{}
	}
	maps.Copy(open, probed)
	return open, whole || disturbed && len(probed) == 0
}

// aliasOf returns the zero Ref for an object that is gone.
func (w *World) aliasOf(uid string) trace.Ref {
	ref, exists := w.uids[uid]
	if !exists {
		return ref
	}
	return Alias(ref, w.objects[ref])
}

// leavesOpen reports whether a probe decided what objects of that name there are.
func (s Snapshot) leavesOpen(ref trace.Ref) bool {
	e := s[Stable(ref)]
	return e != nil && e.Unknown
}

// with adds the entry of one object to that of others with the same name, if any. Nothing tells which
// of them is which in another run, so only their number is kept, and the traits of the first by name.
func (e *Entry) with(others *Entry) *Entry {
	if others == nil {
		return e
	}
	count, unknown := others.Count+1, e.Unknown || others.Unknown
	if others.member.Ref.Name < e.member.Ref.Name {
		e = others
	}
	e.Count, e.Unknown, e.fields, e.layouts = count, unknown, nil, nil
	return e
}

// countPath is the pseudo-field that differs when two routes leave different numbers of objects
// with one generated name.
const countPath = "(number of objects)"

// differences returns the fields in which two entries differ in meaning.
func differences(a, b *Entry) (fields []trace.Field) {
	if a.Unknown || b.Unknown {
		return nil
	}
	if a.Count != b.Count {
		return []trace.Field{{Path: countPath, From: strconv.Itoa(a.Count), To: strconv.Itoa(b.Count)}}
	}
	operatorKeeps := func(path trace.Path) bool {
		if a.leaves(path) || b.leaves(path) {
			return false
		}
		if path.Under("status") {
			return !a.foreignStatus && !b.foreignStatus && !passed(path, a, b)
		}
		return !a.BySettle
	}
	compare := func(path trace.Path) {
		from, to := a.fields[path], b.fields[path]
		sameParts := a.layouts[path].Digests != "" && a.layouts[path] == b.layouts[path]
		differs := from != to && !path.IsOrder() && !sameParts
		if differs && operatorKeeps(path) && !sameAcrossRuns(path, from, to) {
			fields = append(fields, trace.Field{Path: path, From: from, To: to})
		}
	}
	for path := range a.fields {
		compare(path)
	}
	for path := range b.fields {
		if _, ok := a.fields[path]; !ok {
			compare(path)
		}
	}
	for path, layout := range a.layouts {
		reordered := a.fields[path] == b.fields[path] && permutes(layout, b.layouts[path])
		if reordered && operatorKeeps(path) {
			fields = append(fields, trace.Field{Path: path.Order(), From: layout.Digests, To: b.layouts[path].Digests})
		}
	}
	slices.SortFunc(fields, func(a, b trace.Field) int { return cmp.Compare(a.Path, b.Path) })
	return fields
}

// passingCondition matches a condition that is true only while something goes on, or goes wrong.
var passingCondition = regexp.MustCompile(`^status\.conditions\[\w*(Progressing|Reconciling|Updating|Upgrading|Scaling|Pending|InProgress|Degraded|Stalled|Failed|Failure|Error)\]`)

// passed reports whether a field is part of such a condition that one entry has as False and the other
// lacks. That only tells whether the operator happened to look while it held.
func passed(path trace.Path, a, b *Entry) bool {
	condition := passingCondition.FindString(string(path))
	status := trace.Path(condition + ".status")
	return condition != "" && a.fields[status]+b.fields[status] == `"False"`
}

func (e *Entry) leaves(path trace.Path) bool {
	return len(e.open) > 0 && (e.open[path] || e.open[path.Order()])
}

// permutes reports whether two layouts have the same parts in different orders.
func permutes(a, b trace.Layout) bool {
	return a != b && slices.Equal(slices.Sorted(slices.Values(a.Parts())), slices.Sorted(slices.Values(b.Parts())))
}
