package verdict_test

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

var _ = Describe("Check", func() {
	It("applies other bounds", func() {
		r := begin()
		r.install("a")
		r.loop(5, r.churn)
		Expect(r.again(nil)).To(end(verdict.Pass))
		Expect(r.again(func(h *trace.Header) { h.Bounds.MaxChanges = 4 })).To(HaveField("Status", verdict.Fail))
		Expect(r.again(func(h *trace.Header) { h.Bounds.SettleWithin = 3 * tick })).To(end(verdict.Fail, trace.OverBudget))
	})

	It("applies the thresholds of the trace", func() {
		r := begin()
		r.install("a")
		r.loop(-1, r.flip)
		Expect(r.again(nil)).To(end(verdict.Fail, trace.Fight))
		Expect(r.again(func(h *trace.Header) {
			h.Thresholds = trace.DefaultThresholds()
			h.Thresholds.MinReturns = 50
		})).To(end(verdict.Inconclusive))
	})

	It("does not pass a loop that was cut short, however wide the bound", func() {
		r := begin()
		r.install("a")
		r.loop(-1, r.flip)
		Expect(r.again(func(h *trace.Header) { h.Bounds.MaxChanges = 100 })).To(end(verdict.Inconclusive))
	})

	It("is not convinced by an end that the evidence no longer supports", func() {
		r := begin(accepting(trace.Accept{Class: trace.NotReady, Object: "Component/a"}))
		r.install("a")
		r.notReady()
		r.rest()
		Expect(r.result()).To(end(verdict.Pass, trace.NotReady))
		Expect(r.again(accepting()).Status).NotTo(Equal(verdict.Pass))
	})

	It("judges a truncated trace as far as it goes, and refuses a damaged one", func() {
		ending := func(err error) (verdict.Recording, error) {
			return verdict.Check(func(yield func(*trace.Event, error) bool) { begin().stored(yield); yield(nil, err) }, &verdict.EndStates{}, nil)
		}
		Expect(ending(trace.ErrTruncated)).To(And(HaveField("Truncated", true), HaveField("Scenarios", ConsistOf(end(verdict.Inconclusive)))))
		_, err := ending(errors.New("damaged"))
		Expect(err).To(MatchError("damaged"))
	})

	It("passes any writes within the bound, and fails any beyond it", func() {
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			writes := rapid.SliceOfN(rapid.IntRange(0, 2), 0, 25).Draw(t, "objects")
			r, counts, most := begin(), map[int]int{}, 0
			r.install("a")
			r.loop(len(writes), func(i int) {
				counts[writes[i]]++
				most = max(most, counts[writes[i]])
				r.set(configMap(strconv.Itoa(writes[i])), "data.a", strconv.Itoa(counts[writes[i]]%3))
			})
			NewWithT(t).Expect(r.result().Status).To(Equal(pick(most > 6, verdict.Fail, verdict.Pass)))
		})
	})

	It("gives the live verdict on any events in any order, and does not panic", func() {
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			r := begin(accepting(trace.Accept{Class: rapid.SampledFrom(trace.Classes()).Draw(t, "accepted"), Object: "*"}),
				func(h *trace.Header) {
					h.Bounds.MaxChanges, h.Bounds.MaxNoOpRate = small.Draw(t, "bound"), float64(small.Draw(t, "rate"))
					if n := small.Draw(t, "thresholds"); n < 1 {
						h.Thresholds = trace.Thresholds{MinSpin: n, StormHoldAfter: time.Duration(n), LoopFactor: n, Overtime: 1}
					}
				})
			for range 150 {
				r.now += rapid.SampledFrom([]time.Duration{0, tick, time.Second, time.Minute, -time.Second}).Draw(t, "pause")
				r.add(anyEvent(t))
			}
			r.Finish()
			states := &verdict.EndStates{}
			g := NewWithT(t)
			g.Expect(verdict.Check(r.stored, states, nil)).To(HaveField("Scenarios", r.Scenarios()))
			g.Expect(states.Differences()).To(Equal(r.states.Differences()))
		})
	})
})

var small = rapid.IntRange(-1, 3)

func anyEvent(t *rapid.T) trace.Event {
	text := func(from ...string) string { return rapid.SampledFrom(from).Draw(t, "text") }
	n, yes := func() int { return small.Draw(t, "n") }, func() bool { return rapid.Bool().Draw(t, "yes") }
	ref := rapid.SampledFrom([]trace.Ref{config, crd, widget, {}}).Draw(t, "ref")
	fields := []trace.Field{{Path: trace.Path(text("", "spec.a", "status.b")), From: text("", `"`, "1"), To: text("", `"`, "1")}}
	switch text("change", "change", "change", "sample", "sample", "request", "step", "end", "write", "read", "scenario") {
	case "change":
		return trace.Event{Change: &trace.Change{
			Op: trace.Op(text("updated", "created", "deleted", "listed", "")), Object: ref, UID: text("1", "2", ""), Actor: trace.Operator,
			Fields: fields[:max(0, min(n(), 1))], Owners: []string{text("1", "2"), ""}[:max(0, n()-1)], Terminating: yes(),
		}}
	case "sample":
		return trace.Event{Sample: &trace.Sample{Metered: yes(), Controllers: []trace.Controller{{Reconciles: 50 * n(), Errors: n(), Requeues: n()}}}}
	case "request":
		return trace.Event{Request: &trace.Request{Object: ref, Outcome: trace.Outcome(text("refused", "no-op", "changed")), Code: 400 + n()}}
	case "step":
		return trace.Event{Step: &trace.Step{
			Kind: trace.StepKind(text("action", "probe", "start", "observe")), On: []string{"a"}, Intent: trace.Intent{TopLevelDeleted: yes()}, MaxChanges: n(), Within: time.Duration(n()),
		}}
	case "end":
		return trace.Event{End: &trace.End{Settled: yes(), Unawaited: yes()}}
	case "write":
		return trace.Event{Write: &trace.Write{Object: ref, Verb: trace.Verb(text("create", "delete")), Plant: yes()}}
	case "read":
		return trace.Event{Read: &trace.Read{Object: ref, Fields: fields, Missing: yes()}}
	}
	return trace.Event{Scenario: &trace.Scenario{}}
}

// BenchmarkCheck reads and judges 100,000 small events.
func BenchmarkCheck(b *testing.B) {
	RegisterTestingT(b)
	r := begin()
	for step := 0; len(r.events) < 100_000; step++ {
		r.install(strconv.Itoa(step))
		r.loop(5, func(turn int) {
			for i := range 500 {
				r.request(configMap(strconv.Itoa(i)), trace.Changed, 200)
				r.set(configMap(strconv.Itoa(i)), "data.a", fmt.Sprint(step, turn))
			}
		})
	}
	Expect(r.result()).To(end(verdict.Pass))
	var file bytes.Buffer
	w := trace.NewWriter(&file)
	for _, e := range r.events {
		Expect(w.Write(&e)).To(Succeed())
	}
	Expect(w.Close()).To(Succeed())
	for b.Loop() {
		Expect(verdict.Check(trace.Events(bytes.NewReader(file.Bytes())), &verdict.EndStates{}, nil)).To(HaveField("Scenarios", HaveLen(1)))
	}
	b.ReportMetric(float64(b.N*len(r.events))/b.Elapsed().Seconds(), "events/s")
}

// BenchmarkManyFindings shows whether the cost of a finding grows with their number.
func BenchmarkManyFindings(b *testing.B) {
	RegisterTestingT(b)
	for _, n := range []int{2_000, 20_000} {
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			for b.Loop() {
				r := begin()
				r.probe()
				for i := range n {
					r.set(configMap(strconv.Itoa(i)), "data.a", "1")
				}
				r.rest()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/finding")
		})
	}
}
