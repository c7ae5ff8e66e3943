package trace_test

import (
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/trace"
)

var _ = Describe("A trace of version 1", func() {
	widget := trace.Ref{Kind: "Widget"}
	// opened returns the events after the header.
	opened := func(lines ...string) []*trace.Event {
		GinkgoHelper()
		events, err := read(zipped(header + strings.Join(lines, "\n")))
		Expect(err).NotTo(HaveOccurred())
		return events[1:]
	}

	It("opens with every field, and with the thresholds that it was judged by", func() {
		want := []*trace.Event{
			{Header: &trace.Header{
				Version: trace.FormatVersion, Started: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), Backend: "envtest",
				Bounds: trace.Bounds{SettleWithin: time.Minute, QuietFor: 10 * time.Second, MaxChanges: 6, MaxNoOpRate: 1},
				Thresholds: trace.Thresholds{
					MinReturns: 3, LoopFactor: 2, ChurnSlack: 6, DriftFactor: 10, PaceFactor: 3, Grace: 5e9, JustNow: 1e8, Still: 1e9,
					FirstRetry: 5e6, RetryPatience: 2e9, StormHoldAfter: 25e7, StormAfter: 5e9, MinSpin: 20, RefusalQuiet: 2e9,
					RefusalSpan: 10e9, Recurring: 3, Crowd: 100, StuckAfter: 5e9, StallAfter: 2e9, Overtime: 2, MaskAfter: 2e9,
				},
				Accept: []trace.Accept{
					{Class: trace.Leak, Object: "Secret/*", Field: "data", Reason: "known", Expires: time.Date(2031, 1, 1, 0, 0, 0, 0, time.UTC)},
				},
				Baseline: []string{"fight-0"}, Shared: true,
			}},
			{Scenario: &trace.Scenario{
				Name: "One", Feature: "Orders", File: "a.feature", Line: 3, Tags: []string{"@a"}, Purpose: trace.Replay, Attempt: 1, Masked: []string{"leak-0"},
			}},
			{Step: &trace.Step{
				Kind: trace.Action, Text: "I install a", Intent: trace.Intent{Installed: []string{"a"}},
				On: []string{"a"}, Off: []string{"b"}, Unmanaged: "c", Upgrade: true, Within: 5, MaxChanges: 4,
			}},
			{Write: &trace.Write{
				Verb: trace.VerbCreate, Object: trace.Ref{Group: "example.com", Kind: "Widget", Namespace: "ns", Name: "w"}, Awaited: true, Plant: true,
			}},
			{Change: &trace.Change{
				Op: trace.Updated, Object: trace.Ref{Kind: "ConfigMap"}, UID: "1", Actor: trace.Operator, Writer: "operator",
				Fields: []trace.Field{{Path: "data.a", From: "1", To: "2", Inside: []trace.Field{{Path: "b"}}, Differing: 1}},
				Owners: []string{"0"}, Terminating: true, Pending: "has not rolled out",
			}},
			{Request: &trace.Request{
				Sequence: 1, Verb: "update", Object: widget, Subresource: "status", Manager: "operator", Code: 422, Outcome: trace.Refused, Message: "invalid",
			}},
			{Sample: &trace.Sample{
				Waiting: []trace.Waiting{{Component: "a", Why: "is not ready"}}, Busy: "starting", Traffic: 2, Metered: true,
				Controllers: []trace.Controller{{Name: "a", Work: 1, Reconciles: 3, Errors: 1, Requeues: 1}},
			}},
			{Read: &trace.Read{Object: widget, Version: "v1", Fields: []trace.Field{{Path: "spec.a"}}, Missing: true, Error: "failed"}},
			{Expectation: &trace.Expectation{Class: trace.StaleDefault, Object: widget, Text: "differs"}},
			{Process: &trace.Process{Name: "operator", Awaited: true, Exit: "exit status 1", LogTail: []string{"panic"}}},
			{Log: &trace.Log{Source: "event", Object: widget, Text: "Warning"}},
			{Gap: &trace.Gap{Resource: "pods", Reason: "the watch expired"}},
			{Unchecked: &trace.Unchecked{What: "secrets"}},
			{End: &trace.End{Settled: true, Unawaited: true}},
			{Result: &trace.Result{Failure: "failed", Aborted: "stopped", Lines: []trace.Line{
				{Keyword: "When", Text: "I apply:", DocString: "a: 1", Table: [][]string{{"a"}}, Ran: true, Error: "failed", Took: 1},
			}}},
		}
		for i, e := range want {
			e.At = time.Duration(i)
		}
		Expect(collect(trace.File(stored))).To(HaveExactElements(want))

		By("staying as it is when it is written in the current format and read again")
		Expect(read(write(Default, want))).To(HaveExactElements(want))
	})

	It("has its requests numbered through all scenarios", func() {
		events := opened(`{"request":{}}`, `{"request":{}}`, `{"scenario":{}}`, `{"request":{}}`)
		Expect([]uint64{events[0].Request.Sequence, events[1].Request.Sequence, events[3].Request.Sequence}).To(Equal([]uint64{1, 2, 3}))
	})

	It("gets an actor for each change but a deletion", func() {
		Expect(opened(
			`{"change":{"op":"created","writer":"settle-harness"}}`, `{"change":{"op":"updated","writer":"kubelet"}}`,
			`{"change":{"op":"updated"}}`, `{"change":{"op":"deleted"}}`,
		)).To(HaveExactElements(
			HaveField("Change.Actor", trace.User), HaveField("Change.Actor", trace.ControlPlane),
			HaveField("Change.Actor", trace.Operator), HaveField("Change.Actor", BeEmpty()),
		))
	})

	It("gets intents that follow what is left unmanaged", func() {
		var keys []string
		for _, e := range opened(
			`{"step":{"installed":["a"],"comparable":true}}`, `{"step":{"installed":["a"],"unmanaged":"a"}}`,
			`{"step":{"installed":["a","b"],"on":["b"]}}`, `{"step":{"installed":["a","b"],"on":["a"]}}`,
			`{"step":{"installed":["a"],"unmanaged":"a"}}`, `{"scenario":{}}`, `{"step":{"installed":["a"]}}`,
		) {
			if e.Step != nil {
				keys = append(keys, e.Step.Key())
			}
		}
		Expect(keys).To(HaveExactElements(
			"a", "a unmanaged=a edits=unknown", "a+b unmanaged=a edits=unknown", "a+b edits=unknown", "a unmanaged=a edits=unknown", "a edits=unknown",
		))
	})

	DescribeTable("has an expectation restated",
		func(old string, want trace.Expectation) {
			Expect(opened(`{"expectation":` + old + `}`)).To(ConsistOf(HaveField("Expectation", &want)))
		},
		Entry("that was met", `{"text":"differs","met":true}`, trace.Expectation{Text: "differs"}),
		Entry("that was breached", `{"breaches":[{"path":"a","from":"x","to":"1"},{"path":"b","to":"2"},{"path":"c","from":"y"}]}`,
			trace.Expectation{Fields: []trace.FieldCheck{
				{Path: "a", Comparison: trace.Is, Want: "x", Got: "1"},
				{Path: "b", Comparison: trace.Absent, Got: "2"},
				{Path: "c", Comparison: trace.Is, Want: "y"},
			}}),
		Entry("of a count that was met", `{"text":"changed 1 times; the scenario allows 2","met":true}`, trace.Expectation{MaxChanges: new(2)}),
		Entry("of a count that was breached", `{"text":"changed 1 times; the scenario allows 0"}`, trace.Expectation{MaxChanges: new(0)}),
		Entry("of a time", `{"within":5}`, trace.Expectation{Within: new(time.Duration(5))}),
	)
})
