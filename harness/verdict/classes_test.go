package verdict_test

import (
	"fmt"
	"strconv"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

// turns is how long a loop goes on: for ever if it is a fault, and briefly if not.
func turns(faulty bool) int { return pick(faulty, -1, 3) }

func pick[T any](faulty bool, bad, good T) T {
	if faulty {
		return bad
	}
	return good
}

var size = trace.Field{Path: "spec.size", To: "3"}

// afterPlanting reads a planted object back in a later step.
func afterPlanting(bad trace.Read) func(*run, bool) {
	return func(r *run, faulty bool) {
		r.plant(size)
		r.rest()
		r.install("b")
		bad.Object = widget
		r.read(pick(faulty, bad, trace.Read{Object: widget, Fields: []trace.Field{size}}))
		r.rest()
	}
}

func expecting(class trace.Class) func(*run, bool) {
	return func(r *run, faulty bool) {
		r.rest()
		r.add(trace.Event{Expectation: &trace.Expectation{Class: class, Object: widget, Text: "differs", Fields: []trace.FieldCheck{
			{Path: "spec.size", Comparison: trace.Is, Want: "3", Got: strconv.Itoa(pick(faulty, 4, 3))},
		}}})
	}
}

var _ = DescribeTable("A class is found with its fault, and not without",
	func(class trace.Class, story func(r *run, faulty bool)) {
		for _, faulty := range []bool{true, false} {
			r := begin()
			r.install("a")
			story(r, faulty)
			live := r.result()
			Expect(live).To(pick(faulty, end(verdict.Fail, class), end(verdict.Pass)))
			Expect(live.Findings).NotTo(ContainElement(HaveField("Fix", "")))
			Expect(r.again(nil)).To(Equal(live))
		}
	},
	Entry("two owners", trace.Fight, func(r *run, faulty bool) { r.loop(turns(faulty), r.flip) }),
	Entry("clobbering the control plane", trace.Fight, func(r *run, faulty bool) {
		r.loop(turns(faulty), func(int) {
			r.set(crd, "spec.caBundle", "none")
			r.change(trace.Change{Object: crd, Writer: trace.ControllerManager}, "spec.caBundle", "injected")
		})
	}),
	Entry("a condition that flaps", trace.Fight, func(r *run, faulty bool) {
		r.loop(turns(faulty), func(i int) { r.set(widget, "status.ready", strconv.FormatBool(i%2 == 0), "status.since", stamp(i)) })
	}),
	Entry("a request id", trace.Churn, func(r *run, faulty bool) { r.loop(turns(faulty), r.churn) }),
	Entry("a status timestamp", trace.Churn, func(r *run, faulty bool) {
		r.loop(turns(faulty), func(i int) { r.set(widget, "status.checked", stamp(i)) })
	}),
	Entry("a list built from a map", trace.Churn, func(r *run, faulty bool) {
		r.loop(turns(faulty), func(i int) { r.set(widget, "spec.items (order)", strconv.Itoa(i%2)) })
	}),
	Entry("a password minted on each reconcile", trace.NotIdempotent, func(r *run, faulty bool) {
		r.loop(1, r.churn)
		r.probe()
		r.churn(pick(faulty, 1, 0))
		r.rest()
	}),
	Entry("a child rebuilt", trace.RecreateLoop, func(r *run, faulty bool) {
		r.loop(turns(faulty), func(int) { r.remove(config); r.set(config, "data.a", "1") })
	}),
	Entry("writes that change nothing", trace.WriteStorm, func(r *run, faulty bool) {
		r.loop(pick(faulty, -1, 40), func(int) { r.request(config, trace.NoOp, 200) })
	}),
	Entry("reconciles with no cause", trace.WriteStorm, func(r *run, faulty bool) {
		r.loop(pick(faulty, -1, 40), func(int) { r.controller().Reconciles += 10 })
	}),
	Entry("an invalid object", trace.RejectedWrite, func(r *run, faulty bool) {
		r.request(crd, trace.Refused, 422)
		r.loop(1, func(int) { r.request(pick(faulty, config, crd), trace.Changed, 200) })
	}),
	Entry("a generated name on each reconcile", trace.UnboundedGrowth, func(r *run, faulty bool) {
		r.loop(pick(faulty, -1, 100), func(i int) { r.set(configMap(fmt.Sprint("child-", i)), "data.a", "1") })
	}),
	Entry("too many changes", trace.OverBudget, func(r *run, faulty bool) { r.loop(pick(faulty, 7, 6), r.churn) }),
	Entry("too slow", trace.OverBudget, func(r *run, faulty bool) {
		r.during(0, func(i int) {
			r.sample.Busy = pick(time.Duration(i)*tick < pick(faulty, 61*time.Second, 59*time.Second), "busy", "")
		})
	}),
	Entry("a component", trace.NotReady, func(r *run, faulty bool) {
		r.notReady()
		r.during(0, func(i int) {
			if !faulty && i == 1000 {
				r.sample.Waiting = nil
			}
		})
	}),
	Entry("a crash", trace.NotReady, func(r *run, faulty bool) {
		r.add(trace.Event{Process: &trace.Process{Name: operator, Exit: pick(faulty, "exit status 2", "")}})
		r.rest()
	}),
	Entry("a user's object", trace.DataLoss, afterPlanting(trace.Read{Missing: true})),
	Entry("a pruned field", trace.DataLoss, afterPlanting(trace.Read{})),
	Entry("unmanaged taken for removed", trace.DataLoss, func(r *run, faulty bool) {
		r.loop(1, r.flip)
		r.ask(trace.Step{Text: "I leave a unmanaged", Unmanaged: "a"})
		r.loop(1, func(int) { r.remove(pick(faulty, config, widget)) })
	}),
	Entry("an object left with its dependent", trace.Leak, func(r *run, faulty bool) {
		r.set(config, "data.a", "1")
		r.change(trace.Change{Object: widget, Writer: operator, Owners: []string{r.objects[config].uid}}, "spec.a", "1")
		r.rest()
		r.uninstall("a")
		r.loop(pick(faulty, 0, 1), func(int) { r.remove(config); r.remove(widget) })
	}),
	Entry("a finalizer", trace.StuckDeletion, func(r *run, faulty bool) {
		r.set(widget, "metadata.finalizers", "example.com/hold")
		r.change(trace.Change{Object: widget, Terminating: true}, "metadata.deletionTimestamp", stamp(0))
		r.during(0, func(i int) {
			if !faulty && i == 200 {
				r.remove(widget)
			}
		})
	}),
	Entry("a version that cannot be read", trace.BrokenCRD, func(r *run, faulty bool) {
		r.read(trace.Read{Object: crd, Version: "v1", Error: pick(faulty, "conversion failed", "")})
		r.rest()
	}),
	Entry("a frozen default", trace.StaleDefault, expecting(trace.StaleDefault)),
	Entry("a pinned tag cleaned away", trace.UserValueLost, expecting(trace.UserValueLost)),
	Entry("a planted value replaced", trace.UserValueLost, afterPlanting(trace.Read{Fields: []trace.Field{{Path: size.Path, To: "1"}}})),
)

var _ = It("reports a fight at the bound, with its field, values, writers and step", func() {
	r := begin()
	r.install("a")
	r.loop(-1, r.flip)
	Expect(r.result().Findings).To(ConsistOf(And(
		HaveField("Object", config), HaveField("Step", "I install a"), HaveField("Summary", HavePrefix("changed 7 times")),
		HaveField("Fields", []verdict.FieldValues{{Path: "data.owner", Values: []string{"a", "b"}}}),
		HaveField("Writers", []string{operator}), HaveField("Controllers", []string{"main"}), HaveField("Period", tick),
	)))
})

var _ = It("accounts for each definition of a CRD, and shows the busiest object first", func() {
	const generator = "metadata.annotations[controller-gen.kubebuilder.io/version]"
	r := begin()
	r.install("a")
	r.flip(0)
	for _, version := range []string{"v0.16.2", "v0.12.0", "v0.16.2"} {
		r.set(crd, generator, version)
	}
	Expect(r.Activity()).To(HaveExactElements(And(HaveField("Object", crd), HaveField("Changes", 3)), HaveField("Object", config)))
	r.rest()
	Expect(r.result().CRDs).To(ConsistOf(And(
		HaveField("Changes", 3), HaveField("Paths", []trace.Path{generator}),
		HaveField("Versions", HaveExactElements(HaveField("ControllerGen", "v0.16.2"), HaveField("ControllerGen", "v0.12.0"))),
	)))
})
