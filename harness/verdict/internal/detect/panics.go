package detect

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/settle-harness/settle/harness/internal/logline"
	"github.com/settle-harness/settle/harness/trace"
)

// Panics finds panic in a reconcile or a webhook that the process survives. [Readiness] reports the others.
type Panics struct {
	Base

	reported map[*loggedPanic]bool
	// counted holds when each controller's metrics first showed a panic.
	counted map[string]time.Duration
	// denied holds the first refusal with each panic that the log did not show at the time.
	denied  map[string]*refusal
	panics  counters
	waiting []trace.Waiting
}

// Observe follows the metrics, and reports a panic that is logged after its step has ended.
func (d *Panics) Observe(v *View, e *Event) Report {
	if e.Scenario != nil || e.Process != nil && e.Process.Exit == "" {
		d.reported, d.counted = map[*loggedPanic]bool{}, map[string]time.Duration{}
		d.denied = map[string]*refusal{}
	}
	d.panics.follow(e, func(c trace.Controller) int { return c.Panics }, func(name string) {
		d.counted[name] = cmp.Or(d.counted[name], v.Now)
	})
	switch {
	case e.Sample != nil:
		d.waiting = e.Sample.Waiting
	case e.Request != nil && e.Request.Outcome == trace.Refused:
		r := &refusal{Request: *e.Request, first: v.Now}
		if p := r.panicked(v); p != nil && p.webhook != "" {
			d.denied[p.message] = cmp.Or(d.denied[p.message], r)
		}
	case e.Log != nil && v.Step == nil:
		return d.report(v, func(p *loggedPanic) bool { return logline.OwnFrame(p.stack) != "" })
	case e.End != nil:
		return d.report(v, func(*loggedPanic) bool { return true })
	}
	return Report{}
}

// Check gives a panic a moment in which the rest of its report arrives, or its process ends.
func (d *Panics) Check(v *View, _ Moment) Report {
	due := func(at time.Duration) bool { return v.Now-at >= v.Thresholds.Still }
	report := d.report(v, func(p *loggedPanic) bool { return due(p.at) })
	pending := v.Logs.panics.first(func(p *loggedPanic) bool { return !due(p.at) }) != nil
	for _, name := range slices.Sorted(maps.Keys(d.counted)) {
		logged := func(p *loggedPanic) bool { return p.controller == "" || v.controllerOf(p.source, p.controller) == name }
		switch {
		case v.Logs.panics.first(logged) != nil:
		case due(d.counted[name]):
			report.Findings = append(report.Findings, panicFinding(v, &loggedPanic{controller: name}, d.waiting))
		default:
			pending = true
		}
	}
	for _, message := range slices.Sorted(maps.Keys(d.denied)) {
		r := d.denied[message]
		if due(r.first) {
			report.Findings = append(report.Findings, panicFinding(v, r.panicked(v), d.waiting))
		}
		pending = pending || !due(r.first)
	}
	if pending {
		report.Holds = []Hold{{Reason: "the operator has panicked"}}
	}
	return report
}

func (d *Panics) report(v *View, due func(*loggedPanic) bool) (report Report) {
	for _, p := range v.Logs.panics.all {
		if !p.fatal && !d.reported[p] && due(p) {
			d.reported[p] = true
			report.Findings = append(report.Findings, panicFinding(v, p, d.waiting))
		}
	}
	return report
}

// panicFinding returns the finding for a panic, which also stands for the failures that it causes. If one of
// those is known and the panic is not, it returns that one, so that a mask on the effect still holds.
func panicFinding(v *View, p *loggedPanic, waiting []trace.Waiting) Finding {
	f := NewFinding(trace.Panic, processRef(p.source), "panicked")
	if p.webhook != "" {
		f = NewFinding(trace.Panic, trace.Ref{Kind: "Webhook", Name: p.webhook}, "panicked")
	}
	if p.controller != "" {
		name := v.controllerOf(p.source, p.controller)
		f = NewFinding(trace.Panic, controllerRef(name), "panicked in a reconcile")
		f.Controllers = []string{name}
	}
	f.Cause, f.Evidence = p.message, []string{"its metrics count the panic, but its log does not show it"}
	if p.message != "" {
		f.Evidence = []string{"panic: " + logline.Cut(p.message, shownLine)}
	}
	if frame := logline.OwnFrame(p.stack); frame != "" {
		f.Evidence = append(f.Evidence, "in "+frame)
	}
	if v.Masks.Known(f) {
		return f
	}
	for _, effect := range effectsOf(v, p, waiting) {
		effect.Summary, effect.Cause, effect.Evidence, effect.Controllers = "fails because the operator panics", f.Cause, f.Evidence, f.Controllers
		if v.Masks.Known(effect) {
			return effect
		}
	}
	return f
}

// effectsOf returns the findings of other classes that a panic would give if it went unseen.
func effectsOf(v *View, p *loggedPanic, waiting []trace.Waiting) (effects []Finding) {
	add := func(class trace.Class, ref trace.Ref) {
		effects = append(effects, Finding{Class: class, Object: ref, Identity: ref})
	}
	if p.fatal {
		add(trace.NotReady, processRef(p.source))
		return effects
	}
	for _, r := range v.standing() {
		if cause := r.panicked(v); cause != nil && p.controller == "" && cause.message == p.message {
			effects = append(effects, Finding{Class: trace.RejectedWrite, Object: r.Object, Identity: refusedObject(r.Object)})
		}
	}
	if p.controller == "" {
		return effects
	}
	add(trace.NotReady, controllerRef(v.controllerOf(p.source, p.controller)))
	if o := v.World.Object(p.object); o != nil && o.Terminating {
		add(trace.StuckDeletion, p.object)
	}
	for _, w := range waiting {
		if w.Inferred == nil && !v.Operator.metered() {
			add(trace.NotReady, trace.Component(w.Component))
		}
	}
	return effects
}

var (
	// brokenCall matches the API server's message for a webhook that hung up on it, as net/http does after a panic.
	brokenCall  = regexp.MustCompile(`(failed calling|conversion) webhook .*(EOF|INTERNAL_ERROR|connection reset)`)
	webhookName = regexp.MustCompile(`webhook (?:for )?"?([^\s",]+)`)
)

// panicked returns the panic of a webhook that made the API server refuse a request, or nil.
func (r *refusal) panicked(v *View) *loggedPanic {
	name := webhookName.FindStringSubmatch(r.Message)
	if name == nil {
		return nil
	}
	message, hungUp := logline.Recovered(r.Message), brokenCall.MatchString(r.Message)
	logged := v.Logs.panics.first(func(p *loggedPanic) bool { return p.controller == "" && !p.fatal && (hungUp || p.message == message) })
	if logged == nil && message != "" {
		return &loggedPanic{webhook: name[1], message: message}
	}
	return logged
}

// panicIn returns the panic that a reconcile's error was made from, or nil. The error may be nil.
func panicIn(v *View, e *loggedError) *loggedPanic {
	if e == nil {
		return nil
	}
	message := logline.Recovered(e.Error)
	own := v.Logs.panics.find(e.source, e.Controller, message)
	return cmp.Or(own, v.Logs.panics.first(func(p *loggedPanic) bool { return p.controller == "" && p.message == message }))
}
