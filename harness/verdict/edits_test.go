package verdict_test

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

// editor is a run whose steps carry the user's edits.
type editor struct {
	*run

	edits string
}

func (e *editor) do(s trace.Step, act func()) {
	s.Edits = e.edits
	e.ask(s)
	e.reconcile()
	act()
	e.rest()
}

func (e *editor) on(name string, act func()) {
	e.do(trace.Step{Text: "I install " + name, On: []string{name}}, act)
}

func (e *editor) off(name string, act func()) {
	e.do(trace.Step{Text: "I uninstall " + name, Off: []string{name}}, act)
}

func (e *editor) edit(verb trace.Verb, ref trace.Ref, act func()) {
	e.edits += string(verb) + ref.Name
	e.do(trace.Step{Text: string(verb) + " " + ref.Name}, func() {
		if verb == trace.VerbDelete {
			e.remove(ref)
		} else {
			e.change(trace.Change{Object: ref, Writer: trace.Manager}, "spec.edit", e.edits)
		}
		e.add(trace.Event{Write: &trace.Write{Verb: verb, Object: ref}})
		act()
	})
}

var _ = Describe("After an edit", func() {
	var e *editor
	BeforeEach(func() { e = &editor{run: begin()} })
	mine := configMap("mine")
	nothing := func() {}
	makes := func() { e.set(config, "data.a", "1") }
	removes := func() { e.remove(config) }
	target := func() { e.change(trace.Change{Object: widget, Writer: trace.Manager}, "spec.a", "1") }

	DescribeTable("a leak is found, and nothing else",
		func(story func(cleanUp func())) {
			story(removes)
			Expect(e.result()).To(end(verdict.Pass))
			e = &editor{run: begin()}
			story(nothing)
			Expect(e.result()).To(end(verdict.Fail, trace.Leak))
		},
		Entry("when an object was applied before the install", func(cleanUp func()) {
			e.edit(trace.VerbCreate, mine, nothing)
			e.on("a", makes)
			e.off("a", cleanUp)
		}),
		Entry("when one was applied after it", func(cleanUp func()) {
			e.on("a", makes)
			e.edit(trace.VerbCreate, mine, nothing)
			e.off("a", cleanUp)
		}),
		Entry("when the leak was deleted and repaired", func(cleanUp func()) {
			e.on("a", makes)
			e.edit(trace.VerbDelete, config, makes)
			e.off("a", cleanUp)
		}),
		Entry("when it was made for a patch of a resource that is gone", func(cleanUp func()) {
			e.on("a", target)
			e.edit(trace.VerbUpdate, widget, makes)
			e.off("a", func() { e.remove(widget); cleanUp() })
		}),
		Entry("when it was made for an applied object that is gone", func(cleanUp func()) {
			e.on("a", nothing)
			e.edit(trace.VerbCreate, mine, makes)
			e.on("b", nothing)
			e.off("b", nothing)
			e.edit(trace.VerbDelete, mine, cleanUp)
		}),
	)

	DescribeTable("there is no leak",
		func(story func()) {
			story()
			Expect(e.result()).To(end(verdict.Pass))
		},
		Entry("in what an applied object gets from a later install", func() {
			e.on("a", nothing)
			e.off("a", nothing)
			e.edit(trace.VerbCreate, mine, nothing)
			e.on("a", makes)
		}),
		Entry("in what an applied object keeps after an uninstall", func() {
			e.on("a", nothing)
			e.edit(trace.VerbCreate, mine, makes)
			e.off("a", nothing)
		}),
		Entry("in a child that is back because a reinstall has undone a patch", func() {
			e.on("a", func() { target(); makes() })
			e.edit(trace.VerbUpdate, widget, removes)
			e.off("a", func() { e.remove(widget) })
			e.on("a", func() { target(); makes() })
		}),
	)

	DescribeTable("an end state is compared with a replay",
		func(differs bool) {
			for _, purpose := range []trace.Purpose{trace.Test, trace.Replay, trace.Replay} {
				Expect(e.states.Differences()).To(BeEmpty())
				e.scenario(trace.Scenario{Purpose: purpose})
				e.edits = ""
				e.edit(trace.VerbCreate, mine, nothing)
				order := []string{"a", "b"}
				if purpose == trace.Test {
					slices.Reverse(order)
				}
				e.on(order[0], nothing)
				e.on(order[1], func() { e.set(config, "data.last", pick(differs, order[1], "any")) })
			}
			Expect(e.states.Differences()).To(pick[OmegaMatcher](differs, ConsistOf(And(HaveField("Class", trace.OrderDependence), HaveField("Edited", true))), BeEmpty()))
		},
		Entry("and differs", true), Entry("and is the same", false),
	)
})

var _ = DescribeTable("A child that is rebuilt while its owner is deleted in the foreground",
	func(before, after int, want ...trace.Class) {
		r := begin()
		child := func() {
			r.change(trace.Change{Object: config, Writer: operator, Owners: []string{r.objects[widget].uid}}, "data.a", "1")
		}
		rebuild := func(times int) {
			for range times {
				child()
				r.remove(config)
			}
			r.reconcile()
		}
		r.install("a")
		r.change(trace.Change{Object: widget, Writer: trace.Manager}, "spec.a", "1")
		child()
		r.rest()
		r.ask(trace.Step{Text: "I uninstall a in the foreground", Off: []string{"a"}, Foreground: true})
		r.change(trace.Change{Object: widget, Writer: trace.Manager, Terminating: true}, "metadata.deletionTimestamp", stamp(0))
		r.remove(config)
		rebuild(before)
		Expect(r.Deletion().Suspect).To(Equal(before >= 3 && before < 100))
		r.restart(true)
		rebuild(after)
		r.remove(widget)
		r.rest()
		Expect(r.result()).To(end(pick(len(want) == 0, verdict.Pass, verdict.Fail), want...))
		Expect(r.result().Findings).NotTo(ContainElement(HaveField("Object", config)))
	},
	Entry("once from a stale cache is no finding", 1, 0),
	Entry("often from a cache that stays stale is none either", 8, 0),
	Entry("by a process that started after the deletion is one", 0, 1, trace.RecreateLoop),
	Entry("without end is one", 100, 0, trace.RecreateLoop),
)
