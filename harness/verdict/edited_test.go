package verdict_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

var _ = Describe("An edited spec", func() {
	var r *run
	BeforeEach(func() { r = open() })
	servers := trace.Ref{Group: "apps", Kind: "StatefulSet", Namespace: "ns", Name: "servers"}
	nothing := func() {}
	// install brings up the widget, with the edits of that digest from the start.
	install := func(s trace.Scenario, edits string, act func()) {
		r.scenario(s)
		r.ask(trace.Step{Text: "I install a", On: []string{"a"}, Intent: trace.Intent{Edits: edits}})
		r.change(trace.Change{Object: widget, Writer: trace.Manager}, "spec.size", "size-"+edits)
		r.reconcile()
		r.set(config, "data.size", "small")
		r.set(servers, "spec.template.image", "old")
		r.set(widget, "status.conditions[Ready].status", "True")
		act()
		r.rest()
	}
	edit := func(edits string, act func()) {
		r.ask(trace.Step{Text: "I set size", Intent: trace.Intent{Edits: edits}, Edit: trace.Edit{Object: widget, Paths: []trace.Path{"spec.size"}}})
		r.change(trace.Change{Object: widget, Writer: trace.Manager}, "spec.size", "size-"+edits)
		r.reconcile()
		act()
		r.rest()
	}
	// compare installs, edits, and then installs the edited spec twice.
	compare := func(before, edited, fresh func()) []verdict.Difference {
		install(trace.Scenario{Name: "edited"}, "", before)
		edit("b", edited)
		for range 2 {
			install(trace.Scenario{Purpose: trace.Replay}, "b", func() { before(); fresh() })
		}
		return r.states.Differences()
	}
	grows := func() { r.set(config, "data.size", "large") }
	also := func(ref trace.Ref, pairs ...string) func() { return func() { grows(); r.set(ref, pairs...) } }
	warns := func(text string) func() {
		return func() { r.add(trace.Event{Log: &trace.Log{Source: "event", Object: widget, Text: text}}) }
	}
	notApplied := func(ref trace.Ref) OmegaMatcher {
		return ConsistOf(And(HaveField("Class", trace.EditNotApplied), HaveField("Object", ref), HaveField("Warning", false)))
	}

	It("names the spec's field and the child's", func() {
		Expect(compare(nothing, nothing, grows)).To(ConsistOf(And(
			HaveField("Summary", ContainSubstring("the edit of spec.size")),
			HaveField("Fields", []verdict.FieldValues{{Path: "data.size", Values: []string{"large", "small"}}}),
		)))
	})

	It("is compared with the state before it once it is undone", func() {
		install(trace.Scenario{}, "", nothing)
		install(trace.Scenario{}, "", nothing)
		edit("b", func() { r.set(configMap("extra"), "data.a", "1") })
		edit("", nothing)
		Expect(r.states.Differences()).To(notApplied(configMap("extra")))
	})

	It("gives a warning if it changes nothing anywhere", func() {
		Expect(compare(nothing, nothing, nothing)).To(ConsistOf(And(HaveField("Object", widget), HaveField("Warning", true))))
	})

	DescribeTable("gives nothing",
		func(edited func()) { Expect(compare(nothing, edited, grows)).To(BeEmpty()) },
		Entry("if it is applied", grows),
		Entry("for the time of a restart", also(servers, "spec.template.metadata.annotations.changed", stamp(1))),
		Entry("for a hash of the inputs", also(servers, "metadata.annotations.input-hash", "12345")),
		Entry("for a condition that records an update", also(widget, "status.conditions[Updating].status", "False")),
		Entry("for a Job that has run", also(trace.Ref{Group: "batch", Kind: "Job", Namespace: "ns", Name: "migrate"}, "spec.a", "1")),
		Entry("if a warning Event refuses it", warns("Warning Unsupported: it cannot grow")),
		Entry("if a condition does", func() { r.set(widget, "status.conditions[Degraded].status", "True") }),
		Entry("if a phase does", func() { r.set(widget, "status.phase", "Failed") }),
	)

	DescribeTable("takes for no answer",
		func(before, edited func()) { Expect(compare(before, edited, grows)).To(notApplied(config)) },
		Entry("a warning that came before it too", warns("Warning Old: as ever"), warns("Warning Old: as ever")),
		Entry("a conflict", nothing, warns("Warning Failed: the object has been modified")),
		Entry("good news", nothing, func() {
			r.set(widget, "status.conditions[NoErrors].status", "True", "status.conditions[NoErrors].reason", "NoErrors")
		}),
	)

	It("takes a claim that has grown in place of its template", func() {
		const size = "spec.volumeClaimTemplates[data].spec.resources.requests.storage"
		claim := trace.Ref{Kind: "PersistentVolumeClaim", Namespace: "ns", Name: "data"}
		small, large := func() { r.set(servers, size, "1Gi") }, func() { r.set(servers, size, "2Gi") }
		Expect(compare(small, nothing, large)).To(notApplied(servers))
		r = open()
		Expect(compare(small, func() { r.set(claim, "spec.resources.requests.storage", "2Gi") }, large)).To(BeEmpty())
	})

	It("blames a workload that lags only if the resource was up", func() {
		rolls := func() { r.set(servers, "spec.template.image", "new") }
		Expect(compare(nothing, nothing, rolls)).To(notApplied(servers))
		r = open()
		Expect(compare(func() { r.set(widget, "status.phase", "Creating") }, nothing, func() { rolls(); grows() })).To(notApplied(config))
	})

	DescribeTable("over which the operator fails",
		func(s trace.Scenario, answer func(), status verdict.Status) {
			install(s, "", nothing)
			edit("b", func() { r.request(servers, trace.Refused, 422); answer() })
			Expect(r.result().Status).To(Equal(status))
		},
		Entry("fails a written scenario", trace.Scenario{}, warns("Warning Bad: no"), verdict.Fail),
		Entry("fails a generated test", trace.Scenario{Part: trace.Edits}, nothing, verdict.Fail),
		Entry("unless it answers", trace.Scenario{Part: trace.Edits}, warns("Warning Bad: no"), verdict.Pass),
		Entry("lets a trial go on", trace.Scenario{Part: trace.Edits, Purpose: trace.Trial}, nothing, verdict.Pass),
	)

	It("passes no assertion about its state while it stands refused", func() {
		for _, undone := range []bool{false, true} {
			install(trace.Scenario{}, "", nothing)
			edit("b", warns("Warning Unsupported: it cannot grow"))
			if undone {
				edit("", nothing)
			}
			r.add(trace.Event{Expectation: &trace.Expectation{None: []trace.Class{trace.OrderDependence}}})
			Expect(r.result().Status).To(Equal(pick(undone, verdict.Pass, verdict.Inconclusive)))
		}
	})
})

var _ = Describe("Two instances", func() {
	second := trace.Ref{Group: widget.Group, Kind: widget.Kind, Namespace: "ns", Name: "second"}
	// together runs each alone twice, and then both. The operator writes for those that are there, in their order.
	together := func(writes func(r *run, names ...string)) []verdict.Difference {
		r := open()
		for _, names := range [][]string{{"mine"}, {"mine"}, {"second"}, {"second"}, {"mine", "second"}} {
			r.scenario(trace.Scenario{})
			for i, name := range names {
				step := trace.Step{Text: "I install a", On: []string{"a"}}
				if name == second.Name {
					step = trace.Step{Text: "I add a second a", Intent: trace.Intent{Second: trace.Second{Component: "a"}}, Edit: trace.Edit{Object: second}}
				}
				r.ask(step)
				r.reconcile()
				r.set(configMap("of-"+name), "data.owner", name)
				writes(r, names[:i+1]...)
				r.rest()
			}
		}
		return r.states.Differences()
	}

	DescribeTable("collide",
		func(writes func(*run, ...string), ref trace.Ref) {
			Expect(together(writes)).To(ConsistOf(And(HaveField("Class", trace.Collision), HaveField("Object", ref))))
		},
		Entry("where the last one wins", func(r *run, names ...string) { r.set(config, "data.for", names[len(names)-1]) }, config),
		Entry("where the first does", func(r *run, names ...string) { r.set(config, "data.for", names[0]) }, config),
		Entry("where one takes the other's object away", func(r *run, names ...string) {
			if len(names) == 2 {
				r.remove(configMap("of-mine"))
			}
		}, configMap("of-mine")),
	)

	DescribeTable("do not collide",
		func(writes func(*run, ...string)) { Expect(together(writes)).To(BeEmpty()) },
		Entry("in an object that is the same for both", func(r *run, _ ...string) { r.set(config, "data.for", "all") }),
		Entry("in one that lists both", func(r *run, names ...string) {
			r.set(config, "data.for", strings.Join(names, ","))
		}),
	)
})
