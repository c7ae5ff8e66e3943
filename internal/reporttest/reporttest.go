// Package reporttest builds reports for tests.
package reporttest

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/settle-harness/settle/harness/gate"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/reports"
)

// TraceName is the trace of every scenario.
const TraceName = "traces/1.jsonl.gz"

// The time of every run, and the object of [Fight].
var (
	Started   = time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC)
	SharedCRD = trace.CRD("servingruntimes.serving.kserve.io")
)

// ConfigMap names one.
func ConfigMap(name string) trace.Ref {
	return trace.Ref{Kind: "ConfigMap", Namespace: "odh", Name: name}
}

// Judged returns the finding that the verdict makes of a broken expectation, for its real fingerprint.
func Judged(class trace.Class, object trace.Ref) verdict.Finding {
	judge := verdict.NewJudge(new(verdict.EndStates))
	judge.Observe(&trace.Event{Header: &trace.Header{Bounds: trace.DefaultBounds()}})
	judge.Observe(&trace.Event{Scenario: &trace.Scenario{}})
	judge.Observe(&trace.Event{Expectation: &trace.Expectation{Class: class, Object: object, MaxChanges: new(-1)}})
	return judge.Current().Findings[0]
}

// Known returns the finding as one that does not fail a run.
func Known(f verdict.Finding, source verdict.Source) verdict.Finding {
	f.Known = verdict.Known{Source: source}
	return f
}

// Fight returns a finding with a full diagnosis.
func Fight() verdict.Finding {
	return verdict.Finding{
		Class: trace.Fight, Object: SharedCRD, Fingerprint: "fight-0123456789ab",
		Summary: "changed 7 times in 5.8s and keeps returning to earlier content", Step: "I install modelmesh", At: 1500 * time.Millisecond,
		Fields: []verdict.FieldValues{
			{Path: "spec.versions[v1alpha1].schema", Note: "41 fields differ"},
			{Path: "metadata.annotations[controller-gen.kubebuilder.io/version]", Values: []string{"v0.16.2", "v0.12.0"}},
			{Path: "metadata.labels[app.kubernetes.io/part-of]", Values: []string{"kserve", "model-mesh"}},
		},
		Writers: []string{"platform.opendatahub.io"}, Controllers: []string{"kserve", "modelmeshserving"},
		Fix: "give each field one owner",
	}
}

// Warning returns one as the verdict makes it in a run that is not strict.
func Warning() verdict.Finding {
	f := Known(Judged(trace.NotIdempotent, ConfigMap("clock")), verdict.Warning)
	f.Fingerprint, f.Warning = "warning-"+f.Fingerprint, true
	return f
}

// Route returns a scenario that installs the components one by one, a second apart.
func Route(components []string, findings ...verdict.Finding) reports.Scenario {
	s := reports.Scenario{Trace: TraceName}
	s.Name, s.Feature, s.File, s.Line = strings.Join(components, " then "), "Install order", "order.feature", 3
	s.Status, s.Took, s.Findings = verdict.Pass, time.Duration(len(components))*time.Second, findings
	for i, component := range components {
		from, to := slices.Sorted(slices.Values(components[:i])), slices.Sorted(slices.Values(components[:i+1]))
		step := verdict.Step{
			Step:   trace.Step{Kind: trace.Action, Text: "I install " + component, Intent: trace.Intent{Installed: to}},
			Status: verdict.Pass, Transition: strings.Join(from, "+") + ">" + strings.Join(to, "+"),
			At: time.Duration(i) * time.Second, Took: time.Duration(i+1) * 300 * time.Millisecond, Bound: time.Minute, Changes: 20, CRDChanges: 2,
		}
		s.Steps = append(s.Steps, step)
		s.Lines = append(s.Lines, trace.Line{Keyword: "When", Text: step.Text, Ran: true, Took: step.Took})
	}
	if len(s.Failing()) > 0 {
		last := len(components) - 1
		s.Status, s.Steps[last].Status, s.Lines[last].Error = verdict.Fail, verdict.Fail, "a finding"
	}
	return s
}

// Via is [Route] for components that are separated by spaces.
func Via(components string, findings ...verdict.Finding) reports.Scenario {
	return Route(strings.Fields(components), findings...)
}

// Run returns a report as the command fills it in.
func Run(scenarios ...reports.Scenario) *reports.Report {
	r := &reports.Report{
		Subject: "the operator in settle.yaml (manager)",
		Version: "v1.0.0", Command: "explore", Backend: "envtest", Started: Started, Took: 12 * time.Second,
		Bounds: trace.DefaultBounds(), Scenarios: scenarios,
	}
	for _, s := range scenarios {
		for _, f := range s.Findings {
			r.Findings = append(r.Findings, reports.Finding{Finding: f, Scenario: s.Name, Trace: s.Trace, Feature: "findings/" + string(f.Class) + ".feature"})
		}
	}
	return r
}

// Concluded concludes r and returns it.
func Concluded(r, baseline *reports.Report) *reports.Report {
	gate.Conclude(r, baseline)
	return r
}

// Eventful returns a report with something in every section.
func Eventful() *reports.Report {
	leak := verdict.Finding{
		Class: trace.Leak, Object: ConfigMap("left-over"), Fingerprint: "leak-0123456789ab", Summary: "outlived its component",
		Step: "I install registry", Known: verdict.Known{Source: verdict.Accepted, Reason: "known upstream"},
	}
	fighting, stuck, wrong := Via("kserve modelmesh", Fight()), Via("modelmesh"), Via("modelmesh registry")
	fighting.Tags = []string{"@order"}
	fighting.Lines = append(fighting.Lines, trace.Line{Keyword: "Then", Text: "I apply", DocString: "kind: A\nname: b", Table: [][]string{{"a", "b"}}})
	fighting.CRDs = []verdict.CRD{{Name: SharedCRD.Name, Changes: 7, Paths: []trace.Path{"spec.versions"}, Versions: []verdict.CRDVersion{
		{ControllerGen: "v0.16.2", Served: "v1alpha1", Storage: "v1alpha1", SchemaHash: "aaaa"},
		{ControllerGen: "v0.12.0", Served: "v1alpha1", Storage: "v1alpha1", SchemaHash: "bbbb"},
	}}}
	stuck.Status, stuck.Doubt = verdict.Inconclusive, "changes of secrets may have been missed"
	wrong.Status, wrong.Failure, wrong.Steps[1].CRDChanges = verdict.Fail, "spec.replicas is 2, not 1", 9

	r := Run(Via("registry", leak), fighting, stuck, wrong)
	r.Findings = append(r.Findings, reports.Finding{Finding: verdict.Finding{
		Class: trace.OrderDependence, Object: ConfigMap("settings"), Fingerprint: "order-dependence-0123456789ab", Summary: "ends differently on two routes",
		Fields:   []verdict.FieldValues{{Path: "data.mode", Values: []string{"raw", "mesh"}}},
		Routes:   [][]string{{"I install kserve", "I install registry"}, {"I install registry", "I install kserve"}},
		Evidence: []string{"first line\nsecond line"},
	}})
	r.RerunFlags, r.Traces = []string{"--config", "my profile.yaml"}, []string{TraceName}
	r.Unchecked, r.Coverage.Planned = []string{"no-op writes: the operator bypasses the proxy"}, []string{">kserve", "kserve>"}
	r.Accept = []trace.Accept{
		{Class: trace.Leak, Object: "ConfigMap/*", Reason: "known upstream"},
		{Class: trace.Churn, Object: "Secret/*", Reason: "a timestamp"},
		{Class: trace.Fight, Object: "*", Reason: "until the release", Expires: Started.AddDate(0, -1, 0)},
	}
	baseline := Run(Via("modelmesh registry"))
	baseline.Findings = []reports.Finding{{Finding: verdict.Finding{Class: trace.Churn, Object: ConfigMap("clock"), Fingerprint: "churn-0123456789ab"}}}
	return Concluded(r, Concluded(baseline, nil))
}

// Gated concludes a pull request's run against its base branch's.
func Gated(base, pr *reports.Report) *reports.Report { return Concluded(pr, Concluded(base, nil)) }

// Counting sets the counts of a scenario's last step.
func Counting(changes, crdChanges int, s reports.Scenario) reports.Scenario {
	last := &s.Steps[len(s.Steps)-1]
	last.Changes, last.CRDChanges = changes, crdChanges
	return s
}

// AsShard makes r one shard of several.
func AsShard(index, count int, r *reports.Report) *reports.Report {
	r.Shard = reports.Shard{Index: index, Count: count, Plan: "plan"}
	return r
}

// Attempt numbers a repeated scenario.
func Attempt(n int, s reports.Scenario) reports.Scenario {
	s.Attempt = n
	return s
}

// AsJSON returns the report in a form that is easy to compare.
func AsJSON(r *reports.Report) string {
	data, err := json.Marshal(r)
	gomega.ExpectWithOffset(1, err).NotTo(gomega.HaveOccurred())
	return string(data)
}

var anyScenario = rapid.Custom(func(t *rapid.T) reports.Scenario {
	finding := rapid.Custom(func(t *rapid.T) verdict.Finding {
		class := rapid.SampledFrom([]trace.Class{trace.Fight, trace.Leak, trace.NotIdempotent, trace.OrderDependence}).Draw(t, "class")
		source := rapid.SampledFrom([]verdict.Source{"", verdict.Accepted, verdict.Repeated, verdict.InBaseline}).Draw(t, "source")
		return Known(Judged(class, ConfigMap(rapid.StringMatching("[xy]").Draw(t, "object"))), source)
	})
	components := rapid.Permutation([]string{"a", "b", "c"}).Draw(t, "order")[:rapid.IntRange(1, 3).Draw(t, "length")]
	s := Route(components, rapid.SliceOfN(finding, 0, 2).Draw(t, "findings")...)
	if s.Status == verdict.Pass && rapid.IntRange(0, 9).Draw(t, "luck") == 9 {
		s.Status, s.Doubt = verdict.Inconclusive, "a gap"
	}
	return Attempt(rapid.IntRange(1, 2).Draw(t, "attempt"), Counting(rapid.IntRange(0, 80).Draw(t, "changes"), 2, s))
})

// AnyRun generates the scenarios of a run.
var AnyRun = rapid.SliceOfN(anyScenario, 0, 4)

// ForSeeds checks a property on the same examples in every run.
func ForSeeds(n int, property func(seed int)) {
	for seed := range n {
		property(seed)
	}
}
