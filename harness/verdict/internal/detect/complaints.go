package detect

import "github.com/settle-harness/settle/harness/trace"

// complaints tells an error that is logged on every reconcile from one that has passed. No success is logged.
type complaints struct {
	// reconciles holds, for each error, how many reconciles its controller had made or begun when it was last logged.
	reconciles map[*loggedError]int
	// line is that of the latest error that has been counted.
	line int
	// earlier holds what was logged before the operator's latest start, and current what has been since.
	earlier, current map[complaint]bool
}

type complaint struct {
	object trace.Ref
	cause  string
}

func (c *complaints) follow(v *View, e *Event) {
	switch {
	case e.Scenario != nil:
		*c = complaints{reconciles: map[*loggedError]int{}, current: map[complaint]bool{}}
	case e.Process != nil:
		*c = complaints{reconciles: map[*loggedError]int{}, current: map[complaint]bool{}, earlier: c.current}
	case e.Sample != nil && v.Logs.latest != nil && v.Logs.latest.line > c.line:
		for _, logged := range v.Logs.matching(func(logged *loggedError) bool { return logged.line > c.line && logged.Object.Name != "" }) {
			c.current[complaint{logged.Object, logged.Cause()}] = true
			if controller := v.Operator.controllers[v.controllerOf(logged.source, logged.Controller)]; controller != nil {
				c.reconciles[logged] = controller.Reconciles + min(1, controller.Work)
			}
		}
		c.line = v.Logs.latest.line
	}
}

// passed reports whether a later reconcile has gone without an error. That may have been another object's, so
// an error that a restart brings back has not passed.
func (c *complaints) passed(v *View, e *loggedError) bool {
	then, counted := c.reconciles[e]
	if !counted || e.line > c.line || c.earlier[complaint{e.Object, e.Cause()}] {
		return false
	}
	return v.Operator.controllers[v.controllerOf(e.source, e.Controller)].Reconciles > then
}
