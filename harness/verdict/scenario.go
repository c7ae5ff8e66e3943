package verdict

import (
	"cmp"
	"slices"
	"time"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/detect"
	"github.com/settle-harness/settle/harness/verdict/internal/world"
)

// openScenario is the verdict on a scenario as it is being written.
type openScenario struct {
	Scenario

	masks masks
	route detect.Route
	// index holds the positions in Findings of each fingerprint.
	index map[string][]int
	// families holds those of the findings, masked or not.
	families world.Families
	// warnings holds the latest warning Event about each object.
	warnings map[trace.Ref]string
	// from is the intent of the last step if that settled in a state of components alone, or nil.
	from *trace.Intent
	// interrupted means that some action did not wait.
	interrupted bool
	behind      behind
	disturbed   detect.Disturbed
	trail       detect.Trail
	footprints  footprints
	replies     detect.Replies
	// arrivedBy is the key of the route at its latest end state, or nil.
	arrivedBy *uint64
	// now is the time of its latest event.
	now time.Duration
}

func newOpenScenario(e *trace.Event, m masks) *openScenario {
	return &openScenario{
		Scenario: Scenario{Scenario: *e.Scenario, At: e.At},
		masks:    m, index: map[string][]int{}, warnings: map[trace.Ref]string{},
	}
}

func (s *openScenario) observe(v *detect.View, e *detect.Event) {
	s.now = v.Now
	s.trail.Observe(v, e)
	s.replies.Observe(v, e)
	if s.Footprints {
		if footprint := s.footprints.observe(v, e); footprint != nil {
			s.Learned = append(s.Learned, *footprint)
		}
	}
	switch {
	case e.Injection != nil:
		s.injected(v, e.Injection)
	case e.Step != nil:
		s.route.Add(e.Step)
	case e.Sample != nil:
		s.behind.waiting = e.Sample.Waiting
	case e.Gap != nil:
		s.inconclusive("changes of " + e.Gap.Resource + " may have been missed: " + e.Gap.Reason)
	case e.Log != nil && e.Log.Object.Kind != "":
		s.warnings[e.Log.Object] = e.Log.Text
	case e.Counts() && e.Change.Object.IsCRD() && v.Step.Kind != trace.Probe:
		s.noteCRD(e.Change, e.Object.Fields)
	}
}

func (s *openScenario) inconclusive(why string) { s.Doubt = cmp.Or(s.Doubt, why) }

// resolve returns the finding that the scenario has for the same cause, or else the new one.
func (s *openScenario) resolve(found detect.Finding) (f Finding, isNew bool) {
	f = complete(s.blame(found))
	f.Known = s.masks.known(f, s.Masked)
	for _, i := range s.index[f.Fingerprint] {
		have := s.Findings[i]
		// A masked finding stands only for another, and only if it has all of its fields.
		bothMasked := !have.Fails() && !f.Fails()
		if have.Fails() && have.SameCause(f) || bothMasked && have.essence().includes(f.essence()) {
			return have, false
		}
	}
	return f, true
}

// Known implements [detect.Masks].
func (s *openScenario) Known(found detect.Finding) bool {
	f, _ := s.resolve(found)
	return f.excused()
}

// AnyKnown implements [detect.Masks].
func (s *openScenario) AnyKnown(class trace.Class) bool { return s.masks.anyKnown(class, s.Masked) }

// accountsFor reports whether a finding is about a member of a family that has been reported as a whole.
func (s *openScenario) accountsFor(v *detect.View, f detect.Finding) bool {
	if len(s.families) == 0 || f.Family != nil || f.Asserted || v.Scenario.IsUsers(f.Object) {
		return false
	}
	return v.World.Belongs(s.families, f.Object, v.World.Object(f.Object))
}

// wouldFail reports whether a finding is new and would fail the scenario.
func (s *openScenario) wouldFail(v *detect.View, found detect.Finding) bool {
	f, isNew := s.resolve(found)
	return isNew && !f.excused() && !s.accountsFor(v, found)
}

// add records a finding, unless the scenario has one for the same cause. It returns the one that stands.
func (s *openScenario) add(v *detect.View, found detect.Finding) (f Finding, isNew bool) {
	if found.Family != nil {
		s.families = s.families.With(*found.Family)
	}
	f, isNew = s.resolve(found)
	if !isNew {
		return f, false
	}
	f.At, f.Step, f.Part, f.Interrupted = v.Now, s.lastAction(v), s.Part, s.interrupted
	if warning, ok := s.warnings[f.Object]; ok {
		f.Evidence = append(slices.Clip(f.Evidence), warning)
	}
	s.index[f.Fingerprint] = append(s.index[f.Fingerprint], len(s.Findings))
	s.Findings = append(s.Findings, f)
	return f, true
}

// lastAction returns the text of the latest step that is no probe.
func (s *openScenario) lastAction(v *detect.View) (text string) {
	if v.Step != nil && v.Step.Kind != trace.Probe {
		text = v.Step.Text
	}
	for _, step := range slices.Backward(s.Steps) {
		if text == "" && step.Kind != trace.Probe {
			text = step.Text
		}
	}
	return text
}

// addStep gives a step that has ended its status and its transition.
func (s *openScenario) addStep(step *openStep, end trace.End) {
	switch {
	case step.failed:
		step.Status = Fail
	case end.Settled || end.Unawaited:
		step.Status = Pass
	default:
		step.Status = Inconclusive
		s.inconclusive(`"` + step.Text + `" did not come to rest: ` + cmp.Or(step.progress.Reason, "the recording stops"))
	}
	judged := end.Settled || step.failed
	switched := s.from != nil && s.from.Key() != step.Key() && step.ComponentsOnly() && !step.Upgrade
	if judged && switched {
		step.Transition = s.from.Key() + ">" + step.Key()
	}
	step.Unchecked = s.behind.endStep(step)
	s.interrupted = s.interrupted || end.Unawaited && step.Kind == trace.Action
	s.from = nil
	if end.Settled && step.ComponentsOnly() {
		s.from = new(step.Intent)
	}
	s.Steps = append(s.Steps, step.Step)
}

func (s *openScenario) close(result *trace.Result, now time.Duration) Scenario {
	failure := cmp.Or(s.Failure, result.Failure)
	s.Result, s.Took, s.Doubt = *result, now-s.At, cmp.Or(result.Aborted, s.Doubt)
	s.Failure = failure
	if len(s.Steps) == 0 {
		s.inconclusive("no step reached the cluster")
	}
	switch {
	case s.Failure != "" || len(s.Failing()) > 0:
		s.Status = Fail
	case s.Doubt != "":
		s.Status = Inconclusive
	default:
		s.Status = Pass
	}
	return s.Scenario
}
