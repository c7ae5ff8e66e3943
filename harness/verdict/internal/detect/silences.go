package detect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/settle-harness/settle/harness/trace"
)

// Silences finds components whose installation causes no write. Nothing was tested then, so the scenario is
// inconclusive. A component with a `ready` is not asked for a write.
type Silences struct {
	Base

	// seen holds the components that the scenario has installed, and active those that may have caused a write.
	seen, active map[string]bool
	// fresh holds those that have been installed for the first time since the cluster was last at rest.
	fresh   []string
	wrote   bool
	waiting []trace.Waiting
}

// Observe follows installations and the operator's writes.
func (d *Silences) Observe(_ *View, e *Event) Report {
	switch {
	case e.Scenario != nil:
		*d = Silences{seen: map[string]bool{}, active: map[string]bool{}}
	case e.Step != nil:
		d.waiting = nil
		for _, name := range e.Step.On {
			if !d.seen[name] {
				d.fresh, d.seen[name] = append(d.fresh, name), true
			}
		}
	case e.Sample != nil:
		d.waiting = e.Sample.Waiting
	case e.Role != Irrelevant && e.Role != Foreign, e.Request != nil && !e.Request.Object.Routine():
		d.wrote = d.wrote || len(d.fresh) > 0
	}
	return Report{}
}

// Check gives the first write a quiet window in which to come.
func (d *Silences) Check(v *View, _ Moment) Report {
	silent := d.silent(v)
	if len(silent) == 0 || v.Now-v.Step.At >= patience(v) {
		return Report{}
	}
	return Report{Holds: []Hold{{Reason: "the operator has written nothing for " + strings.Join(silent, " and ")}}}
}

// Conclude says so if the cluster has come to rest without a write.
func (d *Silences) Conclude(v *View, o Outcome) (report Report) {
	if !o.Settled {
		return report
	}
	// A known finding may be the reason, and then the state is not one to compare.
	silent, explained := d.silent(v), o.State == nil || len(v.Operator.failing()) > 0
	if len(silent) > 0 && !explained {
		report.Inconclusive = fmt.Sprintf("installing %s caused no write by the operator, so nothing was tested. "+
			"Check that the operator watches its namespace and labels, and that `requires` names what it needs. "+
			"If no write is expected, give it a `ready`, or move its objects to setup.objects", strings.Join(silent, " and "))
	}
	for _, name := range d.fresh {
		d.active[name] = d.wrote
	}
	d.fresh, d.wrote = nil, false
	return report
}

// silent returns the new components that should have caused a write, if there has been none.
func (d *Silences) silent(v *View) (names []string) {
	if d.wrote || len(d.fresh) == 0 {
		return nil
	}
	for _, w := range d.waiting {
		c := w.Inferred
		if c == nil || c.Passive || !slices.Contains(d.fresh, c.Component.Name) {
			continue
		}
		// What it asks for may be there already, for a component that it does not require.
		shared := slices.ContainsFunc(v.Step.Installed, func(other string) bool { return d.active[other] && !c.Needs.Has(other) })
		if !shared {
			names = append(names, c.Component.Name)
		}
	}
	return names
}
