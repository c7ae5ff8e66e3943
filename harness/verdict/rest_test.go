package verdict_test

import (
	"strconv"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

var _ = Describe("Rest", func() {
	var r *run
	BeforeEach(func() { r = begin() })
	// waited returns how much of the trace's time the open step needs.
	waited := func(act func(int)) time.Duration {
		from := r.now
		r.during(0, act)
		return r.now - from
	}
	idle := func(int) {}
	backingOff := func(act func()) func(int) {
		return func(i int) {
			if i&(i-1) == 0 {
				act()
				r.fail()
			}
		}
	}

	It("takes two equal samples after a reconcile", func() {
		r.install("a")
		Expect(waited(idle)).To(Equal(2 * tick))
		Expect(r.result().Steps[1]).To(And(HaveField("Status", verdict.Pass), HaveField("Transition", ">a")))
	})

	It("takes the quiet window when no reconcile has been seen", func() {
		r.ask(trace.Step{Text: "unanswered"})
		Expect(waited(idle)).To(Equal(10 * time.Second))
	})

	It("starts the quiet window again at a change, and leaves it out of the time taken", func() {
		r.unmetered()
		r.install("a")
		Expect(waited(func(i int) {
			if i == 100 {
				r.churn(i)
			}
		})).To(Equal(15 * time.Second))
		Expect(r.result().Steps[1].Took).To(Equal(5 * time.Second))
	})

	DescribeTable("is inconclusive, never a pass",
		func(story func()) {
			r.install("a")
			story()
			Expect(r.result()).To(And(end(verdict.Inconclusive), HaveField("Doubt", Not(BeEmpty()))))
		},
		Entry("with a worker that never finishes", func() { r.controller().Work = 1; r.rest() }),
		Entry("with a request for ever in flight", func() { r.sample.Busy = "a request is in flight"; r.rest() }),
		Entry("after a gap", func() { r.add(trace.Event{Gap: &trace.Gap{Resource: "pods", Reason: "expired"}}); r.rest() }),
		Entry("when the trace stops", func() { r.rest(); r.Finish() }),
		Entry("with no step", func() { r.add(trace.Event{Scenario: &trace.Scenario{}}) }),
		Entry("when the operator cannot start", func() {
			r.step(trace.Step{Kind: trace.Start})
			r.add(trace.Event{Process: &trace.Process{Name: operator, Exit: "exit status 1"}})
			r.rest()
		}),
	)

	Context("with a crowd of objects terminating", func() {
		const crowd = 500
		member := func(i int) trace.Ref { return configMap("member" + strconv.Itoa(i)) }
		terminate := func(ref trace.Ref) {
			r.change(trace.Change{Object: ref, Writer: trace.Manager, Terminating: true}, "metadata.finalizers", "example.com/hold")
		}
		BeforeEach(func() {
			r = begin(accepting(trace.Accept{Class: trace.StuckDeletion, Object: "ConfigMap/*"}))
			r.install("a")
			for i := range crowd {
				terminate(member(i))
			}
		})

		It("waits for them as a whole while they go, and passes", func() {
			Expect(r.look().Reason).To(ContainSubstring("more than 100 objects"))
			r.during(0, func(i int) { r.remove(member(i)) })
			Expect(r.result().Status).To(Equal(verdict.Pass))
		})

		It("finds the one that is stuck among those that are accepted", func() {
			terminate(widget)
			r.rest()
			result := r.result()
			Expect(result.Failing()).To(ConsistOf(And(HaveField("Class", trace.StuckDeletion), HaveField("Object", widget))))
		})
	})

	DescribeTable("judges a step that does not wait by the samples that it gets",
		func(act func(i int), status verdict.Status, classes ...trace.Class) {
			r.uninstall("a")
			r.change(trace.Change{Object: widget, Writer: trace.Manager, Terminating: true}, "metadata.finalizers", "example.com/hold")
			for i := 0; r.objects[widget] != nil && !r.look().Done; i++ {
				act(i)
			}
			r.add(trace.Event{End: &trace.End{Unawaited: true}})
			Expect(r.result()).To(And(end(status, classes...), HaveField("Steps", HaveExactElements(Not(BeZero()), HaveField("Status", status)))))
		},
		Entry("when the object goes", func(i int) { r.remove(pick(i == 100, widget, config)) }, verdict.Pass),
		Entry("when it stays", idle, verdict.Fail, trace.StuckDeletion),
		Entry("when the operator loops meanwhile", func(i int) { r.flip(i) }, verdict.Fail, trace.Fight),
		Entry("when the operator never stops trying", func(int) { r.sample.Traffic++ }, verdict.Inconclusive),
	)

	It("puts a finding above a gap", func() {
		r.install("a")
		r.add(trace.Event{Gap: &trace.Gap{Resource: "pods"}})
		r.loop(-1, r.flip)
		Expect(r.result()).To(end(verdict.Fail, trace.Fight))
	})

	It("does not forget a gap from before the scenario", func() {
		r = open()
		r.add(trace.Event{Gap: &trace.Gap{Resource: "pods", Reason: "500"}})
		r.scenario(trace.Scenario{})
		Expect(append(r.Unchecked(), r.result().Doubt)).To(ContainElement(ContainSubstring("pods")))
	})

	It("does not count time in which settle itself stood still", func() {
		r.install("a")
		r.now += 5 * time.Minute
		r.rest()
		Expect(r.result()).To(end(verdict.Pass))
	})

	It("blames a controller in backoff, with its error, and not the component that waits for it", func() {
		r.install("a")
		r.notReady()
		r.during(0, backingOff(func() { r.add(trace.Event{Log: &trace.Log{Text: "ERROR no database"}}) }))
		Expect(r.result().Findings).To(ConsistOf(And(
			HaveField("Class", trace.NotReady), HaveField("Object.Kind", "Controller"), HaveField("Evidence", ContainElement("ERROR no database")),
		)))
	})

	It("does not take one conflict on each of many objects for one long backoff", func() {
		r.install("a")
		r.churn(0)
		r.controller().Reconciles, r.controller().Errors = 61, 30
		Expect(waited(idle)).To(BeNumerically("<", 3*time.Second))
		Expect(r.result()).To(end(verdict.Pass))
	})

	It("blames an object that keeps failing while others of its controller succeed", func() {
		r.install("a")
		r.controller().Reconciles, r.controller().Errors = 10, 3 // Its first retries come within one tick.
		r.during(0, backingOff(r.reconcile))
		Expect(r.result()).To(end(verdict.Fail, trace.NotReady))
	})

	It("does not take a periodic requeue for backoff", func() {
		r.install("a")
		r.during(2*time.Minute, func(i int) { r.controller().Reconciles = 1 + i/20 })
		Expect(r.result()).To(end(verdict.Pass))
	})

	It("forgets an error that turns out to be terminal", func() {
		r.install("a")
		r.fail()
		r.look()
		r.controller().Errors--
		r.rest()
		Expect(r.result()).To(end(verdict.Pass))
	})

	DescribeTable("puts rejected-write above not-ready",
		func(code int) {
			r.install("a")
			r.notReady()
			r.during(0, backingOff(func() { r.request(crd, trace.Refused, code) }))
			Expect(r.result()).To(end(verdict.Fail, trace.RejectedWrite))
		},
		Entry(nil, 403), Entry(nil, 409), Entry(nil, 422), Entry(nil, 500),
	)

	It("finds a write that a broken webhook keeps failing, without metrics", func() {
		r.unmetered()
		r.install("a")
		r.during(0, backingOff(func() { r.request(widget, trace.Refused, 500) }))
		Expect(r.result()).To(end(verdict.Fail, trace.RejectedWrite))
	})
})

var _ = DescribeTable("A quiet window that the operator's pace has shortened", func(metered bool, want time.Duration) {
	r := begin()
	r.ask(trace.Step{Text: "I install a", On: []string{"a"}, QuietFor: 2 * time.Second})
	if !metered {
		r.unmetered()
	}
	began := r.now
	r.during(0, func(i int) {
		if i == 10 {
			r.sample.Traffic++
		}
		if i == 20 {
			Expect(r.Progress().LongestPause).To(BeNumerically("~", 10*tick, tick))
		}
	})
	Expect(r.now - began).To(BeNumerically("~", want, 2*tick))
},
	Entry("counts without metrics", false, 2*time.Second),
	Entry("does not where they show that it has not answered", true, 10*time.Second),
)

var _ = DescribeTable("A status that goes back and forth", func(rolling bool, want verdict.Status) {
	r := begin()
	r.install("a")
	r.loop(40, func(i int) {
		if rolling {
			r.change(trace.Change{Object: trace.Ref{Kind: "Pod", Name: "p"}, Writer: "kubelet"}, "status.phase", strconv.Itoa(i))
		}
		r.set(widget, "status.ready", strconv.Itoa(i%2))
	})
	Expect(r.result().Status).To(Equal(want))
},
	Entry("follows a rolling update", true, verdict.Pass),
	Entry("is a fight without one", false, verdict.Fail),
)

var _ = DescribeTable("A controller that backs off", func(errors int, want verdict.Status) {
	r := begin()
	r.install("a")
	retries := 0
	r.during(0, func(i int) {
		if i < 1<<retries/10 {
			return
		}
		if retries++; retries <= errors {
			r.fail()
			return
		}
		r.reconcile()
		r.controller().Requeues++
	})
	Expect(r.result().Status).To(Equal(want))
},
	Entry("is only waiting if requeues follow its one error", 1, verdict.Pass),
	Entry("is failing if the errors go on", 100, verdict.Fail),
)
