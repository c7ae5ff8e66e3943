package detect_test

import (
	"cmp"
	"reflect"
	"strconv"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/detect"
	"github.com/settle-harness/settle/internal/testenv"
)

func TestDetect(t *testing.T) { testenv.Run(t, "detect") }

var config = trace.Ref{Kind: "ConfigMap", Namespace: "ns", Name: "config"}

// bench drives one detector with no judge. Nothing is known on it.
type bench struct {
	detector detect.Detector
	view     *detect.View
	sample   trace.Sample
	// classes are those of the findings, and of the holds when time ran out.
	classes []trace.Class
}

func (*bench) Known(detect.Finding) bool { return false }
func (*bench) AnyKnown(trace.Class) bool { return false }

func (b *bench) note(findings ...detect.Finding) {
	for _, f := range findings {
		b.classes = append(b.classes, f.Class)
	}
}

// add gives an event a tenth of a second after the last.
func (b *bench) add(e trace.Event) {
	e.At = b.view.Now + 100*time.Millisecond
	b.note(b.detector.Observe(b.view, new(b.view.Follow(&e))).Findings...)
}

func (b *bench) change(op trace.Op, ref trace.Ref, fields ...trace.Field) {
	b.add(trace.Event{Change: &trace.Change{Op: op, Object: ref, UID: ref.Name, Actor: trace.Operator, Fields: fields}})
}

func (b *bench) deadline() {
	b.add(trace.Event{Sample: &b.sample})
	report := b.detector.Check(b.view, detect.Moment{Sample: &b.sample, Overdue: true})
	b.note(report.Findings...)
	for _, h := range report.Holds {
		b.note(h.Finding)
	}
}

// next settles the step, and opens another.
func (b *bench) next(step trace.Step) {
	b.add(trace.Event{End: &trace.End{Settled: true}})
	outcome := detect.Outcome{Settled: true, Inspected: true, State: b.view.Snapshot(), Took: b.view.Now - b.view.Step.At}
	b.note(b.detector.Inspect(b.view, outcome.State)...)
	b.note(b.detector.Conclude(b.view, outcome).Findings...)
	b.view.CloseStep()
	step.Kind = cmp.Or(step.Kind, trace.Action)
	b.add(trace.Event{Step: &step})
}

// stories holds, for each class that a detector finds, events that show it.
var stories = []struct {
	detector detect.Detector
	class    trace.Class
	tell     func(*bench)
}{
	{&detect.Growth{}, trace.UnboundedGrowth, func(b *bench) {
		for i := range 10 {
			b.change(trace.Created, trace.Ref{Kind: "ConfigMap", Name: "child-" + strconv.Itoa(i)})
		}
		b.deadline()
	}},
	{&detect.Rejections{}, trace.RejectedWrite, func(b *bench) {
		b.add(trace.Event{Request: &trace.Request{Object: config, Outcome: trace.Refused, Code: 422}})
		b.deadline()
	}},
	{&detect.Deletions{}, trace.StuckDeletion, func(b *bench) {
		b.add(trace.Event{Change: &trace.Change{Op: trace.Created, Object: config, Terminating: true}})
		b.deadline()
	}},
	{&detect.Backoffs{}, trace.NotReady, func(b *bench) {
		b.sample.Controllers = []trace.Controller{{Name: "main", Reconciles: 3, Errors: 3}}
		b.deadline()
	}},
	{&detect.Storms{}, trace.WriteStorm, func(b *bench) {
		for range 10 {
			b.add(trace.Event{Request: &trace.Request{Object: config, Outcome: trace.NoOp}})
		}
		b.deadline()
	}},
	{&detect.Readiness{}, trace.NotReady, func(b *bench) {
		b.sample.Waiting = []trace.Waiting{{Component: "a"}}
		b.deadline()
	}},
	{&detect.Loops{}, trace.Fight, func(b *bench) {
		for i := range 8 {
			b.change(trace.Updated, config, trace.Field{Path: "data.a", From: strconv.Itoa(i % 2), To: strconv.Itoa(1 - i%2)})
		}
		b.deadline()
	}},
	{&detect.Loops{}, trace.NotIdempotent, func(b *bench) {
		b.next(trace.Step{Kind: trace.Probe})
		b.change(trace.Updated, config, trace.Field{Path: "data.a", To: "1"})
		b.next(trace.Step{})
	}},
	{&detect.Rebuilds{}, trace.RecreateLoop, func(b *bench) {
		owner := trace.Ref{Kind: "Widget", Name: "owner"}
		b.next(trace.Step{Foreground: true})
		b.change(trace.Created, config)
		b.add(trace.Event{Change: &trace.Change{Op: trace.Updated, Object: owner, UID: owner.Name, Terminating: true}})
		b.change(trace.Deleted, config)
		b.add(trace.Event{Process: &trace.Process{}})
		b.add(trace.Event{Change: &trace.Change{Op: trace.Created, Object: config, Actor: trace.Operator, Owners: []string{owner.Name}}})
	}},
	{&detect.Sightings{}, trace.NotIdempotent, func(b *bench) {
		b.next(trace.Step{Kind: trace.Probe})
		b.change(trace.Updated, config, trace.Field{Path: "status.lastResync", To: `"2030-01-01T00:00:00Z"`})
		b.next(trace.Step{})
	}},
	{&detect.Repairs{}, trace.NotRepaired, func(b *bench) {
		b.change(trace.Created, config)
		b.add(trace.Event{Injection: &trace.Injection{Kind: trace.DeleteChild, Phase: trace.Armed, Object: config}})
		b.add(trace.Event{Injection: &trace.Injection{Kind: trace.DeleteChild, Phase: trace.Fired, Object: config}})
		b.change(trace.Deleted, config)
		b.add(trace.Event{Process: &trace.Process{}})
		b.next(trace.Step{})
	}},
	{&detect.Peers{}, trace.UserValueLost, func(b *bench) {
		b.add(trace.Event{Injection: &trace.Injection{Kind: trace.PeerWrite, Phase: trace.Armed, Object: config}})
		b.add(trace.Event{Change: &trace.Change{Op: trace.Updated, Object: config, UID: config.Name, Actor: trace.Peer, Writer: trace.PeerManager, Fields: oneField}})
		b.change(trace.Updated, config, trace.Field{Path: oneField[0].Path, From: oneField[0].To})
		b.next(trace.Step{})
	}},
	{&detect.Instances{}, trace.Collision, func(b *bench) {
		b.change(trace.Created, config)
		b.next(trace.Step{Intent: trace.Intent{Installed: []string{"a"}, Second: trace.Second{Component: "a"}}})
		b.next(trace.Step{Intent: trace.Intent{Installed: []string{"a"}}})
		b.change(trace.Deleted, config)
		b.change(trace.Created, config)
		b.next(trace.Step{})
	}},
	{&detect.Lateness{}, trace.OverBudget, func(b *bench) {
		b.next(trace.Step{Within: time.Millisecond})
		b.next(trace.Step{})
	}},
	{&detect.Leaks{}, trace.Leak, func(b *bench) {
		b.next(trace.Step{})
		b.change(trace.Created, config)
		b.next(trace.Step{})
	}},
	{&detect.UserObjects{}, trace.DataLoss, func(b *bench) {
		b.add(trace.Event{Write: &trace.Write{Object: config, Plant: true}})
		b.add(trace.Event{Read: &trace.Read{Object: config, Missing: true}})
		b.next(trace.Step{})
	}},
	{&detect.BrokenCRDs{}, trace.BrokenCRD, func(b *bench) {
		b.add(trace.Event{Read: &trace.Read{Object: trace.CRD("a.b"), Version: "v1", Error: "no webhook"}})
		b.next(trace.Step{})
	}},
	{&detect.Unmanaged{}, trace.DataLoss, func(b *bench) {
		b.next(trace.Step{Unmanaged: "a"})
		b.change(trace.Created, config)
		b.change(trace.Deleted, config)
		b.next(trace.Step{})
	}},
	{&detect.Expectations{}, trace.StaleDefault, func(b *bench) {
		b.add(trace.Event{Expectation: &trace.Expectation{Class: trace.StaleDefault, Fields: []trace.FieldCheck{{Comparison: trace.Absent, Got: "1"}}}})
	}},
}

func alone(detector detect.Detector, tell func(*bench)) []trace.Class {
	b := &bench{detector: detector, view: detect.NewView()}
	b.view.Masks = b
	b.add(trace.Event{Scenario: &trace.Scenario{}})
	b.add(trace.Event{Step: &trace.Step{Kind: trace.Action}})
	tell(b)
	return b.classes
}

var _ = Describe("A detector, alone", func() {
	for _, story := range stories {
		It("finds "+string(story.class)+", which no other does", func() {
			for _, detector := range detect.All() {
				var want []trace.Class
				if reflect.TypeOf(detector) == reflect.TypeOf(story.detector) {
					want = []trace.Class{story.class}
				}
				Expect(alone(detector, story.tell)).To(Equal(want), "%T", detector)
			}
		})
	}

	It("has a story", func() {
		var told []detect.Detector
		for _, story := range stories {
			told = append(told, story.detector)
		}
		for _, detector := range detect.All() {
			Expect(told).To(ContainElement(BeAssignableToTypeOf(detector)))
		}
	})

	It("takes a status that only follows the generation for no return", func() {
		Expect(alone(&detect.Loops{}, func(b *bench) {
			for i := range 30 {
				b.change(trace.Updated, config, trace.Field{Path: "status.observedGeneration", From: strconv.Itoa(i), To: strconv.Itoa(i + 1)})
			}
			b.next(trace.Step{})
		})).To(BeEmpty())
	})
})

var _ = DescribeTable("The role of a change",
	func(op trace.Op, actor trace.Actor, fields []trace.Field, want detect.Role) {
		alone(detect.Base{}, func(b *bench) {
			b.change(trace.Created, config)
			change := &trace.Change{Op: op, Object: config, UID: config.Name, Actor: actor, Fields: fields}
			Expect(b.view.Follow(&trace.Event{Change: change}).Role).To(Equal(want))
		})
	},
	Entry("by the operator", trace.Updated, trace.Operator, oneField, detect.Charged),
	Entry("by the operator, of nothing", trace.Updated, trace.Operator, nil, detect.Rewrite),
	Entry("by the user", trace.Updated, trace.User, oneField, detect.Foreign),
	Entry("by settle", trace.Updated, trace.Settle, oneField, detect.Foreign),
	Entry("by a peer, without content", trace.Updated, trace.Peer, nil, detect.Irrelevant),
	Entry("that deletes the operator's object", trace.Deleted, trace.Actor(""), nil, detect.Charged),
	Entry("in which a peer deletes it", trace.Deleted, trace.Peer, nil, detect.Foreign),
)

var oneField = []trace.Field{{Path: "data.a", To: "1"}}
