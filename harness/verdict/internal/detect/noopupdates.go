package detect

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/world"
)

// NoOpUpdates warns of write-storm in an update that every reconcile sends, whether or not anything differs.
// A probe shows it: the cache is fresh, and there is nothing to do. It takes metrics to count the reconciles.
// Applies and patches are meant to be sent so.
type NoOpUpdates struct {
	Base

	// updated holds what has been updated in answer to a step, as opposed to a start of the operator.
	updated map[refusalKey]bool
	// restarted means that the operator was started in the open step, and idle counts that step's no-op updates.
	restarted bool
	idle      map[refusalKey]int
}

// Observe follows updates.
func (d *NoOpUpdates) Observe(v *View, e *Event) Report {
	switch r := e.Request; {
	case e.Scenario != nil:
		d.updated = map[refusalKey]bool{}
	case e.Step != nil:
		d.restarted, d.idle = false, map[refusalKey]int{}
	case e.Process != nil:
		d.restarted = true
	case r == nil || v.Step == nil || r.Verb != "update" || r.Object.Routine():
	case r.Outcome == trace.NoOp && d.restarted:
		d.idle[refusalKey{r.Object, r.Subresource}]++
	case !d.restarted:
		d.updated[refusalKey{r.Object, r.Subresource}] = true
	}
	return Report{}
}

// Conclude gives one warning for each kind of which a probe has sent as many such updates as a controller has made reconciles.
func (d *NoOpUpdates) Conclude(v *View, o Outcome) (report Report) {
	if v.Step.Kind != trace.Probe || !o.Settled || o.Failed {
		return report
	}
	byKind := map[refusalKey]int{}
	for key, count := range d.idle {
		byKind[refusalKey{world.KindOf(key.object), key.subresource}] += count
	}
	inOrder := func(a, b refusalKey) int {
		return cmp.Or(a.object.Compare(b.object), cmp.Compare(a.subresource, b.subresource))
	}
	for _, key := range slices.SortedFunc(maps.Keys(d.idle), inOrder) {
		kind := refusalKey{world.KindOf(key.object), key.subresource}
		controllers := v.Operator.names(func(c *controller) bool { return c.Reconciles > 0 && c.Reconciles <= byKind[kind] })
		onlyAtStart := !d.updated[key] && d.idle[key] == 1
		// Far more updates than reconciles come from a clock, and are judged by their rate.
		perReconcile := len(controllers) > 0 && d.idle[key] <= v.Thresholds.Recurring*v.Operator.reconciles()
		f := NewFinding(trace.WriteStorm, key.object, "gets an %s that changes nothing on every reconcile", strings.TrimSpace("update "+key.subresource))
		if onlyAtStart || !perReconcile || v.Masks.Known(f) {
			continue
		}
		f.Identity, f.Warning = kind.object, true
		report.Findings = append(report.Findings, f)
	}
	return report
}
