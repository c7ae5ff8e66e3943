package verdict_test

import (
	"slices"
	"strconv"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

// inject records a disturbance as far as the given phases.
func (r *run) inject(kind trace.DisturbanceKind, object trace.Ref, phases ...trace.Phase) {
	number := len(r.Current().Disturbances)
	for _, phase := range append([]trace.Phase{trace.Armed}, phases...) {
		r.add(trace.Event{Injection: &trace.Injection{Number: number, Text: string(kind), Kind: kind, Phase: phase, Object: object}})
	}
}

var _ = Describe("A disturbed run", func() {
	var (
		r           *run
		runs        int
		token, twin = trace.Ref{Kind: "Secret", Name: "token"}, trace.Ref{Kind: "Secret", Name: "copy"}
		claim       = trace.Ref{Kind: "PersistentVolumeClaim", Name: "data"}
	)
	BeforeEach(func() { r = open() })
	random := func() string { runs++; return "random-" + strconv.Itoa(runs) }
	deletes := func(ref trace.Ref) {
		r.add(trace.Event{Request: &trace.Request{Verb: "delete", Object: ref, Outcome: trace.Changed}})
		r.remove(ref)
	}
	// compare installs a twice as it is and once with a crash.
	compare := func(act func(disturbed bool)) (summaries []string) {
		for i := range 3 {
			r.scenario(trace.Scenario{Purpose: pick(i < 2, trace.Rehearsal, trace.Test), Rehearsed: i == 2})
			r.install("a")
			if i == 2 {
				r.inject(trace.KillAfter, config, trace.Fired)
			}
			act(i == 2)
			r.rest()
		}
		Expect(r.result()).To(end(verdict.Pass))
		Expect(r.states.Unexplained(false)).To(BeEmpty())
		for _, d := range r.states.Differences() {
			Expect(d).To(And(HaveField("Class", trace.CrashUnsafe), HaveField("Disturbed", true)))
			summaries = append(summaries, d.Object.Name+" "+d.Summary)
		}
		return summaries
	}

	It("may differ in random values, in a time that says what happened, and in what it tidies away", func() {
		Expect(compare(func(disturbed bool) {
			value := random()
			r.set(token, "data.value", value)
			r.set(twin, "data.value", value)
			r.set(config, "data.a", "1")
			if disturbed {
				r.set(config, "metadata.annotations.restartedAt", stamp(3))
				r.set(configMap("extra"), "data.a", "1")
				deletes(configMap("extra"))
			}
		})).To(BeEmpty())
	})

	DescribeTable("is blamed for", func(act func(disturbed bool), want string) { Expect(compare(act)).To(ConsistOf(HavePrefix(want))) },
		Entry("a missing object", func(disturbed bool) {
			if !disturbed {
				r.set(config, "data.a", "1")
			}
		}, "config is missing"),
		Entry("another value", func(disturbed bool) { r.set(config, "data.a", strconv.FormatBool(disturbed)) }, "config ends differently"),
		Entry("an object that is deleted and rebuilt", func(disturbed bool) {
			if r.set(config, "data.a", "1"); disturbed {
				deletes(config)
				r.set(config, "data.a", "1")
			}
		}, "config was deleted 1 time"),
		Entry("a stored value that is replaced", func(disturbed bool) {
			if r.set(token, "data.value", random()); disturbed {
				r.set(token, "data.value", random())
			}
		}, "token had a stored value replaced"),
		Entry("copies that disagree", func(disturbed bool) {
			value := random()
			r.set(twin, "data.value", value)
			r.set(token, "data.value", pick(disturbed, random(), value))
		}, "token no longer agrees with Secret/copy"),
		Entry("a write to somebody else's object that is left out", func(disturbed bool) {
			if r.change(trace.Change{Object: claim, Writer: trace.ControllerManager}, "spec.size", "10Gi"); !disturbed {
				r.set(claim, "spec.size", "15Gi")
			}
		}, "data ends differently"),
	)

	It("of an exploration only warns until its case has shown the difference twice", func() {
		var failing []int
		for i := range 4 {
			r.scenario(trace.Scenario{Name: strconv.Itoa(i), Part: trace.Crashes, Footprints: i < 2})
			r.install("a")
			if i >= 2 {
				r.inject(trace.KillAfter, config, trace.Fired)
			}
			r.set(config, "data.a", strconv.FormatBool(i >= 2))
			r.rest()
			failing = append(failing, len(slices.DeleteFunc(r.states.Differences(), func(d verdict.Difference) bool { return d.Warning })))
		}
		Expect(failing).To(Equal([]int{0, 0, 0, 1}))
	})

	DescribeTable("that never gets ready", func(rehearsed bool, class trace.Class) {
		r.scenario(trace.Scenario{Rehearsed: rehearsed})
		r.install("a")
		r.inject(trace.FailRequest, config, trace.Fired)
		r.notReady()
		r.rest()
		Expect(r.result()).To(end(verdict.Fail, class))
		Expect(r.again(nil)).To(end(verdict.Fail, class))
	},
		Entry("is put down to the disturbance once it has passed without", true, trace.ErrorUnsafe),
		Entry("is only not-ready otherwise", false, trace.NotReady),
	)

	It("asks for a reconcile in place of a retry, even if the error was counted together with a success", func() {
		r.scenario(trace.Scenario{})
		r.install("a")
		r.inject(trace.FailRequest, config, trace.Fired)
		r.look()
		Expect(r.NeedsReconcile()).To(BeFalse())
		r.reconcile()
		r.fail()
		r.look()
		Expect(r.NeedsReconcile()).To(BeTrue())
	})

	It("does not pass if its disturbance never fired", func() {
		r.scenario(trace.Scenario{})
		r.inject(trace.KillAfter, config)
		r.install("a")
		r.rest()
		Expect(r.result()).To(And(end(verdict.Inconclusive), HaveField("Doubt", `"kill-after" never fired`)))
	})

	It("gives no verdict while a watch is held, and does not count what the operator did meanwhile", func() {
		r.scenario(trace.Scenario{})
		r.install("a")
		r.inject(trace.HoldWatch, config, trace.Held)
		for i := range 20 {
			r.flip(i)
			r.request(claim, trace.Refused, 422)
			Expect(r.look()).To(And(HaveField("AtRest", false), HaveField("Done", false)))
		}
		r.add(trace.Event{Injection: &trace.Injection{Kind: trace.HoldWatch, Phase: trace.Released}})
		r.request(claim, trace.Refused, 422)
		r.rest()
		Expect(r.result()).To(end(verdict.Pass))
	})
})

var _ = DescribeTable("Drift is graded",
	func(owned, timer bool, repaired string, want types.GomegaMatcher) {
		r := begin()
		r.install("a")
		r.set(widget)
		child := trace.Change{Object: config, Writer: operator}
		if owned {
			child.Owners = []string{r.objects[widget].uid}
		}
		sleep := func() {
			if timer {
				r.controller().Timers++
			}
		}
		r.change(child, "data.a", "1")
		sleep()
		r.rest()

		r.step(trace.Step{Kind: trace.Action, Text: "drift"})
		r.inject(trace.DeleteChild, config, trace.Fired)
		r.remove(config)
		if repaired == "at once" {
			r.change(child, "data.a", "1")
		}
		r.look()
		if r.look(); !r.Progress().AtRest {
			Expect(r.NeedsReconcile()).To(BeTrue())
			r.restart(true)
			r.reconcile()
			sleep()
		}
		if repaired == "after a restart" {
			r.change(child, "data.a", "1")
		}
		r.rest()
		Expect(r.result()).To(want)
	},
	Entry("as repaired at once", true, false, "at once", end(verdict.Pass)),
	Entry("as repaired on a timer", true, true, "after a restart", end(verdict.Pass)),
	Entry("as repaired only by a restart", true, false, "after a restart", end(verdict.Fail, trace.NotRepaired)),
	Entry("as never repaired, timer or not", true, true, "never", end(verdict.Fail, trace.NotRepaired)),
	Entry("as a warning, for what has no owner and is never made again", false, false, "never", end(verdict.Pass, trace.NotRepaired)),
)

var _ = DescribeTable("A peer's change to the operator's own field",
	func(reverts int, want types.GomegaMatcher) {
		r := begin()
		r.install("a")
		r.set(config, "spec.replicas", "1")
		r.rest()
		r.step(trace.Step{Kind: trace.Action, Text: "peer"})
		r.add(trace.Event{Injection: &trace.Injection{Kind: trace.PeerWrite, Phase: trace.Armed, Object: config, Insists: true}})
		r.add(trace.Event{Injection: &trace.Injection{Kind: trace.PeerWrite, Phase: trace.Fired, Object: config, Insists: true}})
		for range reverts {
			r.change(trace.Change{Object: config, Writer: trace.PeerManager}, "spec.replicas", "2")
			r.set(config, "spec.replicas", "1")
		}
		r.rest()
		Expect(r.result()).To(want)
	},
	Entry("may be set back once", 1, end(verdict.Pass)),
	Entry("is a fight that names both if that goes on", 3,
		And(end(verdict.Fail, trace.Fight), HaveField("Findings", ConsistOf(HaveField("Writers", ConsistOf(operator, trace.PeerManager)))))),
)
