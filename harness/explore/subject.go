package explore

import (
	"context"
	"fmt"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"sigs.k8s.io/yaml"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/reports"
	"github.com/settle-harness/settle/scenarios"
	"github.com/settle-harness/settle/scenarios/generate/edits"
)

// subject is a custom resource that is edited or copied, and writes the steps for that.
type subject struct {
	*scenarios.Resource

	component string
	// install leads to the state in which it is edited.
	install scenarios.Route
}

// subjects returns one for each custom resource of the components. One on which several are switched has all that fit.
func (p Plan) subjects() (all []*subject) {
	for _, c := range p.Model.Components() {
		if c.Resource == nil || !c.Resource.Custom || slices.ContainsFunc(all, func(s *subject) bool { return s.Ref == c.Resource.Ref }) {
			continue
		}
		s := &subject{Resource: c.Resource, component: c.Name, install: p.Model.Installing(c.Name)}
		if !c.Standalone {
			s.install, _ = p.Model.Canonical(p.Model.Fullest(c.Name)) // The model has made the state.
		}
		all = append(all, s)
	}
	return all
}

func when(step scenarios.Step) trace.Line { return trace.Line{Keyword: "When", Text: step.Text()} }

func given(text string) trace.Line { return trace.Line{Keyword: "Given", Text: text} }

// step returns the typed step from one version of the resource to another, if one is enough.
func (s *subject) step(from, to []byte) (scenarios.Step, bool) {
	changes := edits.Between(from, to)
	if len(changes) != 1 {
		return scenarios.Step{}, false
	}
	return s.Setting(s.component, changes[0].Path, changes[0].Value), true
}

// change returns the line that leads from one version of the resource to another, or none if they are equal.
func (s *subject) change(from, to []byte) []trace.Line {
	if step, ok := s.step(from, to); ok {
		return []trace.Line{when(step)}
	}
	patch := mergePatch(from, to)
	if string(patch) == "{}" {
		return nil
	}
	text, _ := yaml.JSONToYAML(patch) // It is JSON.
	return []trace.Line{{Keyword: "When", Text: "I patch " + s.component + " with:", DocString: strings.TrimSuffix(string(text), "\n")}}
}

func mergePatch(from, to []byte) []byte {
	patch, _ := jsonpatch.CreateMergePatch(from, to) // Both are objects.
	return patch
}

// installing returns the lines that install a version of the resource, in the surroundings that a batch needs.
func (s *subject) installing(version []byte, b edits.Batch) []trace.Line {
	lines := s.change(s.Sample, version)
	for _, need := range b.Needs() {
		name := need.Name
		if isNamespaced := !strings.HasSuffix(need.Kind, "Class"); isNamespaced && s.Ref.Namespace != "" && s.Ref.Namespace != "default" {
			name = s.Ref.Namespace + "/" + name
		}
		lines = append(lines, given(fmt.Sprintf("there is a %s %q", need.Kind, name)))
	}
	if len(b) == 1 && b[0].Failing {
		lines = append(lines, given(fmt.Sprintf("Pods with the image %q become failing", b[0].Image)))
	}
	for i := range lines {
		lines[i].Keyword = "Given"
	}
	for _, step := range s.install {
		lines = append(lines, when(step))
	}
	return lines
}

// generated returns a case of a part, which is not probed.
func generated(part trace.Part, purpose trace.Purpose, name string, lines []trace.Line) Case {
	tags := []string{"@" + string(part), scenarios.NoProbeTag}
	return Case{Scenario: trace.Scenario{Name: name, Feature: Title, Part: part, Purpose: purpose, Tags: tags}, Lines: lines}
}

// soundSubjects installs each subject as it is, and returns those that reach their state. What that finds is not put down
// to an edit or a second instance later on.
func (e *explorer) soundSubjects(ctx context.Context, part trace.Part, attempt int, subjects []*subject) (sound []*subject) {
	if e.installs == nil && len(subjects) > 1 && !e.plan.has(trace.Orders) {
		// All at once, the components' timers take one wait.
		all := scenarios.Step{Install: e.plan.Model.Fullest(subjects[0].component).Names()}
		e.runUnreported(ctx, []Case{generated(part, trace.Trial, "All at once", []trace.Line{when(all)})})
	}
	if e.installs == nil {
		e.installs = map[string]bool{}
	}
	left := slices.DeleteFunc(slices.Clone(subjects), func(s *subject) bool {
		_, tried := e.installs[s.component]
		return tried
	})
	for round := 1; len(left) > 0 && round <= MaxSetbacks; round++ {
		cases := make([]Case, len(left))
		for i, s := range left {
			cases[i] = Case{Scenario: trace.Scenario{Name: "Install " + s.component + " as it is", Feature: Title, Part: part}, Route: s.install}
		}
		var again []*subject
		for i, result := range e.runAll(ctx, e.inAttempt(attempt, retitled(cases, round))) {
			e.installs[left[i].component] = result.Status == verdict.Pass &&
				!slices.ContainsFunc(result.Steps, func(step verdict.Step) bool { return step.Unchecked != "" })
			if len(result.Failing()) > 0 {
				again = append(again, left[i])
			}
		}
		left = again
	}
	for _, s := range subjects {
		if e.installs[s.component] {
			sound = append(sound, s)
		} else if e.pool.going(ctx) && e.hasTime() {
			e.report.Unchecked = append(e.report.Unchecked, fmt.Sprintf("%s of %s: it does not reach its state as it is", part, s.component))
		}
	}
	if len(sound) == 0 && len(subjects) > 0 && e.pool.going(ctx) && e.hasTime() && !e.plan.has(trace.Orders) {
		e.report.Doubts = append(e.report.Doubts, fmt.Sprintf("no case of the part %s could be run", part))
	}
	return sound
}

// nothingToTry says why a part has no case. If the run has no scenario yet, it gets those that install the subjects.
func (e *explorer) nothingToTry(ctx context.Context, part trace.Part, attempt int, why string) {
	if e.plan.Shard.Partial() {
		return
	}
	e.report.Unchecked = append(e.report.Unchecked, string(part)+": "+why)
	if len(e.report.Scenarios) == 0 {
		e.soundSubjects(ctx, part, attempt, e.plan.subjects())
	}
}

// unreported runs one case whose findings do not count, on an executor that is in hand.
func (r *runner) unreported(ctx context.Context, e Executor, c Case) verdict.Scenario {
	c.Masked = r.known()
	result, _ := r.pool.execute(ctx, e, c, r.hasTime)
	return result
}

// credit puts a trial that has passed into the report.
func (r *runner) credit(result reports.Scenario, attempt int) {
	result.Purpose, result.Findings = trace.Test, nil
	if r.Repeat > 1 {
		result.Attempt = attempt
	}
	r.report.Scenarios = append(r.report.Scenarios, result)
	if r.OnScenario != nil {
		r.OnScenario(result.Scenario)
	}
}
