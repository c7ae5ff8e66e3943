package disturbances

import (
	"regexp"
	"slices"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/internal/lists"
)

const (
	// driftsInARow is the length of one case. Each is repaired before the next: together, the repair of
	// one child would cover up for another that is not watched.
	driftsInARow = 20
	// childrenAlike is how many children of one kind are disturbed in one way by default.
	childrenAlike = 3
	marker        = "settle-drift"
)

// drift deletes each child, and changes one field of it that an operator is sure to have set.
func drift(l Lesson) []Case {
	if !l.installs() {
		return nil
	}
	var deletions, changes, more []trace.Disturbance
	for _, child := range l.Made {
		if child.Object.Kind == "Job" {
			continue // It may be meant to run once.
		}
		deletions = append(deletions, trace.Disturbance{Kind: trace.DeleteChild, Object: child.Object})
		if fields := fieldDrift(child); len(fields) > 0 {
			changes, more = append(changes, fields[0]), append(more, fields[1:]...)
		}
	}
	deletions, alike := prune(deletions, 2*childrenAlike)
	changes, alikeToo := prune(changes, childrenAlike)
	return slices.Concat(
		l.after("Deleted children", deletions).chunks(driftsInARow), l.after("Changed children", changes).chunks(driftsInARow),
		spare(l.after("More drift", slices.Concat(alike, alikeToo, more)).chunks(driftsInARow)))
}

// settable holds, by kind, fields that the API server never defaults and that can be changed. A trace does not
// tell the operator's values from the defaults, so no others are touched.
var settable = map[string]*regexp.Regexp{
	"Deployment": image, "StatefulSet": image, "DaemonSet": image, "CronJob": image,
	"ConfigMap": regexp.MustCompile(`^data[.\[]`),
	"Service":   regexp.MustCompile(`^spec\.selector[.\[]`),
}

var (
	image = regexp.MustCompile(`\.containers\[[^\]]+\]\.image$`)
	// removable matches, in any kind, what a role or a binding grants.
	removable = regexp.MustCompile(`^(rules|subjects)($|\[)`)
)

// fieldDrift returns changes to the fields of a child, and then their removals.
func fieldDrift(child trace.Child) []trace.Disturbance {
	var changes, removals []trace.Disturbance
	aggregated := hasField(child, "aggregationRule")
	for _, f := range child.Fields {
		d := trace.Disturbance{Kind: trace.ChangeChild, Object: child.Object, Path: f.Path}
		switch fields := settable[child.Object.Kind]; {
		case f.Path.IsOrder() || f.To == "[]" || hasField(child, "immutable"):
		case fields == image && image.MatchString(string(f.Path)):
			d.Value = marker
			changes = append(changes, d)
		case fields != nil && fields.MatchString(string(f.Path)):
			removal := d
			d.Value, removal.Removes = marker, true
			changes, removals = append(changes, d), append(removals, removal)
		case removable.MatchString(string(f.Path)) && !aggregated:
			d.Path, d.Removes = trace.Path(f.Path.Segments()[0]), true
			removals = append(removals, d)
		}
	}
	return lists.Unique(append(changes, removals...))
}

func hasField(child trace.Child, path trace.Path) bool {
	return slices.ContainsFunc(child.Fields, func(f trace.Field) bool { return f.Path.Under(path) })
}

func valueAt(child trace.Child, path trace.Path) string {
	if i := slices.IndexFunc(child.Fields, func(f trace.Field) bool { return f.Path == path }); i >= 0 {
		return trace.Show(child.Fields[i].To)
	}
	return ""
}
