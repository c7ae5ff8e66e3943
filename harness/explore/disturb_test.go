package explore_test

import (
	"context"
	"fmt"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/explore"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/reports"
	"github.com/settle-harness/settle/scenarios"
)

// fragile pretends to be an operator that creates the ConfigMaps c0 to c5, and that some crashes stop.
type fragile struct {
	fake

	// fatal names the ConfigMaps after which a crash is, and unreached one that is not written once it is disturbed.
	fatal     []string
	unreached string
}

func (f *fragile) Execute(_ context.Context, c explore.Case, _ func() bool) (verdict.Scenario, error) {
	f.ran = append(f.ran, c)
	result := verdict.Scenario{Scenario: c.Scenario, Result: trace.Result{Lines: c.Steps()}, Status: verdict.Pass}
	for i := range result.Lines {
		result.Lines[i].Ran = true
	}
	for _, step := range c.Route {
		footprint := trace.Footprint{Step: step.Text()}
		for i := range 6 * len(step.Install) {
			footprint.Accesses = append(footprint.Accesses, trace.Access{Operation: trace.CreateObject, Object: trace.Ref{Kind: "ConfigMap", Name: fmt.Sprint("c", i)}})
		}
		if step.Action != scenarios.Disturb {
			result.Learned = append(result.Learned, footprint)
			continue
		}
		d, name := verdict.Disturbance{Text: step.Text(), Kind: step.Disturbance.Kind}, step.Disturbance.Object.Name
		if len(result.Findings) == 0 && name != f.unreached {
			d.Fired = len(result.Fired()) + 1
		}
		if d.Fired > 0 && slices.Contains(f.fatal, name) {
			found := finding(trace.CrashUnsafe, name)
			found.Part, result.Status = c.Part, verdict.Fail
			if slices.Contains(c.Masked, found.Fingerprint) {
				found.Known.Source, result.Status = verdict.Repeated, verdict.Pass
			}
			result.Findings = append(result.Findings, found)
		}
		result.Disturbances = append(result.Disturbances, d)
	}
	return result, nil
}

var _ = Describe("Disturbing", func() {
	crashes := func(f *fragile) (report reports.Report, shown explore.Reproductions) {
		m, err := scenarios.NewModel([]scenarios.Component{{Name: "a"}}, nil, false)
		Expect(err).NotTo(HaveOccurred())
		options := explore.Options{Start: func(context.Context) (explore.Executor, error) { return f, nil }}
		shown, err = explore.Explore(context.Background(), options, explore.Plan{Model: m, Parts: []trace.Part{trace.Crashes}}, &report)
		Expect(err).NotTo(HaveOccurred())
		return report, shown
	}

	It("runs the route twice undisturbed, and then all crashes in one scenario", func() {
		f := &fragile{}
		report, _ := crashes(f)
		Expect(f.ran).To(HaveExactElements(HaveField("Footprints", true), HaveField("Purpose", trace.Rehearsal), HaveField("Rehearsed", true)))
		Expect(report.Coverage.Parts).To(ConsistOf(And(HaveField("Run", 7), HaveField("Left", 5))))
	})

	It("finds a second culprit behind the first, and shrinks each to one disturbance", func() {
		report, shown := crashes(&fragile{fatal: []string{"c2", "c4"}})
		Expect(report.Failing()).To(HaveLen(2))
		for _, f := range report.Failing() {
			Expect(shown[f.Key()][0].Route.String()).To(Equal(fmt.Sprintf("the operator will be killed after it creates the ConfigMap %q; I install a", f.Object.Name)))
		}
		Expect(report.Coverage.Parts[0].Run).To(Equal(7))
	})

	It("lists a disturbance that never fires, and passes no scenario for it", func() {
		report, _ := crashes(&fragile{unreached: "c3"})
		Expect(report.Unchecked).To(ConsistOf(HavePrefix(`never fired: the operator will be killed after it creates the ConfigMap "c3"`)))
		Expect(report.Coverage.Parts[0].NeverFired).To(Equal(1))
		Expect(report.Scenarios).To(HaveLen(2))
	})

	It("rehearses written scenarios that differ only in their disturbances once for all", func() {
		f := &fragile{}
		written := func(disturbance string) explore.Case {
			return explore.Case{Lines: []trace.Line{{Keyword: "Given", Text: disturbance}, {Keyword: "When", Text: "I install a"}}}
		}
		options := explore.Options{Start: func(context.Context) (explore.Executor, error) { return f, nil }}
		_, err := explore.Run(context.Background(), options, []explore.Case{written("its watch on Pods will lag"), written("its watch on Jobs will lag")}, new(reports.Report))
		Expect(err).NotTo(HaveOccurred())
		rehearsal, disturbed := And(HaveField("Purpose", trace.Rehearsal), HaveField("Lines", HaveLen(1))), HaveField("Rehearsed", true)
		Expect(f.ran).To(HaveExactElements(rehearsal, rehearsal, disturbed, disturbed))
	})
})
