package verdict

import (
	"slices"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/detect"
	"github.com/settle-harness/settle/harness/verdict/internal/world"
)

// Reply is how the operator took the edit of one step.
type Reply = detect.Reply

// dropExcused drops the holds for which an edit or a second instance may be to blame.
func (j *Judge) dropExcused(holds []detect.Hold) []detect.Hold {
	l := j.scenario.replies.Excuse(j.view, &j.scenario.Scenario.Scenario, holds)
	if l.Trouble != "" {
		j.step.Reply.Trouble = l.Trouble
		j.step.excuse(detect.Excuse{Degrades: true})
		j.scenario.behind.blockedBy("refusal of " + j.step.Edit.Object.String())
	}
	j.take(&detect.Report{Findings: l.Findings})
	return l.Holds
}

// judgeRefusal keeps a scenario from passing an assertion about its end state while an edit stands refused.
func (s *openScenario) judgeRefusal(e *trace.Expectation) {
	if refusal := s.replies.Refusal(); refusal != "" && slices.Contains(e.None, trace.OrderDependence) {
		s.inconclusive("the state cannot be compared with a fresh install, because the operator has answered the edit: " + refusal)
	}
}

// findsOut reports whether a scenario is one by which an exploration finds out what to run as a test.
func findsOut(part trace.Part, purpose trace.Purpose) bool {
	return (part == trace.Edits || part == trace.Instances) && purpose != trace.Test
}

func (a *arrival) generated() bool { return findsOut(a.part, a.purpose) }

// isFresh reports whether an arrival is a fresh install of its intent. A scenario's own route may hold edits that have
// lapsed, so that only a replay is a fresh install of edits.
func (a *arrival) isFresh(intent trace.Intent) bool {
	return !a.History.Matters() && (intent.Edits == "" || a.purpose == trace.Replay || a.part == trace.Edits)
}

// fresh returns the reference or else a single fresh install, or nil.
func (s *state) fresh() *arrival {
	i := slices.IndexFunc(s.arrivals, func(a *arrival) bool { return a.isFresh(s.intent) && a.Route.Repeats(a.Route) })
	if s.reference != nil || i < 0 {
		return s.reference
	}
	return s.arrivals[i]
}

// first returns the earliest arrival without a history, or else the earliest.
func (s *state) first() *arrival {
	return s.arrivals[max(0, slices.IndexFunc(s.arrivals, func(a *arrival) bool { return !a.History.Matters() }))]
}

// apart returns the states in which two instances are each alone. They are nil where no scenario has been.
func (e *EndStates) apart(intent trace.Intent) [2]*state {
	first, second := intent.Apart()
	return [2]*state{e.states[first.Key()], e.states[second.Key()]}
}

// unreferencedApart returns those of the two intents that have no reference.
func (e *EndStates) unreferencedApart(intent trace.Intent) (intents []trace.Intent) {
	first, second := intent.Apart()
	for i, s := range e.apart(intent) {
		if s == nil || s.reference == nil {
			intents = append(intents, [2]trace.Intent{first, second}[i])
		}
	}
	return intents
}

// afterHistory returns the findings on a route with edits or two instances. Only a trial is compared with a fresh
// install that has not been repeated, and whatever the operator has said against its edits.
func (e *EndStates) afterHistory(s *state, a *arrival) (all []Difference) {
	states := []*state{s}
	if s.intent.HasBoth() {
		states = new(e.apart(s.intent))[:]
	}
	if slices.ContainsFunc(states, func(s *state) bool { return s == nil || s.fresh() == nil }) {
		return nil
	}
	fresh := states[0].fresh()
	var findings []detect.Finding
	if s.intent.HasBoth() {
		findings = detect.CompareInstances(fresh.EndState, states[1].fresh().EndState, a.EndState, &e.noise)
	} else {
		findings = detect.CompareRoutes(s.intent, fresh.EndState, a.EndState, &e.noise)
	}
	unconfirmed := slices.ContainsFunc(states, func(s *state) bool { return s.reference == nil })
	switch {
	case a.purpose == trace.Trial:
	case len(findings) == 0 && s.intent.Edits != "":
		findings = a.History.NoEffect()
	case unconfirmed || a.History.Refused:
		return nil
	}
	for _, found := range findings {
		d := a.difference(found, fresh)
		d.Edited, d.editedFields = true, len(a.History.Paths)
		all = append(all, d)
	}
	return all
}

// surprisingAfterHistory reports whether a route with edits or two instances has left a kind of object differently from a fresh
// install, for the first time. What a second look shows of the operator's timers holds for later edits too.
func (e *EndStates) surprisingAfterHistory(intent trace.Intent, seen world.Snapshot, v *detect.View, scenario *openScenario) (surprise, applies bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	s := e.states[intent.Key()]
	if s == nil {
		return false, true
	}
	a := newArrival(s.base.Variant(seen), v, scenario)
	if !a.History.Matters() {
		return false, s.first().History.Matters()
	}
	a.purpose = trace.Trial
	for _, d := range e.afterHistory(s, a) {
		object := objectField{object: world.KindOf(d.Object)}
		surprise, e.reviewed[object] = surprise || !e.reviewed[object] && !a.History.Refused, true
	}
	return surprise, true
}
