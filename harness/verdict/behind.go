package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/detect"
)

// behind follows what known findings keep a scenario from checking.
type behind struct {
	// blocking names the known findings of the open step that can keep the cluster from its intent.
	blocking []string
	// waiting is what the latest sample waited for.
	waiting []trace.Waiting
	// mask names those that did so in the last step, or is empty.
	mask string
	// operandless names a component that an absent operand keeps from being ready, as of the latest sample.
	operandless string
}

// absent notes what absent operands keep from happening.
func (b *behind) absent(e detect.Excused) {
	b.operandless = e.Unready
	if e.Undeleted != "" {
		b.blockedBy("limit that " + e.Undeleted)
	}
}

func (b *behind) blockedBy(name string) {
	if !slices.Contains(b.blocking, name) {
		b.blocking = append(b.blocking, name)
	}
}

// excused notes a known finding of the open step.
func (b *behind) excused(f detect.Finding) {
	if f.IfKnown.Degrades || f.Class.Info().Failing {
		b.blockedBy(string(f.Class) + " of " + f.Object.String())
	}
}

// endStep returns what could not be checked in a step that has ended, and why, or "".
func (b *behind) endStep(step *openStep) (unchecked string) {
	before := b.mask
	if step.Kind != trace.Probe {
		b.mask = "" // A probe gives no end state in place of the one that the step before it lacks.
	}
	if step.degraded {
		slices.Sort(b.blocking)
		b.mask = "the known " + cmp.Or(strings.Join(b.blocking, " and "), "findings")
	}
	b.blocking = nil
	switch {
	case step.failed:
		return ""
	case b.mask != "":
		return "readiness, leaks and the end state of steps behind " + b.mask
	case before != "" && step.Transition != "":
		return "transitions from a state that was not reached, behind " + before
	}
	return ""
}

// unready says which component was not ready, if any.
func (b *behind) unready() string {
	for _, w := range b.waiting {
		switch {
		case w.Inferred == nil:
			return w.Component + " " + w.Why
		case w.Inferred.Unready():
			return w.Inferred.Component.Name + " is not ready"
		}
	}
	return ""
}

// judge answers an assertion that there is no finding of some classes. It cannot hold where a known
// finding has kept settle from looking, or where a component is not ready and nobody is blamed.
func (b *behind) judge(classes []trace.Class) (r detect.Report) {
	unready := b.unready()
	for _, class := range classes {
		needsState := class == trace.NotReady || class == trace.Leak || class == trace.OrderDependence
		switch {
		case class == trace.NotReady && unready != "" && b.mask != "":
			r.Failure = unready + ", behind " + b.mask
		case needsState && b.mask != "":
			r.Inconclusive = fmt.Sprintf("%s cannot be ruled out behind %s", class, b.mask)
		case class == trace.NotReady && b.operandless != "":
			r.Inconclusive = b.operandless + ", which is declared absent"
		case class == trace.NotReady && unready != "":
			r.Inconclusive = unready + ", which may not be the operator's fault"
		}
	}
	return r
}
