package verdict_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

const (
	nilMap     = "assignment to entry in nil map"
	panicStack = "goroutine 7 [running]:\npanic({0x1, 0x2})\n\t/go/src/runtime/panic.go:787 +0x132\n" +
		"example.com/op/controller.(*R).Reconcile(0xc0, {0x1})\n\t/src/op/controller/r.go:42 +0x1d"
	recoveredPanic = "panic: " + nilMap + " [recovered]"
)

var _ = Describe("A panic", func() {
	observed := func(context string) string {
		return fmt.Sprintf(`{"level":"error","msg":"Observed a panic",%s,"panic":%q,"stacktrace":%q}`, context, nilMap, panicStack)
	}
	reconciling := func(report string) func(*run) {
		return func(r *run) {
			r.notReady()
			r.during(0, retrying(func() {
				r.logs(report + "\n" + returnedLine(widget.Name, recoveredPanic))
				r.fail()
				r.controller().Panics++
			}))
		}
	}
	admitting := func(report string, request trace.Request) func(*run) {
		return func(r *run) {
			r.during(0, retrying(func() {
				r.logs(report)
				r.refuse(request)
				r.logs(returnedLine(widget.Name, request.Message))
				r.fail()
			}))
		}
	}
	crashing := func(report string) func(*run) {
		return func(r *run) {
			r.logs(report)
			r.look()
			r.add(trace.Event{Process: &trace.Process{Name: operator, Exit: "exit status 2"}})
			r.rest()
		}
	}
	controller, process := trace.Ref{Kind: "Controller", Name: "main"}, trace.Ref{Kind: "Process", Name: operator}
	acceptance := func(class trace.Class, ref trace.Ref) trace.Accept {
		return trace.Accept{Class: class, Object: ref.String()}
	}

	DescribeTableSubtree("in",
		func(story func(*run), object trace.Ref, effect trace.Accept) {
			tell := func(adjust ...func(*trace.Header)) *run {
				r := begin(adjust...)
				r.install("a")
				story(r)
				return r
			}

			It("is one finding, with its message and the operator's frame", func() {
				r := tell()
				Expect(r.result()).To(And(end(verdict.Fail, trace.Panic), Equal(r.again(nil)), HaveField("Findings", HaveEach(And(
					HaveField("Object", object), HaveField("Cause", nilMap), quoting(nilMap, "controller.(*R).Reconcile at /src/op/controller/r.go:42"),
				)))))
			})

			It("explains what follows when it is accepted", func() {
				Expect(tell(accepting(acceptance(trace.Panic, object))).result().Findings).To(ConsistOf(
					And(HaveField("Class", trace.Panic), HaveField("Known.Source", verdict.Accepted))))
			})

			It("is masked by an entry for its effect", func() {
				Expect(tell(accepting(effect)).result().Findings).To(ConsistOf(
					And(HaveField("Class", effect.Class), HaveField("Known.Source", verdict.Accepted))))
			})
		},
		Entry("a reconcile", reconciling(observed(`"controller":"main"`)), controller, acceptance(trace.NotReady, controller)),
		Entry("a reconcile, under older libraries",
			reconciling(`E0102 08:00:00.000000       1 runtime.go:79] Observed a panic: "`+nilMap+`" (`+nilMap+")\n"+panicStack),
			controller, acceptance(trace.NotReady, controller)),
		Entry("a reconcile that does not recover",
			crashing(`{"level":"info","msg":"Observed a panic in reconciler: `+nilMap+`","controller":"main"}`+"\n"+recoveredPanic+"\n\tpanic: "+nilMap+"\n\n"+panicStack),
			controller, acceptance(trace.NotReady, process)),
		Entry("a goroutine", crashing("panic: "+nilMap+"\n\n"+panicStack), process, acceptance(trace.NotReady, process)),
		Entry("a webhook",
			admitting(observed(`"webhookKind":"Widget"`), trace.Request{Code: 500, Message: `admission webhook "v" denied the request: ` + recoveredPanic}),
			process, acceptance(trace.RejectedWrite, widget)),
		Entry("a webhook that hangs up",
			admitting("2030/06/15 12:00:00 http: panic serving 127.0.0.1:4: "+nilMap+"\n"+panicStack, trace.Request{Code: 500, Message: `failed calling webhook "v": EOF`}),
			process, acceptance(trace.RejectedWrite, widget)),
	)

	It("is masked by a baseline that has its controller as not-ready", func() {
		r := begin(func(h *trace.Header) { h.Baseline = []string{"not-ready-7b4bf53edfc7"} })
		r.install("a")
		r.controller().Name = "modelregistry"
		r.during(0, retrying(func() { r.logs(errorLine("modelregistry", "Reconciler error", widget.Name, recoveredPanic)); r.fail() }))
		Expect(r.result().Findings).To(ConsistOf(HaveField("Known.Source", verdict.InBaseline)))
	})

	DescribeTable("that happens once is found",
		func(story func(*run)) {
			r := begin()
			r.install("a")
			story(r)
			Expect(r.result()).To(end(verdict.Fail, trace.Panic))
		},
		Entry("by the log", func(r *run) { r.logs(observed(`"controller":"main"`)); r.rest() }),
		Entry("by the metrics", func(r *run) { r.controller().Panics++; r.rest() }),
		Entry("by a refusal", func(r *run) {
			r.refuse(trace.Request{Code: 500, Message: `admission webhook "v" denied the request: ` + recoveredPanic})
			r.rest()
		}),
		Entry("when it ends the step's own write", func(r *run) { r.logs(observed(`"webhookKind":"Widget"`)); r.add(trace.Event{End: &trace.End{}}) }),
		Entry("when its line comes after the step", func(r *run) { r.add(trace.Event{End: &trace.End{}}); r.logs(observed(`"webhookKind":"Widget"`)) }),
	)

	DescribeTable("is not",
		func(line string) {
			r := begin()
			r.install("a")
			r.logs(line)
			r.rest()
			Expect(r.result()).To(end(verdict.Pass))
		},
		Entry("a mention", `{"level":"info","msg":"Would have Observed a panic: none","recoverPanic":true}`),
		Entry("an operand's output", `{"level":"error","msg":"The Pod failed","error":"its log ends in panic: boom"}`),
		Entry("that of a program that the operator ran", "panic: boom\n\n"+panicStack),
	)
})
