package detect

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/settle-harness/settle/harness/internal/logline"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/world"
	"github.com/settle-harness/settle/internal/wildcard"
)

// Operands tells which holds are there only because the operator talks to a Service or a Pod in which nothing
// runs. That is the cluster's limit, and never a finding.
type Operands struct {
	// Rules are those of the header. With nil, no hold is put down to an operand.
	Rules *trace.Operands

	// attempts holds the latest failure to reach an operand, at any level of the log, by the object that
	// was being reconciled. That is zero if the line names none.
	attempts map[trace.Ref]attempt
	// waitedFor holds the undeclared operands that have had their time to appear. It lasts as long as the trace.
	waitedFor map[string]bool
	// second is the resource of the scenario's second instance, if it has had one.
	second    trace.Ref
	elsewhere bool
}

type attempt struct {
	operands []unreached
	at       time.Duration
}

// Observe follows the operator's attempts. It returns what the report is to say of those that are declared.
func (d *Operands) Observe(v *View, e *Event) (neverReached []string) {
	if e.Scenario != nil {
		d.second = trace.Ref{}
	}
	switch {
	case d.Rules == nil:
	case e.Step != nil && e.Step.AddsSecond():
		d.second, d.elsewhere = e.Step.Edit.Object, e.Step.Second.Elsewhere
	case e.Scenario != nil, e.Process != nil:
		d.attempts = map[trace.Ref]attempt{}
	case e.Write != nil:
		maps.DeleteFunc(d.attempts, func(ref trace.Ref, _ attempt) bool { return names(ref, e.Write.Object) })
	case e.Log != nil && mayBeUnreached(e.Log.Text):
		entry := logline.Parse(e.Log.Text)
		object := cmp.Or(e.Log.Object, entry.Object)
		operands := unreachedIn(v, entry.Cause(), object.Namespace)
		if operands != nil {
			d.attempts[object] = attempt{operands: operands, at: v.Now}
		}
		return d.neverReached(operands)
	}
	return nil
}

// names reports whether the object of a log line, which may lack its kind, is that one.
func names(logged, ref trace.Ref) bool {
	return (&loggedError{Entry: logline.Entry{Object: logged}}).about(ref)
}

func (d *Operands) neverReached(operands []unreached) (notes []string) {
	for _, u := range operands {
		if d.declared(u) {
			notes = append(notes, fmt.Sprintf("what the operator does after it %s %s: that operand is declared absent, and was never reached", u.verb, u.pattern()))
		}
	}
	return notes
}

// declared reports whether the profile declares an operand absent. If it declares any, that goes for a second instance's too.
func (d *Operands) declared(u unreached) bool {
	if ofSecond := u.Namespace == d.second.Namespace && (d.elsewhere || strings.Contains(u.Name, d.second.Name)); ofSecond && d.second.Kind != "" {
		return len(d.Rules.Absent) > 0
	}
	return slices.ContainsFunc(d.Rules.Absent, func(pattern string) bool { return wildcard.Match(pattern, u.String()) })
}

// Excused is what follows from the operands that the profile declares absent.
type Excused struct {
	// Unchecked says what was never reached.
	Unchecked []string
	// Unready names a component that is not ready for that reason, and Undeleted an object that cannot go.
	Unready, Undeleted string
}

// Excuse drops the holds that only declared operands cause, once the cluster is still.
func (d *Operands) Excuse(v *View, sample *trace.Sample, holds []Hold) (left []Hold, excused Excused) {
	if d.Rules == nil {
		return holds, excused
	}
	for _, h := range holds {
		operands := d.behind(v, sample, &h)
		// A warning would be masked, and the run would pass without a word on what to declare.
		h.Finding.Warning = h.Finding.Warning && operands == nil
		if operands == nil || slices.ContainsFunc(operands, func(u unreached) bool { return !d.declared(u) }) {
			left = append(left, h)
			continue
		}
		object := h.Finding.Object
		// A controller whose latest reconcile did not fail may wait to retry for another reason.
		c := v.Operator.controllers[object.Name]
		mayDoMore := object.Kind == "Controller" && c != nil && h.Rank == RankFailing && !c.failed && v.Now-c.lastBusy < v.Thresholds.RetryPatience
		if mayDoMore || v.Now-v.Step.LastStir < v.Thresholds.Still {
			left = append(left, Hold{Reason: h.Reason, Since: h.Since})
			continue
		}
		excused.Unchecked = append(excused.Unchecked, d.neverReached(operands)...)
		switch without := " without " + operands[0].pattern(); {
		case h.Finding.Class == trace.StuckDeletion:
			excused.Undeleted = object.String() + " cannot be finalized" + without
		case object.Kind == "Component":
			excused.Unready = object.Name + " cannot be ready" + without
			excused.Unchecked = append(excused.Unchecked, "readiness and users' objects: "+excused.Unready)
		}
	}
	return left, excused
}

// Halt keeps the holds that only undeclared operands cause from becoming findings, unless they are known ones.
// Once nothing else holds the step, it says why the step cannot be judged.
func (d *Operands) Halt(v *View, sample *trace.Sample, holds []Hold) (why string) {
	if d.Rules == nil {
		return ""
	}
	var missing []unreached
	alone := true
	for i, h := range holds {
		operands := slices.DeleteFunc(slices.Clone(d.behind(v, sample, &h)), d.declared)
		if len(operands) == 0 || v.Masks.Known(h.Finding) {
			alone = alone && h.Passive
			continue
		}
		missing, why = append(missing, operands...), cmp.Or(why, explain(v, &h, operands[0]))
		holds[i] = Hold{Reason: explain(v, &h, operands[0]), Since: h.Since}
	}
	if missing == nil {
		return ""
	}
	line, patience := d.declaration(missing), min(v.Thresholds.StuckAfter, v.Step.Bound/2)
	if d.waitedFor[line] {
		patience = v.Thresholds.Still
	}
	if !alone || v.Now-v.Step.LastStir < patience {
		return ""
	}
	if d.waitedFor == nil {
		d.waitedFor = map[string]bool{}
	}
	d.waitedFor[line] = true
	return why + ". To have everything else judged, put this line in the profile: " + line
}

func explain(v *View, h *Hold, u unreached) string {
	object := h.Finding.Object
	symptom := object.String() + " is not finalized"
	switch object.Kind {
	case "Controller":
		symptom = "controller " + object.Name + " fails"
	case "Component":
		symptom = "component " + object.Name + " is not ready"
	}
	state := "where this cluster runs nothing"
	if u.Namespace != "*" && v.World.Object(u.Ref) == nil {
		state = "which does not exist in this cluster"
	}
	return fmt.Sprintf("%s only because the operator %s %s, %s", symptom, u.verb, u.pattern(), state)
}

// declaration returns the profile's line that declares these operands, besides those that it has.
func (d *Operands) declaration(missing []unreached) string {
	patterns := slices.Clone(d.Rules.Absent)
	for _, u := range missing {
		patterns = append(patterns, u.pattern())
	}
	slices.Sort(patterns)
	return "absentOperands: [" + strings.Join(slices.Compact(patterns), ", ") + "]"
}

// Cause reports whether operands that cannot be reached are the only cause of a hold.
func (d *Operands) Cause(v *View, sample *trace.Sample, h Hold) bool {
	return d.Rules != nil && d.behind(v, sample, &h) != nil
}

// behind returns the operands whose absence is the only cause of a hold, or nil.
func (d *Operands) behind(v *View, sample *trace.Sample, h *Hold) []unreached {
	f := &h.Finding
	switch {
	case h.Rank == RankNone, f.Cause == "" && f.Object.Kind != "Component":
	case f.Class == trace.StuckDeletion:
		operands := unreachedIn(v, f.Cause, f.Object.Namespace)
		// A finalizer that needs an operand which is already gone would be stuck on any cluster.
		if !slices.ContainsFunc(operands, func(u unreached) bool { return v.World.Object(u.Ref) == nil }) {
			return operands
		}
	case f.Class != trace.NotReady:
	case f.Object.Kind == "Component":
		return d.behindComponent(v, sample, f)
	case f.Object.Kind != "Process":
		logged := v.Logs.best(func(e *loggedError) bool { return e.cause() == f.Cause })
		return unreachedIn(v, f.Cause, cmp.Or(logged, &loggedError{}).Object.Namespace)
	}
	return nil
}

// behindComponent goes by the component's own error, or else by its status, or else by what was logged about it.
func (d *Operands) behindComponent(v *View, sample *trace.Sample, f *Finding) []unreached {
	i := slices.IndexFunc(sample.Waiting, func(w trace.Waiting) bool {
		return w.Component == f.Object.Name || w.Inferred != nil && w.Inferred.Component == f.Object
	})
	if i < 0 {
		return nil
	}
	target := sample.Waiting[i].Target
	if f.Cause != "" {
		return unreachedIn(v, f.Cause, target.Namespace)
	}
	reported := inStatus(v, target)
	if reported != nil {
		return reported
	}
	for _, object := range world.SortedRefs(d.attempts) {
		a := d.attempts[object]
		ownOperand := v.World.Under(a.operands[0].Ref, target)
		anonymous := object.Name == "" && len(sample.Waiting) == 1 && a.at >= v.Step.At
		if names(object, target) || v.World.Under(object, target) || ownOperand || anonymous {
			return a.operands
		}
	}
	return nil
}

// inStatus returns the operands that an object's status says cannot be reached.
func inStatus(v *View, ref trace.Ref) []unreached {
	o := v.World.Object(ref)
	if o == nil {
		return nil
	}
	for _, path := range slices.Sorted(maps.Keys(o.Fields)) {
		if !strings.HasPrefix(string(path), "status.") || !mayBeUnreached(o.Fields[path]) {
			continue
		}
		text, _ := strconv.Unquote(o.Fields[path])
		operands := unreachedIn(v, cmp.Or(text, o.Fields[path]), ref.Namespace)
		if operands != nil {
			return operands
		}
	}
	return nil
}
