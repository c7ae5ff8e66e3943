package reports_test

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/reports"
)

const traceName = "traces/1.jsonl.gz"

var (
	started   = time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC)
	sharedCRD = trace.CRD("servingruntimes.serving.kserve.io")
)

func configMap(name string) trace.Ref {
	return trace.Ref{Kind: "ConfigMap", Namespace: "odh", Name: name}
}

// judged returns the finding that the verdict makes of a broken expectation, for its real fingerprint.
func judged(class trace.Class, object trace.Ref) verdict.Finding {
	judge := verdict.NewJudge(new(verdict.EndStates))
	judge.Observe(&trace.Event{Header: &trace.Header{Bounds: trace.DefaultBounds()}})
	judge.Observe(&trace.Event{Scenario: &trace.Scenario{}})
	judge.Observe(&trace.Event{Expectation: &trace.Expectation{Class: class, Object: object, MaxChanges: new(-1)}})
	return judge.Current().Findings[0]
}

func known(f verdict.Finding, source verdict.Source) verdict.Finding {
	f.Known = verdict.Known{Source: source}
	return f
}

func fight() verdict.Finding {
	return verdict.Finding{
		Class: trace.Fight, Object: sharedCRD, Fingerprint: "fight-0123456789ab",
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

// route returns a scenario that installs the components one by one, a second apart.
func route(components []string, findings ...verdict.Finding) reports.Scenario {
	s := reports.Scenario{Trace: traceName}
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

func via(components string, findings ...verdict.Finding) reports.Scenario {
	return route(strings.Fields(components), findings...)
}

// run returns a report as the command fills it in.
func run(scenarios ...reports.Scenario) *reports.Report {
	r := &reports.Report{
		Version: "v1.0.0", Command: "explore", Backend: "envtest", Started: started, Took: 12 * time.Second,
		Bounds: trace.DefaultBounds(), Scenarios: scenarios,
	}
	for _, s := range scenarios {
		for _, f := range s.Findings {
			r.Findings = append(r.Findings, reports.Finding{Finding: f, Scenario: s.Name, Trace: s.Trace, Feature: "findings/" + string(f.Class) + ".feature"})
		}
	}
	return r
}

func concluded(r, baseline *reports.Report) *reports.Report {
	r.Conclude(baseline)
	return r
}

// eventful returns a report with something in every section.
func eventful() *reports.Report {
	leak := verdict.Finding{
		Class: trace.Leak, Object: configMap("left-over"), Fingerprint: "leak-0123456789ab", Summary: "outlived its component",
		Step: "I install registry", Known: verdict.Known{Source: verdict.Accepted, Reason: "known upstream"},
	}
	fighting, stuck, wrong := via("kserve modelmesh", fight()), via("modelmesh"), via("modelmesh registry")
	fighting.Tags = []string{"@order"}
	fighting.Lines = append(fighting.Lines, trace.Line{Keyword: "Then", Text: "I apply", DocString: "kind: A\nname: b", Table: [][]string{{"a", "b"}}})
	fighting.CRDs = []verdict.CRD{{Name: sharedCRD.Name, Changes: 7, Paths: []trace.Path{"spec.versions"}, Versions: []verdict.CRDVersion{
		{ControllerGen: "v0.16.2", Served: "v1alpha1", Storage: "v1alpha1", SchemaHash: "aaaa"},
		{ControllerGen: "v0.12.0", Served: "v1alpha1", Storage: "v1alpha1", SchemaHash: "bbbb"},
	}}}
	stuck.Status, stuck.Doubt = verdict.Inconclusive, "changes of secrets may have been missed"
	wrong.Status, wrong.Failure, wrong.Steps[1].CRDChanges = verdict.Fail, "spec.replicas is 2, not 1", 9

	r := run(via("registry", leak), fighting, stuck, wrong)
	r.Findings = append(r.Findings, reports.Finding{Finding: verdict.Finding{
		Class: trace.OrderDependence, Object: configMap("settings"), Fingerprint: "order-dependence-0123456789ab", Summary: "ends differently on two routes",
		Fields:   []verdict.FieldValues{{Path: "data.mode", Values: []string{"raw", "mesh"}}},
		Routes:   [][]string{{"I install kserve", "I install registry"}, {"I install registry", "I install kserve"}},
		Evidence: []string{"first line\nsecond line"},
	}})
	r.RerunFlags, r.Traces = []string{"--config", "my profile.yaml"}, []string{traceName}
	r.Unchecked, r.Coverage.Planned = []string{"no-op writes: the operator bypasses the proxy"}, []string{">kserve", "kserve>"}
	r.Accept = []trace.Accept{
		{Class: trace.Leak, Object: "ConfigMap/*", Reason: "known upstream"},
		{Class: trace.Churn, Object: "Secret/*", Reason: "a timestamp"},
		{Class: trace.Fight, Object: "*", Reason: "until the release", Expires: started.AddDate(0, -1, 0)},
	}
	baseline := run(via("modelmesh registry"))
	baseline.Findings = []reports.Finding{{Finding: verdict.Finding{Class: trace.Churn, Object: configMap("clock"), Fingerprint: "churn-0123456789ab"}}}
	return concluded(r, concluded(baseline, nil))
}

// recording builds a trace.
type recording struct {
	events []trace.Event
	now    time.Duration
}

func record(s reports.Scenario) *recording {
	r := new(recording)
	r.add(0, trace.Event{Header: &trace.Header{Version: trace.FormatVersion, Started: started}})
	r.add(0, trace.Event{Scenario: &s.Scenario.Scenario})
	return r
}

func (r *recording) add(after time.Duration, e trace.Event) {
	r.now += after
	e.At = r.now
	r.events = append(r.events, e)
}

func (r *recording) change(after time.Duration, op trace.Op, object trace.Ref, fields ...trace.Field) {
	r.add(after, trace.Event{Change: &trace.Change{Op: op, Object: object, Writer: "operator", Fields: fields}})
}

func (r *recording) save(path string) {
	GinkgoHelper()
	var file bytes.Buffer
	w := trace.NewWriter(&file)
	for i := range r.events {
		if err := w.Write(&r.events[i]); err != nil {
			Fail(err.Error())
		}
	}
	Expect(w.Close()).To(Succeed())
	writeFile(path, file.String())
}

// fightTrace records flips of the shared CRD in the second scenario of [eventful], each with a
// log line and the change of one of many other objects.
func fightTrace(flips, others int) *recording {
	r := record(via("kserve modelmesh"))
	const path = "metadata.labels[app.kubernetes.io/part-of]"
	sides := []string{`"kserve"`, `"model-mesh"`}
	r.add(0, trace.Event{Step: &trace.Step{Kind: trace.Action, Text: "I install kserve"}})
	r.change(100*time.Millisecond, trace.Created, sharedCRD, trace.Field{Path: path, To: sides[0]})
	r.add(200*time.Millisecond, trace.Event{End: &trace.End{Settled: true}})
	r.add(0, trace.Event{Step: &trace.Step{Kind: trace.Action, Text: "I install modelmesh"}})
	r.add(10*time.Millisecond, trace.Event{Request: &trace.Request{
		Verb: "patch", Object: configMap("denied"), Code: 403, Outcome: trace.Refused, Message: "may not patch",
	}})
	for i := range flips {
		r.change(20*time.Millisecond, trace.Updated, sharedCRD, trace.Field{Path: path, From: sides[i%2], To: sides[1-i%2]})
		r.add(time.Millisecond, trace.Event{Log: &trace.Log{Source: "operator", Text: fmt.Sprintf("reconciled, pass %d", i)}})
		r.change(time.Millisecond, trace.Updated, configMap(fmt.Sprintf("other-%d", i%others)),
			trace.Field{Path: "data.pass", From: strconv.Itoa(i - others), To: strconv.Itoa(i)})
	}
	r.add(20*time.Millisecond, trace.Event{End: &trace.End{}})
	r.add(0, trace.Event{Result: &trace.Result{}})
	return r
}

// hostile tries to be markup, a script, a terminal escape and a command to a CI runner.
const hostile = "EVIL</pre></details></template></script><img src=x onerror=window.owned=1><script>window.owned=1</script>" +
	"\"'&amp;]]><!-- {{.}} | @team [a](b)\n```\n````\n# title\r\n::error::x\n##[error]\x1b[2J\x1b]0;t\a\x00\u009b\u202e\u2028\ufffe\xff"

// hostileRun puts hostile text in every place that a cluster, a feature or a profile can reach.
func hostileRun() (*reports.Report, *recording) {
	const h = hostile
	object := trace.Ref{Group: h, Kind: h, Namespace: h, Name: h}
	f := verdict.Finding{
		Class: h, Object: object, Fingerprint: h, Summary: h, Step: h, Fix: h,
		Fields:  []verdict.FieldValues{{Path: h, Values: []string{h, h}, Note: h}},
		Writers: []string{h}, Controllers: []string{h}, Evidence: []string{h}, Routes: [][]string{{h}, {h}},
	}
	masked := f
	masked.Fingerprint, masked.Known = "other", verdict.Known{Source: verdict.Accepted, Reason: h}
	s := route([]string{h}, f, masked)
	s.Feature, s.File, s.Tags, s.Failure, s.Attempt = h, h, []string{h}, h, 1
	s.Lines[0] = trace.Line{Keyword: h, Text: h, DocString: h, Table: [][]string{{h}}, Error: h}
	s.CRDs = []verdict.CRD{{Name: h, Paths: []trace.Path{trace.Path(h)}, Versions: []verdict.CRDVersion{{ControllerGen: h, Served: h, Storage: h, SchemaHash: h}, {}}}}
	doubtful := s
	doubtful.Status, doubtful.Doubt, doubtful.Attempt, doubtful.Findings = verdict.Inconclusive, h, 2, nil

	r := run(s, doubtful)
	r.Version, r.Command, r.Backend, r.Profile, r.Error = h, h, h, h, h
	r.Doubts, r.Unchecked, r.RerunFlags, r.Coverage.Planned = []string{h}, []string{h}, []string{h}, []string{h}
	r.Accept, r.Traces = []trace.Accept{{Class: h, Object: h, Field: h, Reason: h, Expires: started.AddDate(-1, 0, 0)}}, []string{traceName, h}

	events := record(s)
	events.add(0, trace.Event{Step: &trace.Step{Text: h, Intent: trace.Intent{Installed: []string{h}}}})
	events.add(time.Second, trace.Event{Log: &trace.Log{Source: h, Text: h}})
	events.add(time.Second, trace.Event{Request: &trace.Request{Verb: h, Object: configMap(h), Outcome: trace.Refused, Message: h}})
	events.change(time.Second, trace.Created, object, trace.Field{Path: h, To: h})
	return concluded(r, nil), events
}
