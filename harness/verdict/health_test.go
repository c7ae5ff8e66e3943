package verdict_test

import (
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

var workload = trace.Ref{Group: "apps", Kind: "Deployment", Namespace: "ns", Name: "server"}

func (r *run) noOp(verb string, code int) {
	r.sample.Traffic++
	r.add(trace.Event{Request: &trace.Request{Verb: verb, Object: config, Outcome: trace.NoOp, Code: code}})
}

func (r *run) logs(text string) {
	for line := range strings.SplitSeq(text, "\n") {
		r.add(trace.Event{Log: &trace.Log{Source: operator, Text: line}})
	}
}

// errorLine is what a controller logs about a Widget.
func errorLine(controller, message, name, err string) string {
	return fmt.Sprintf(`{"level":"error","msg":%q,"controller":%q,"controllerGroup":"example.com","controllerKind":"Widget",`+
		`"namespace":"ns","name":%q,"error":%q}`, message, controller, name, err)
}

func returnedLine(name, err string) string { return errorLine("main", "Reconciler error", name, err) }

// retrying calls act with the gaps of a rate limiter.
func retrying(act func()) func(int) {
	return func(i int) {
		if i&(i-1) == 0 {
			act()
		}
	}
}

// installWidget installs a component that has no `ready`, and leaves the reconcile to the caller.
func (r *run) installWidget(name string, state trace.Readiness) {
	r.ask(trace.Step{Text: "I install " + name, On: []string{name}})
	r.change(trace.Change{Object: widget, Writer: trace.Manager}, "spec.size", "3")
	r.sample.Waiting = append(r.sample.Waiting, trace.Waiting{
		Why: "is not ready (Ready is False)", Target: widget, Inferred: &trace.Inference{Component: trace.Component(name), Readiness: state},
	})
}

// reports has the operator write the Widget's status in a reconcile.
func (r *run) reports() {
	r.set(widget, "status.phase", fmt.Sprint(len(r.events)))
	r.reconcile()
}

func (r *run) giveUp(err string) {
	r.logs(returnedLine(widget.Name, "terminal error: "+err))
	r.reconcile()
	r.controller().TerminalErrors++
}

func warnOf(class trace.Class) types.GomegaMatcher {
	return And(end(verdict.Pass, class), HaveField("Findings", HaveEach(HaveField("Known.Source", verdict.Warning))))
}

func quoting(texts ...string) types.GomegaMatcher {
	lines := make([]types.GomegaMatcher, len(texts))
	for i, text := range texts {
		lines[i] = ContainSubstring(text)
	}
	return HaveField("Evidence", HaveExactElements(lines))
}

var _ = Describe("A component without `ready`", func() {
	var r *run
	BeforeEach(func() { r = begin() })
	logged := func(err string) func() {
		return func() { r.logs(errorLine("main", "Cannot start", widget.Name, err)) }
	}
	nothing := func() {}

	DescribeTable("with a workload",
		func(state trace.Readiness, act func(), want types.GomegaMatcher) {
			r.installWidget("a", state)
			r.set(workload, "spec.replicas", "1")
			act()
			r.reports()
			r.rest()
			Expect(r.result()).To(And(want, Equal(r.again(nil))))
		},
		Entry("passes when it is ready", trace.Current, logged("a passing error"), end(verdict.Pass)),
		Entry("passes when it says nothing", trace.Unstated, nothing, end(verdict.Pass)),
		Entry("may be waiting for Pods", trace.InProgress, nothing, warnOf(trace.NotReady)),
		Entry("may be unable to reach its operand", trace.InProgress, logged("dial tcp 10.0.0.1:80: i/o timeout"), warnOf(trace.NotReady)),
		Entry("is not blamed for a conflict", trace.InProgress, logged("the object has been modified; please apply"), warnOf(trace.NotReady)),
		Entry("is not blamed for an error that progress has followed", trace.InProgress, func() {
			logged("no license")()
			r.look()
			r.churn(0)
		}, warnOf(trace.NotReady)),
		Entry("is not blamed for another object's error", trace.InProgress, func() {
			r.logs(errorLine("main", "Cannot start", "theirs", "no license"))
		}, warnOf(trace.NotReady)),
		Entry("is not blamed for one error that names no object", trace.InProgress, func() { r.logs("ERROR no cloud") }, warnOf(trace.NotReady)),
		Entry("fails when it has stalled", trace.Stalled, nothing, end(verdict.Fail, trace.NotReady)),
		Entry("fails with a logged error", trace.InProgress, logged("no license"), And(
			end(verdict.Fail, trace.NotReady), HaveField("Findings", HaveEach(quoting("no license", "gives the component no `ready`"))),
		)),
		Entry("fails with an error on every reconcile that names no object", trace.InProgress, func() {
			r.logs("ERROR no license\nERROR no license")
		}, end(verdict.Fail, trace.NotReady)),
	)

	DescribeTable("with nothing to wait for",
		func(state trace.Readiness, want types.GomegaMatcher) {
			r.installWidget("a", state)
			r.set(config, "data.a", "1")
			r.reports()
			r.rest()
			Expect(r.result()).To(want)
		},
		Entry(nil, trace.InProgress, end(verdict.Fail, trace.NotReady)),
		Entry(nil, trace.Undetermined, warnOf(trace.NotReady)),
	)

	withWorkload := func(state trace.Readiness) {
		r.installWidget("a", state)
		r.set(workload, "spec.replicas", "1")
		r.reports()
	}

	It("is waited for while it may get ready", func() {
		withWorkload(trace.InProgress)
		r.during(0, func(i int) {
			if i == 100 {
				r.sample.Waiting = nil
			}
		})
		Expect(r.result()).To(And(end(verdict.Pass), HaveField("Took", BeNumerically(">", 5*time.Second))))
	})

	DescribeTable("with an error that a quiet reconcile follows",
		func(inProbe func(), want types.GomegaMatcher) {
			withWorkload(trace.InProgress)
			logged("no license")()
			r.look()
			r.reconcile()
			r.rest()
			waiting := r.sample.Waiting
			r.probe()
			r.sample.Waiting = waiting
			inProbe()
			r.look()
			r.reconcile()
			r.rest()
			Expect(r.result()).To(want)
		},
		Entry("is not blamed", nothing, warnOf(trace.NotReady)),
		Entry("is blamed if a restart brings it back", logged("no license"), HaveField("Findings", ContainElement(And(
			HaveField("Cause", "no license"), HaveField("Fails()", true),
		)))),
	)

	It("is waited for in vain only once", func() {
		withWorkload(trace.InProgress)
		r.rest()
		r.scenario(trace.Scenario{})
		withWorkload(trace.InProgress)
		r.rest()
		Expect(r.result()).To(And(warnOf(trace.NotReady), HaveField("Took", BeNumerically("<", time.Second))))
	})

	It("has no excuse once it has been ready on this cluster", func() {
		withWorkload(trace.Current)
		r.rest()
		r.scenario(trace.Scenario{})
		withWorkload(trace.InProgress)
		r.rest()
		Expect(r.result()).To(end(verdict.Fail, trace.NotReady))
	})

	DescribeTable("behind an accepted error leaves its step unchecked",
		func(state trace.Readiness) {
			r = begin(accepting(trace.Accept{Class: trace.NotReady, Object: "Controller/main"}))
			withWorkload(state)
			r.during(0, retrying(func() { r.logs(returnedLine(widget.Name, "no license")); r.fail() }))
			Expect(r.result()).To(And(end(verdict.Pass, trace.NotReady), HaveField("Steps", ContainElement(HaveField("Unchecked", Not(BeEmpty()))))))
		},
		Entry(nil, trace.InProgress), Entry(nil, trace.Unstated),
	)

	DescribeTable("that gives up on a user's edit",
		func(answer func(), want types.GomegaMatcher) {
			withWorkload(trace.Current)
			r.rest()
			r.step(trace.Step{Kind: trace.Action, Intent: trace.Intent{Edits: "1"}})
			r.add(trace.Event{Write: &trace.Write{Verb: trace.VerbUpdate, Object: widget, Awaited: true}})
			r.sample.Waiting = []trace.Waiting{{Target: widget, Inferred: &trace.Inference{Readiness: trace.Stalled}}}
			answer()
			r.giveUp("too small")
			r.rest()
			Expect(r.result()).To(want)
		},
		Entry("may say so in its status", func() { r.set(widget, "status.phase", "Refused") }, end(verdict.Pass)),
		Entry("may say so in an Event", func() { r.add(trace.Event{Log: &trace.Log{Object: widget, Text: "Warning"}}) }, end(verdict.Pass)),
		Entry("must say so", nothing, end(verdict.Fail, trace.NotReady)),
	)

	Context("that causes no write", func() {
		silently := func(name string, adjust func(*trace.Inference)) {
			r.installWidget(name, trace.Unstated)
			adjust(r.sample.Waiting[len(r.sample.Waiting)-1].Inferred)
			r.reconcile()
			r.rest()
		}
		asItIs := func(*trace.Inference) {}
		active := func() {
			r.installWidget("a", trace.Unstated)
			r.reports()
			r.rest()
		}

		It("is inconclusive, with advice", func() {
			silently("a", asItIs)
			Expect(r.result()).To(And(end(verdict.Inconclusive), HaveField("Doubt", MatchRegexp("installing a caused no write.*give it a `ready`"))))
		})

		It("is inconclusive beside only what it requires", func() {
			active()
			silently("b", func(c *trace.Inference) { c.Needs.Installed = []string{"a"} })
			Expect(r.result()).To(end(verdict.Inconclusive))
		})

		It("is inconclusive after a step that did not wait", func() {
			r.installWidget("a", trace.Unstated)
			r.add(trace.Event{End: &trace.End{Unawaited: true}})
			r.step(trace.Step{Kind: trace.Action})
			r.reconcile()
			r.rest()
			Expect(r.result()).To(end(verdict.Inconclusive))
		})

		DescribeTable("passes",
			func(story func()) {
				story()
				Expect(r.result()).To(end(verdict.Pass))
			},
			Entry("as a second owner", func() { active(); silently("b", asItIs) }),
			Entry("as a plain manifest", func() { silently("a", func(c *trace.Inference) { c.Passive = true }) }),
			Entry("when it comes back", func() {
				active()
				r.uninstall("a")
				r.add(trace.Event{End: &trace.End{Unawaited: true}})
				silently("a", asItIs)
			}),
			Entry("if a write without effect was sent", func() { silently("a", func(*trace.Inference) { r.noOp("apply", 200) }) }),
			Entry("if the write is only late", func() {
				r.installWidget("a", trace.Unstated)
				r.reconcile()
				r.during(0, func(i int) {
					if i == 60 {
						r.reports()
					}
				})
			}),
		)
	})
})

var _ = DescribeTable("A terminal error",
	func(err string, after func(*run), want types.GomegaMatcher) {
		r := begin()
		r.installWidget("a", trace.Unstated)
		r.churn(0)
		r.giveUp(err)
		r.look()
		after(r)
		r.rest()
		Expect(r.result()).To(want)
	},
	Entry("that stays the last word is not-ready", "bad level", func(*run) {}, And(
		end(verdict.Fail, trace.NotReady), HaveField("Findings", HaveEach(And(HaveField("Object.Name", "main"), quoting("bad level")))),
	)),
	Entry("names the component whose `ready` it keeps from holding", "bad level", func(r *run) {
		r.sample.Waiting = []trace.Waiting{{Component: "a", Why: "is not ready", Target: widget}}
	}, HaveField("Findings", ConsistOf(And(HaveField("Object", trace.Component("a")), quoting("bad level"))))),
	Entry("is not undone by counters that are scraped one after the other", "bad level", func(r *run) {
		r.controller().TerminalErrors++
		r.look()
		r.reconcile()
	}, end(verdict.Fail, trace.NotReady)),
	Entry("that a success follows is nothing", "bad level", (*run).reconcile, end(verdict.Pass)),
	Entry("about an object that has gone is nothing", "not found", func(r *run) { r.remove(widget) }, end(verdict.Pass)),
	Entry("from an operand that does not run is a warning", "dial tcp: no such host", func(*run) {}, warnOf(trace.NotReady)),
)

var _ = Describe("The evidence of a failure", func() {
	var r *run
	BeforeEach(func() {
		r = begin()
		r.install("a")
	})
	stranger := errorLine("other", "Reconciler error", "theirs", "not its own")

	It("is one finding for each error of a controller, without those that are over", func() {
		r.logs(returnedLine("third", "only once"))
		r.during(0, retrying(func() {
			for _, failure := range [][2]string{{"first", "no quota"}, {"second", "no plugin"}, {"fourth", "no quota"}} {
				r.logs(returnedLine(failure[0], failure[1]) + "\n" + stranger)
				r.fail()
			}
		}))
		Expect(r.result().Findings).To(ConsistOf(
			And(HaveField("Cause", "no plugin"), quoting("no plugin")), And(HaveField("Cause", "no quota"), quoting("no quota")),
		))
	})

	It("leaves one error of a controller when the other is accepted", func() {
		r = begin(accepting(trace.Accept{Class: trace.NotReady, Object: "Controller/main", Error: "no quota"}))
		r.install("a")
		r.during(0, retrying(func() {
			r.logs(returnedLine("first", "no plugin") + "\n" + returnedLine("second", "no quota"))
			r.fail()
			r.fail()
		}))
		result := r.result()
		Expect(result.Failing()).To(ConsistOf(HaveField("Cause", "no plugin")))
	})

	It("is never another controller's error", func() {
		r.during(0, retrying(func() { r.logs(stranger); r.fail() }))
		Expect(r.result().Findings).To(ConsistOf(quoting()))
	})

	It("is, for a component, an error about its target", func() {
		r.sample.Waiting = []trace.Waiting{{Component: "a", Why: "is not ready", Target: widget}}
		r.logs(errorLine("main", "Cannot start", widget.Name, "no license") + "\n" + stranger)
		r.rest()
		Expect(r.result().Findings).To(ConsistOf(quoting("no license")))
	})

	It("is, for a stuck deletion, the finalizer's error", func() {
		r.change(trace.Change{Object: widget, Writer: trace.Manager, Terminating: true}, "metadata.finalizers", "example.com/hold")
		r.during(0, retrying(func() { r.logs(returnedLine(widget.Name, "no backup") + "\n" + stranger); r.fail() }))
		Expect(r.result().Findings).To(ConsistOf(And(HaveField("Class", trace.StuckDeletion), HaveField("Cause", "no backup"), quoting("no backup"))))
	})

	It("is, for a webhook that fails, what the webhook logged", func() {
		r.during(0, retrying(func() {
			r.logs(`{"level":"error","logger":"admission","msg":"Cannot decode","webhookKind":"Widget","name":"mine","error":"bad body"}` + "\n" + stranger)
			r.refuse(trace.Request{Code: 500, Message: `failed calling webhook "v.example.com": bad answer`})
			r.fail()
		}))
		Expect(r.result().Findings).To(ConsistOf(And(
			HaveField("Class", trace.RejectedWrite), HaveField("Cause", HaveSuffix("bad answer")), quoting("bad answer", "bad body"),
		)))
	})
})

func (r *run) refuse(request trace.Request) {
	request.Verb, request.Object, request.Outcome = "create", widget, trace.Refused
	r.add(trace.Event{Request: &request})
}

var _ = Describe("A refusal that comes once", func() {
	rejected := end(verdict.Fail, trace.RejectedWrite)
	denial := trace.Request{Code: 403, Message: `admission webhook "v.example.com" denied the request: the cluster is being deleted`}

	DescribeTable("is told from a race by its causes",
		func(request trace.Request, want types.GomegaMatcher) {
			r := begin()
			r.install("a")
			r.refuse(request)
			r.rest()
			Expect(r.result()).To(want)
		},
		Entry("an invalid field", trace.Request{Code: 422, Message: "terminationMessagePolicy: Unsupported value", Causes: []trace.Cause{
			{Type: "FieldValueNotSupported", Field: "spec.terminationMessagePolicy"},
		}}, rejected),
		Entry("a name", trace.Request{Code: 403, Message: `widgets "tls-terminator" is forbidden`}, rejected),
		Entry("a denial while nothing is being deleted", denial, rejected),
		Entry("a namespace", trace.Request{Code: 403, Causes: []trace.Cause{{Type: "NamespaceTerminating"}}}, end(verdict.Pass)),
		Entry("a late finalizer", trace.Request{Code: 422, Causes: []trace.Cause{{Type: "FieldValueForbidden", Field: "metadata.finalizers"}}}, end(verdict.Pass)),
		Entry("a CRD", trace.Request{Code: 403, Message: "create not allowed while custom resource definition is terminating"}, end(verdict.Pass)),
	)

	It("is a race if a webhook denies it for a deletion that is under way", func() {
		r := begin()
		r.install("a")
		r.change(trace.Change{Object: config, Writer: trace.Manager, Terminating: true}, "metadata.finalizers", "example.com/hold")
		r.refuse(denial)
		r.remove(config)
		r.rest()
		Expect(r.result()).To(end(verdict.Pass))
	})
})

var _ = DescribeTable("A write that changes nothing",
	func(verb string, inStep, inProbe, reconciles int, want types.GomegaMatcher) {
		r := begin()
		r.install("a")
		r.loop(inStep, func(int) { r.noOp(verb, 200) })
		r.probe()
		r.controller().Reconciles = reconciles
		for range inProbe {
			r.noOp(verb, 200)
		}
		r.rest()
		Expect(r.result()).To(want)
	},
	Entry("is a warning as an update on every reconcile", "update", 2, 2, 2, warnOf(trace.WriteStorm)),
	Entry("is nothing on some reconciles", "update", 2, 1, 3, end(verdict.Pass)),
	Entry("is nothing from a cache that was behind", "update", 2, 0, 1, end(verdict.Pass)),
	Entry("is nothing once at each start", "update", 0, 1, 1, end(verdict.Pass)),
	Entry("is nothing if it does not come with reconciles", "update", 2, 10, 1, end(verdict.Pass)),
	Entry("is nothing as an apply", "apply", 2, 2, 2, end(verdict.Pass)),
	Entry("is nothing as a patch", "patch", 2, 2, 2, end(verdict.Pass)),
)
