package detect

import (
	"cmp"
	"time"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/world"
)

// View is the facts of a trace so far. Detectors only read it.
type View struct {
	Now        time.Duration
	Bounds     trace.Bounds
	Thresholds trace.Thresholds
	World      *world.World
	Operator   Operator
	Timers     Timers
	Logs       Logs
	// Isolated is that of the header.
	Isolated bool
	// Scenario and Step are nil while none is open.
	Scenario *Scenario
	Step     *Step
	// Masks are those of the open scenario.
	Masks Masks
	// Grown holds the families that have been reported anywhere in the trace.
	Grown world.Families
	// Unjudged means that the operator has changed something since the last step ended.
	Unjudged bool

	started time.Time
	// absent holds the patterns of the operands that are declared absent.
	absent []string
	// newKindAt is when a CRD was last created.
	newKindAt time.Duration
}

// Masks tells detectors which findings are known.
type Masks interface {
	// Known reports whether a finding would be masked if it were reported now.
	Known(f Finding) bool
	// AnyKnown reports whether some finding of the class might be.
	AnyKnown(class trace.Class) bool
}

// Step is the facts of the open step.
type Step struct {
	trace.Step

	At time.Duration
	// Bound and ChangeBound are the limits that apply to its time, and to the changes of one object.
	Bound       time.Duration
	ChangeBound int
	// LastChange is the latest change charged to the operator. LastStir is the latest by anyone, apart
	// from those that are ignored.
	LastChange, LastStir time.Duration

	// lastObject is that of the latest change, if that was charged.
	lastObject trace.Ref
	// workloadNews counts the changes that the control plane has made to Pods and workloads.
	workloadNews int
}

// Role is what a change means for the open step.
type Role int

// The roles of a change.
const (
	// Irrelevant covers heartbeats, strangers' objects, and any event that is no change.
	Irrelevant Role = iota
	// Rewrite is the operator storing an object again with the same content.
	Rewrite
	// Sighting is the operator noting in a status when it last looked, which sets off nothing.
	Sighting
	// Lap is another turn of a known finding.
	Lap
	// Foreign is a change by anybody but the operator.
	Foreign
	// Charged is a change by the operator, or the deletion of something that it made.
	Charged
)

// Event is an event of the trace, with what the view made of it.
type Event struct {
	*trace.Event

	// Role and Object are those of a Change.
	Role   Role
	Object *world.Object
	// Uncaused means that the change before this one was the operator's, to the same object.
	Uncaused bool
	// Failed means, for an End, that the step has a failing finding.
	Failed bool
}

// Stirs reports whether the event changed the content of the cluster.
func (e *Event) Stirs() bool { return e.Role == Lap || e.Role == Foreign || e.Role == Charged }

// Counts reports whether the event is the operator creating or updating an object that is not on its way out.
func (e *Event) Counts() bool {
	return e.Role == Charged && e.Change.Op != trace.Deleted && !world.Dying(e.Change)
}

// NewView returns the view of a trace that has yet to begin.
func NewView() *View {
	return &View{Bounds: trace.DefaultBounds(), Thresholds: trace.DefaultThresholds(), World: world.New()}
}

// Follow takes the next event, and says what it means. An event that belongs in a scenario or a step
// must not be given outside one. The view keeps a step until [View.CloseStep].
func (v *View) Follow(e *trace.Event) Event {
	v.Now = e.At
	event := Event{Event: e}
	switch {
	case e.Change != nil:
		v.followChange(&event)
	case e.Request != nil:
		v.World.Wrote(e.Request.Object)
		v.Scenario.Refusals.follow(e.Request, v.Now)
		v.excuseStale(e.Request)
	case e.Sample != nil:
		v.Operator.sampled(v, e.Sample)
		v.Timers.sampled(e.Sample, v.Now, v.Operator.Idle)
	case e.Header != nil:
		v.Bounds, v.Thresholds, v.World.Shared = e.Header.Bounds, e.Header.Thresholds.OrDefault(), e.Header.Shared
		v.Isolated, v.started = e.Header.Isolated, e.Header.Started
		v.absent = cmp.Or(e.Header.Operands, &trace.Operands{}).Absent
	case e.Scenario != nil:
		v.Scenario, v.Unjudged = newScenario(v.Now), false
	case e.Step != nil:
		v.Step = &Step{
			Step: *e.Step, At: v.Now, LastChange: v.Now, LastStir: v.Now,
			Bound: cmp.Or(e.Step.Within, v.Bounds.SettleWithin), ChangeBound: cmp.Or(e.Step.MaxChanges, v.Bounds.MaxChanges),
		}
		v.Scenario.beginStep(e.Step)
		v.Operator.beginStep(v.Now, v.Scenario.lastEnd)
		v.Timers.beginStep(v.Now, v.Scenario.lastEnd)
	case e.End != nil:
		v.Scenario.lastEnd, v.Unjudged = *e.End, false
		v.Scenario.Disturbed.Fresh = v.Scenario.Disturbed.Fresh && e.End.Unawaited
	case e.Injection != nil:
		v.followInjection(e.Injection)
	case e.Write != nil:
		v.World.Wrote(e.Write.Object)
		v.Scenario.wrote(e.Write)
		v.Operator.cued(e.Write, v.Now)
		v.Timers.prompted()
	case e.Process != nil && e.Process.Exit == "":
		v.Operator = Operator{Cue: v.Now, stillSince: v.Now, Unanswered: e.Process.Awaited}
		v.Logs, v.Timers = Logs{}, Timers{since: v.Timers.since}
		v.Scenario.Disturbed.Restarted = true
	case e.Log != nil:
		v.Logs.follow(e.Log, v.Now)
	case e.Result != nil:
		v.Scenario = nil
	}
	return event
}

// CloseStep forgets the step that has ended, once the detectors have concluded it.
func (v *View) CloseStep() { v.Step = nil }

func (v *View) followChange(e *Event) {
	c, step := e.Change, v.Step
	e.Object = v.World.Apply(c, v.Now)
	if c.Op == trace.Created && c.Object.IsCRD() {
		v.newKindAt = v.Now
	}
	if v.Scenario == nil || e.Object == nil || world.Heartbeat(c, e.Object) {
		return
	}
	if c.Op == trace.Deleted {
		v.Scenario.Refusals.forget(c.Object)
	}
	role := v.roleOf(c, e.Object)
	if step == nil {
		v.betweenSteps(c, role)
		return
	}
	e.Role = role
	if e.Stirs() {
		v.Operator.stirred(v.Now)
	}
	if e.Role == Foreign {
		step.LastStir, step.lastObject = v.Now, trace.Ref{}
		isWorkload := c.Object.Group == "apps" || c.Object.Is("", "Pod")
		if isWorkload && c.Actor == trace.ControlPlane {
			step.workloadNews++
		}
		v.Timers.prompted()
	}
	if e.Role == Charged {
		e.Uncaused = step.lastObject == c.Object
		step.LastStir, step.LastChange, step.lastObject = v.Now, v.Now, c.Object
		v.Operator.progressed()
		v.Timers.changed(v.Now)
		v.Scenario.charged(e, step.Kind)
	}
}

// betweenSteps notes a change that no step is open for, so that the next can judge what it led to.
func (v *View) betweenSteps(c *trace.Change, role Role) {
	if role == Charged && v.Scenario.lastEnd.Settled {
		v.Unjudged = true
		v.Scenario.charged(&Event{Event: &trace.Event{Change: c}, Role: role}, trace.Action)
	}
}

func (v *View) roleOf(c *trace.Change, o *world.Object) Role {
	if c.Op == trace.Listed || !v.World.Concerns(c.Object) {
		return Irrelevant
	}
	byOperator := c.Actor == trace.Operator
	if c.Op == trace.Deleted {
		byOperator = o.Origin == world.ByOperator && c.Actor != trace.Peer
	}
	sameContent := c.Op == trace.Updated && len(c.Fields) == 0
	switch {
	case sameContent && byOperator:
		return Rewrite
	case sameContent:
		return Irrelevant
	case v.World.Ignores(&v.Scenario.Ignored, c, o):
		return Lap
	case byOperator && v.sighting(c):
		return Sighting
	case byOperator:
		return Charged
	}
	return Foreign
}

// Snapshot returns the state of the cluster, as far as it says something about the route to it.
func (v *View) Snapshot() world.Snapshot {
	s := v.Scenario
	return v.World.Snapshot(world.Scope{IsUsers: s.IsUsers, IsApplied: s.isApplied, Ignored: &s.Ignored, Disturbed: s.disturbed, Absent: v.absent})
}

// outstandingOver reports whether the control plane has work left on more than so many of the scenario's objects.
func (v *View) outstandingOver(count int) bool {
	for range v.World.Outstanding(v.Scenario.At) {
		count--
		if count < 0 {
			return true
		}
	}
	return false
}

// outOfWindow reports whether a time has left the window of a step that only observes, and may never end.
func (v *View) outOfWindow(at time.Duration) bool {
	return v.Step.Kind == trace.Observe && v.Now-at > v.Step.Bound
}
