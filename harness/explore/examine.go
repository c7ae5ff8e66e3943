package explore

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/internal/words"
	"github.com/settle-harness/settle/reports"
	"github.com/settle-harness/settle/scenarios"
	"github.com/settle-harness/settle/scenarios/generate/edits"
)

// group is edits that are made together, and undone together.
type group struct {
	*editPlan

	edits.Batch
	name string
	// probed means that a reconcile is forced after the edits, and undoOnly that they are known to be applied.
	probed, undoOnly bool
	// noiseKnown means that a larger group has had two fresh installs.
	noiseKnown bool
	// unless holds what a larger group has shown. If that has all been found since, this one has passed with it.
	unless []verdict.Finding
}

// title names the edits for people.
func (g *group) title() string {
	if e := g.Batch[0]; len(g.Batch) == 1 {
		verb := "Edit"
		switch {
		case e.Failing:
			verb = "Recover from a bad image in"
		case e.Value == "":
			verb = "Remove"
		case len(e.Given) > 0:
			verb = "Change"
		}
		return fmt.Sprintf("%s %s of %s", verb, e.Field, g.component)
	}
	return fmt.Sprintf("Edit %s of %s", words.Count(len(g.Batch), "field"), g.component)
}

// field identifies that of a single edit. Recovering from a bad image is another matter than changing it.
func (g *group) field() editKey {
	return editKey{kind: g.component, path: g.Batch[0].Field, value: strconv.FormatBool(g.recovers())}
}

func (g *group) recovers() bool { return g.Batch[0].Failing }

// lines returns the steps that install, edit and undo. Between the last two come the given ones.
func (g *group) lines(undo bool, between ...trace.Line) []trace.Line {
	before, after := g.Before(g.Sample), g.After(g.Sample)
	lines := slices.Concat(g.installing(before, g.Batch), g.change(before, after), between)
	if g.probed {
		lines = append(lines, then(trace.ProbeAssertion))
	}
	if undo && !g.Batch[0].OneWay {
		lines = append(lines, g.change(after, before)...)
	}
	return lines
}

// outcome is what the trial of a group has shown.
type outcome struct {
	trial reports.Scenario
	// edit and undo are the steps. They are nil if they were not made.
	edit, undo *verdict.Step
	// refused means that the edits have been answered, or are such that a fresh install fails too. undoRefused means
	// that there is no way back.
	refused, undoRefused bool
	// problems are to be reported if they can be shown again, and inEdit means that some came before the undoing.
	problems []verdict.Finding
	inEdit   bool
	// troubled means that the operator failed, with no answer, over what a fresh install takes.
	troubled bool
	// fresh is a fresh install of the edits that has failed in a way that no input excuses.
	fresh []trace.Line
	// freshFailure is why a fresh install of the edits has failed.
	freshFailure string
	// scenarios counts those that were run.
	scenarios int
}

// whole reports whether both ways were judged, so that the edits which no problem is about have passed.
func (o *outcome) whole() bool {
	return !o.refused && !o.undoRefused && !o.troubled && o.edit != nil && o.trial.Status == verdict.Pass && o.fresh == nil
}

// clues returns all that may name the edit to blame.
func (o *outcome) clues() string {
	var text []string
	for _, f := range o.problems {
		text = append(text, f.Object.Name, f.Cause, fmt.Sprint(f.Fields))
	}
	for _, step := range o.trial.Steps {
		text = append(text, step.Reply.Answer, step.Reply.Trouble)
	}
	return strings.Join(append(text, o.trial.Failure, o.freshFailure), "\n")
}

// examine tries a group on one cluster, with as many fresh installs as it takes to judge that.
func (r *runner) examine(ctx context.Context, e Executor, g *group) *outcome {
	o := &outcome{scenarios: 1}
	o.trial = reports.Scenario{Scenario: r.unreported(ctx, e, generated(trace.Edits, trace.Trial, g.name, g.lines(true))), Trace: e.Trace()}
	actions := 0
	var editActions int
	for i, step := range o.trial.Steps {
		if step.Kind == trace.Action {
			actions++
		}
		switch {
		case len(step.Edit.Paths) == 0:
			if o.edit == nil && step.Unchecked != "" {
				o.refused = true // What it starts from does not work.
				return o
			}
		case o.edit == nil:
			o.edit, editActions = &o.trial.Steps[i], actions
		default:
			o.undo = &o.trial.Steps[i]
		}
	}
	if o.edit == nil {
		o.refused = true
		return o
	}
	differences := func(inEdit bool) (found []verdict.Finding) {
		for _, d := range e.Differences(g.name) {
			isEdit := d.Actions == editActions
			if d.Actions >= editActions && isEdit == inEdit && (!d.Warning || len(g.Batch) == 1) {
				found = append(found, d.Finding)
			}
		}
		return found
	}
	install := func(version []byte) verdict.Scenario {
		o.scenarios++
		return r.unreported(ctx, e, generated(trace.Edits, trace.Replay, "fresh: "+g.name, g.installing(version, g.Batch)))
	}
	o.judgeEdit(g, install, func() []verdict.Finding { return differences(true) })
	o.judgeUndo(g, install, func() []verdict.Finding { return differences(false) })
	return o
}

// failures returns the findings of a scenario that are new, or that an accept entry or the baseline has masked.
func failures(s *verdict.Scenario, from, to *verdict.Step) []verdict.Finding {
	return slices.DeleteFunc(slices.Clone(s.Findings), func(f verdict.Finding) bool {
		passedOn := f.Class == trace.RejectedWrite
		return f.Warning && !passedOn || f.Known.Source == verdict.Repeated || from != nil && f.At < from.At || to != nil && f.At >= to.At
	})
}

func panics(findings []verdict.Finding) []verdict.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f verdict.Finding) bool { return f.Class != trace.Panic })
}

// works reports whether a fresh install has reached its state.
func works(s verdict.Scenario) bool {
	return s.Status == verdict.Pass && !slices.ContainsFunc(s.Steps, func(step verdict.Step) bool { return step.Unchecked != "" })
}

func (o *outcome) judgeEdit(g *group, install func([]byte) verdict.Scenario, differences func() []verdict.Finding) {
	reply, found := o.edit.Reply, failures(&o.trial.Scenario, o.edit, o.undo)
	defer func() { o.inEdit = len(o.problems) > 0 || o.troubled }()
	notAdmitted := o.trial.Failure != "" && o.undo == nil
	answered, failed := reply.Answer != "", o.edit.Unchecked != "" || o.edit.Status != verdict.Pass
	switch {
	case len(panics(found)) > 0:
		o.problems = panics(found)
		return
	case notAdmitted, answered && failed && (len(found) == 0 || len(g.Batch) > 1):
		o.refused = true
		return
	case g.recovers() || g.undoOnly && !answered && !failed:
		o.problems = found
		return
	}
	after := g.After(g.Sample)
	fresh := install(after)
	o.freshFailure = because(fresh)
	switch {
	case len(panics(fresh.Failing())) > 0:
		o.problems, o.fresh = panics(fresh.Failing()), g.installing(after, g.Batch)
		return
	case len(fresh.Failing()) > 0 && len(found) > 0 && !answered && reply.Trouble == "":
		o.problems = found // It is no failure over the input, and does not depend on the route.
		return
	case !works(fresh):
		o.refused = failed || answered || fresh.Failure != "" || len(fresh.Failing()) == 0
		if !o.refused {
			o.problems, o.fresh = fresh.Failing(), g.installing(after, g.Batch)
		}
		return
	}
	o.problems, o.refused = found, answered && failed
	o.troubled = !answered && reply.Trouble != ""
	if len(differences()) > 0 && !answered && (!g.noiseKnown || len(g.Batch) == 1) {
		install(after) // What differs between the two is chance.
	}
	if left := differences(); answered && len(left) > 0 {
		o.refused = true
	} else {
		o.problems = append(o.problems, left...)
	}
}

func (o *outcome) judgeUndo(g *group, install func([]byte) verdict.Scenario, differences func() []verdict.Finding) {
	unanswerable := o.refused && o.edit.Reply.Answer == ""
	if o.undo == nil || unanswerable || o.troubled {
		return
	}
	found := failures(&o.trial.Scenario, o.undo, nil)
	if len(differences()) > 0 && o.undo.Reply.Answer == "" && o.undo.Edits != "" {
		install(g.Before(g.Sample))
	}
	left := differences()
	switch failed := o.undo.Unchecked != "" || o.trial.Doubt != ""; {
	case o.trial.Failure != "", o.undo.Reply.Answer != "" && (failed || len(left) > 0):
		o.undoRefused, o.problems = true, append(o.problems, panics(found)...)
	case failed && g.recovers():
		o.undoRefused = true // A StatefulSet that starts its Pods in order waits for the failing one for ever.
	default:
		o.problems, o.troubled = slices.Concat(o.problems, found, left), o.undo.Reply.Trouble != ""
	}
}

// confirmation returns the case that reports what the trial has shown, if it shows again.
func (o *outcome) confirmation(g *group) Case {
	if o.fresh != nil {
		return generated(trace.Edits, trace.Test, g.name+", from the start", o.fresh)
	}
	var between []trace.Line
	switch {
	case o.refused && o.edit.Reply.Answer != "" && !o.inEdit:
		between = []trace.Line{then(scenarios.RefusedAssertion)}
	case slices.ContainsFunc(o.problems, func(f verdict.Finding) bool { return f.Routes != nil }) && o.inEdit:
		between = []trace.Line{then(scenarios.FreshAssertion)}
	}
	undo := !o.inEdit || !o.undoRefused && !o.refused
	return generated(trace.Edits, trace.Test, g.name, g.lines(undo, between...))
}
