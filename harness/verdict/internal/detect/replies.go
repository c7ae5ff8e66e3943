package detect

import (
	"cmp"
	"maps"
	"regexp"
	"slices"

	"github.com/settle-harness/settle/harness/trace"
)

// Replies follows how the operator takes the edits of one scenario. The zero value has seen none.
type Replies struct {
	// object is the one that was edited last, and before its fields as they were then.
	object trace.Ref
	before map[trace.Path]string
	// editing means that the open step made that edit.
	editing bool
	// warning is an Event that has answered it, and heard holds those of earlier steps.
	warning      string
	heard, fresh map[string]bool
	// refused holds the paths of the edits whose refusal stands, and refusal is the latest answer.
	refused []trace.Path
	refusal string
	// expected means that the scenario expects the refusal that stands.
	expected bool

	effects effects
	history History
	waiting []trace.Waiting
}

// History is what the edits and instances on a route mean for comparing its end state.
type History struct {
	// Object was edited last, and Paths are the fields of all edits, the latest first.
	Object trace.Ref
	Paths  []trace.Path
	// Latest means that no component was switched after the last edit.
	Latest bool
	// Refused means that the operator has refused an edit that stands.
	Refused bool
	// Waits means that the resource waits for an operand, and Inert that the last edit changed nothing.
	Waits, Inert bool
	// edits counts the steps that made one.
	edits int
	// Joined means that two instances have been there together. Shared holds the names in the second's spec,
	// which the first has too.
	Joined bool
	Shared []string

	// changed holds what the operator changed after the last edit, and whether in the template of its Pods.
	changed map[trace.Ref]bool
	// changedClaim means that it has changed a PersistentVolumeClaim after some edit.
	changedClaim bool
	// rewritten holds what it wrote without a change, and so has not held back.
	rewritten map[trace.Ref]bool
}

// Matters reports whether there was an edit or another instance.
func (h History) Matters() bool { return len(h.Paths) > 0 || h.Joined }

// Observe takes each event of the scenario.
func (r *Replies) Observe(v *View, e *Event) {
	switch {
	case e.Step != nil:
		r.beginStep(v, e.Step)
	case e.Sample != nil:
		r.waiting = e.Sample.Waiting
	case e.Log != nil:
		r.hear(v, e.Log)
	case e.Request != nil && r.editing:
		r.effects.requested(e.Request)
	case e.Change != nil && r.editing:
		r.effects.observe(r.object, e)
	}
}

func (r *Replies) beginStep(v *View, s *trace.Step) {
	if r.heard == nil {
		r.heard, r.fresh = map[string]bool{}, map[string]bool{}
	}
	maps.Copy(r.heard, r.fresh)
	r.editing, r.warning, r.effects = s.Edit.Object.Kind != "", "", effects{}
	r.history.Latest = r.history.Latest && len(s.On)+len(s.Off) == 0 && !s.Upgrade
	r.history.Joined = r.history.Joined || s.HasBoth()
	if v.World.Object(r.object) == nil {
		r.refused, r.expected = nil, false
	}
	if !r.editing {
		return
	}
	r.object, r.before = s.Edit.Object, nil
	if o := v.World.Object(r.object); o != nil {
		r.before = o.Fields
	}
	if len(s.Edit.Paths) == 0 {
		return
	}
	if len(r.history.Paths) == 0 {
		r.history.Waits = r.history.Waits || r.waitsForOperand(v)
	}
	edited := func(path trace.Path) bool {
		return slices.ContainsFunc(s.Edit.Paths, func(p trace.Path) bool { return path.Under(p) || p.Under(path) })
	}
	r.refused = slices.DeleteFunc(slices.Clone(r.refused), edited)
	r.history.Paths = slices.Concat(s.Edit.Paths, slices.DeleteFunc(slices.Clone(r.history.Paths), edited))
	r.history.Object, r.history.Latest = r.object, true
	r.history.edits++
}

// unfinishedPhase matches the phases of a resource that is still being brought up.
var unfinishedPhase = regexp.MustCompile(`(?i)^"(pending|creating|initiali[sz]ing|waiting|progressing|provisioning|updating|starting|bootstrapping|not ?ready)`)

// waitsForOperand reports whether the resource had not come up by the time of its first edit.
func (r *Replies) waitsForOperand(v *View) bool {
	for path, value := range r.before {
		if path.Under("status") && len(path.Segments()) == 2 && unfinishedPhase.MatchString(value) {
			return true
		}
	}
	unready := func(w trace.Waiting) bool { return w.Inferred == nil || w.Inferred.Unready() }
	return slices.ContainsFunc(r.waiting, unready) || v.World.HasUnreadyPod()
}

// lostRaceText matches the errors that a retry cures.
var lostRaceText = regexp.MustCompile(`the object has been modified|Operation cannot be fulfilled`)

func (r *Replies) hear(v *View, l *trace.Log) {
	unreached := mayBeUnreached(l.Text) && unreachedIn(v, l.Text, l.Object.Namespace) != nil
	r.history.Waits = r.history.Waits || unreached
	if l.Object.Kind == "" || unreached || lostRaceText.MatchString(l.Text) || r.fresh == nil {
		return
	}
	text := trace.Timeless(l.Text)
	r.fresh[text] = true
	if r.editing && l.Object == r.object && !r.heard[text] {
		r.warning = l.Text
	}
}

// answer returns what the operator has said against the edit of the open step.
func (r *Replies) answer(v *View) objection {
	o := v.World.Object(r.object)
	if !r.editing || o == nil {
		return objection{}
	}
	return objectionIn(r.before, o.Fields).and(objection{text: r.warning, explicit: r.warning != ""})
}

// Refusal returns the operator's answer to an edit that stands refused, or "".
func (r *Replies) Refusal() string {
	if len(r.refused) == 0 {
		return ""
	}
	return r.refusal
}

// History returns that of the scenario, were the open step to end now.
func (r *Replies) History(v *View) History {
	h := r.history
	h.Refused = len(r.refused) > 0 || r.answer(v).text != ""
	if !r.editing {
		return h
	}
	if len(v.Step.Edit.Paths) > 0 {
		h.changed, h.rewritten = r.effects.changed, r.effects.rewritten
		for ref := range h.changed {
			h.changedClaim = h.changedClaim || ref.Is("", "PersistentVolumeClaim")
		}
		h.Inert = len(r.effects.changed) == 0 && !r.effects.inStatus
	} else if v.Step.HasBoth() {
		h.Refused = r.declinesSecond(v)
		h.Shared = namesInSpec(r.object, v.World.Object(r.object))
	}
	return h
}

// Reply is how the operator took the edit of one step.
type Reply struct {
	// Answer is what a condition or an Event has said against it.
	Answer string `json:"answer,omitzero"`
	// Trouble is the failure past which the step was let, because the edit may be to blame and not the operator.
	Trouble string `json:"trouble,omitzero"`
	// Written counts the other objects that the operator changed, and Deleted those among them that it deleted.
	Written int `json:"written,omitzero"`
	Deleted int `json:"deleted,omitzero"`
	// Inert means that it changed nothing at all, and Waits that the resource waits for an operand.
	Inert bool `json:"inert,omitzero"`
	Waits bool `json:"waits,omitzero"`
	// Reached holds the edited fields whose new values the operator was seen to write somewhere.
	Reached []trace.Path `json:"reached,omitempty"`
}

// EndStep returns the reply to the step that ends, and notes a refusal.
func (r *Replies) EndStep(v *View) Reply {
	r.history = r.History(v)
	if !r.editing {
		return Reply{}
	}
	reply := Reply{
		Answer: r.answer(v).text, Written: len(r.effects.changed), Deleted: r.effects.deleted,
		Inert: r.history.Inert, Waits: r.history.Waits, Reached: r.effects.reached(),
	}
	if reply.Answer != "" && (len(v.Step.Edit.Paths) > 0 || v.Step.Edit.Refusable) {
		r.refused, r.refusal = slices.Concat(r.refused, v.Step.Edit.Paths), cmp.Or(reply.Answer, r.refusal)
		r.expected = v.Step.Edit.Refusable
		if len(r.refused) == 0 {
			r.refused = []trace.Path{"spec"}
		}
	}
	r.editing = false
	return reply
}
