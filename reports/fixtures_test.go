package reports_test

import (
	"bytes"
	"fmt"
	"strconv"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	. "github.com/settle-harness/settle/internal/reporttest"
	"github.com/settle-harness/settle/reports"
)

// recording builds a trace.
type recording struct {
	events []trace.Event
	now    time.Duration
}

func record(s reports.Scenario) *recording {
	r := new(recording)
	r.add(0, trace.Event{Header: &trace.Header{Version: trace.FormatVersion, Started: Started}})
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

// fightTrace records flips of the shared CRD in the second scenario of [Eventful], each with a
// log line and the change of one of many other objects.
func fightTrace(flips, others int) *recording {
	r := record(Via("kserve modelmesh"))
	const path = "metadata.labels[app.kubernetes.io/part-of]"
	sides := []string{`"kserve"`, `"model-mesh"`}
	r.add(0, trace.Event{Step: &trace.Step{Kind: trace.Action, Text: "I install kserve"}})
	r.change(100*time.Millisecond, trace.Created, SharedCRD, trace.Field{Path: path, To: sides[0]})
	r.add(200*time.Millisecond, trace.Event{End: &trace.End{Settled: true}})
	r.add(0, trace.Event{Step: &trace.Step{Kind: trace.Action, Text: "I install modelmesh"}})
	r.add(10*time.Millisecond, trace.Event{Request: &trace.Request{
		Verb: "patch", Object: ConfigMap("denied"), Code: 403, Outcome: trace.Refused, Message: "may not patch",
	}})
	for i := range flips {
		r.change(20*time.Millisecond, trace.Updated, SharedCRD, trace.Field{Path: path, From: sides[i%2], To: sides[1-i%2]})
		r.add(time.Millisecond, trace.Event{Log: &trace.Log{Source: "operator", Text: fmt.Sprintf("reconciled, pass %d", i)}})
		r.change(time.Millisecond, trace.Updated, ConfigMap(fmt.Sprintf("other-%d", i%others)),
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
	s := Route([]string{h}, f, masked)
	s.Feature, s.File, s.Tags, s.Failure, s.Attempt = h, h, []string{h}, h, 1
	s.Lines[0] = trace.Line{Keyword: h, Text: h, DocString: h, Table: [][]string{{h}}, Error: h}
	s.CRDs = []verdict.CRD{{Name: h, Paths: []trace.Path{trace.Path(h)}, Versions: []verdict.CRDVersion{{ControllerGen: h, Served: h, Storage: h, SchemaHash: h}, {}}}}
	inconclusive := s
	inconclusive.Status, inconclusive.Doubt, inconclusive.Attempt, inconclusive.Findings = verdict.Inconclusive, h, 2, nil

	r := Run(s, inconclusive)
	r.Subject, r.Version, r.Command, r.Backend, r.Profile, r.Error = h, h, h, h, h, h
	r.Doubts, r.Unchecked, r.RerunFlags, r.Coverage.Planned = []string{h}, []string{h}, []string{h}, []string{h}
	r.Accept, r.Traces = []trace.Accept{{Class: h, Object: h, Field: h, Reason: h, Expires: Started.AddDate(-1, 0, 0)}}, []string{TraceName, h}

	events := record(s)
	events.add(0, trace.Event{Step: &trace.Step{Text: h, Intent: trace.Intent{Installed: []string{h}}}})
	events.add(time.Second, trace.Event{Log: &trace.Log{Source: h, Text: h}})
	events.add(time.Second, trace.Event{Request: &trace.Request{Verb: h, Object: ConfigMap(h), Outcome: trace.Refused, Message: h}})
	events.change(time.Second, trace.Created, object, trace.Field{Path: h, To: h})
	return Concluded(r, nil), events
}
