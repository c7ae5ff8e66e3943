package verdict_test

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

var _ = Describe("An operand that is not there", func() {
	const refused = "dial tcp 10.0.0.7:5672: connect: connection refused"
	var (
		broker = trace.Ref{Kind: "Service", Namespace: "ns", Name: "broker"}
		pod    = trace.Ref{Kind: "Pod", Namespace: "ns", Name: "web-5d9c7b6f4-x2x7q"}
	)
	declaring := func(patterns ...string) func(*trace.Header) {
		return func(h *trace.Header) { h.Operands = &trace.Operands{Absent: patterns} }
	}
	say := func(r *run, level, message, name, cause string) {
		text := fmt.Sprintf(`{"level":%q,"msg":%q,"controller":"main","namespace":"ns","name":%q,"error":%q}`, level, message, name, cause)
		r.add(trace.Event{Log: &trace.Log{Source: operator, Text: text}})
	}
	// install makes the operands of component a, which is not ready.
	install := func(r *run) *run {
		r.install("a")
		r.set(broker, "spec.clusterIP", "10.0.0.7")
		r.set(pod, "status.podIP", "10.244.0.3")
		r.sample.Waiting = []trace.Waiting{{Component: "a", Why: "is not ready", Target: widget}}
		return r
	}
	// failing has the controller back off with an error about the widget, and the others about other objects.
	failing := func(r *run, causes ...string) verdict.Scenario {
		r.during(0, func(i int) {
			for n, cause := range causes {
				if i&(i-1) == 0 {
					r.fail()
					say(r, "error", "Reconciler error", []string{widget.Name, "other"}[n], cause)
				}
			}
		})
		return *r.Current()
	}

	DescribeTable("is named with the line that declares it, and then excused",
		func(cause, verb, pattern string) {
			r := install(begin(declaring()))
			failing(r, cause)
			Expect(r.result()).To(And(end(verdict.Inconclusive), HaveField("Took", BeNumerically("<", 6*time.Second)), HaveField("Doubt", And(
				HavePrefix("controller main fails only because the operator "+verb+" "+pattern), HaveSuffix("absentOperands: ["+pattern+"]")))))

			r = install(begin(declaring(pattern)))
			failing(r, cause)
			Expect(r.result()).To(And(end(verdict.Pass), HaveField("Steps", HaveEach(HaveField("Unchecked", "")))))
			Expect(r.Unchecked()).To(ConsistOf(ContainSubstring(verb+" "+pattern), ContainSubstring("a cannot be ready without "+pattern)))
		},
		Entry("by a cluster IP", refused, "dials", "Service/ns/broker"),
		Entry("by a Pod's IP", `Get "http://10.244.0.3:80/": context deadline exceeded`, "dials", "Pod/ns/web-*"),
		Entry("by a bare name", "dial tcp: lookup broker on 127.0.0.11:53: no such host", "dials", "Service/ns/broker"),
		Entry("without a name server", "dial tcp: lookup broker.ns on 10.0.0.7:53: dial udp 10.0.0.7:53: connect: network is unreachable", "dials", "Service/ns/broker"),
		Entry("by a Pod's name", "lookup b-0.broker.ns.svc.cluster.local: no such host", "dials", "Service/ns/broker"),
		Entry("of another project", "Failed to connect to zookeeper: zk.data.svc.cluster.local:2181, Reason: zk: could not connect to a server", "dials", "Service/data/zk"),
		Entry("in Python", "HTTPConnectionPool(host='broker.ns', port=80): Failed to establish a new connection: [Errno -2]", "dials", "Service/ns/broker"),
		Entry("in Java", "java.net.UnknownHostException: broker.ns.svc", "dials", "Service/ns/broker"),
		Entry("twice", "sync: ["+refused+", "+refused+"]", "dials", "Service/ns/broker"),
		Entry("by an exec into no Pod", `unable to upgrade connection: pods "mq-0" not found`, "execs into", "Pod/ns/mq-*"),
		Entry("by an exec that the proxy refused", trace.NothingRuns+pod.String()+trace.NoExec, "execs into", "Pod/ns/web-*"),
	)

	DescribeTable("hides no other error",
		func(causes ...string) {
			for _, rules := range []func(*trace.Header){declaring(), declaring("Service/*", "Pod/*")} {
				r := install(begin(rules))
				failing(r, causes...)
				Expect(r.result()).To(And(end(verdict.Fail, trace.NotReady), HaveField("Findings", ConsistOf(HaveField("Cause", causes[len(causes)-1])))))
			}
		},
		Entry("of another object", refused, "no such template"),
		Entry("joined to it", refused+"\nno such template"),
		Entry("in a list with it", "["+refused+", no such template]"),
		Entry("on loopback", "dial tcp 127.0.0.1:80: connect: connection refused"),
		Entry("outside the cluster", "dial tcp: lookup example.com on 10.0.0.7:53: no such host"),
		Entry("that the operand gave", `Get "http://broker.ns.svc/": 401 Unauthorized`),
		Entry("about a Pod that was only read", `pods "mq-0" not found`),
	)

	It("is named when the controller gives up on it", func() {
		r := install(begin(declaring()))
		r.sample.Waiting = nil
		r.look()
		r.reconcile()
		r.controller().TerminalErrors++
		say(r, "error", "Reconciler error", widget.Name, "terminal error: "+refused)
		r.rest()
		Expect(r.result()).To(And(end(verdict.Inconclusive), HaveField("Doubt", HaveSuffix("absentOperands: [Service/ns/broker]"))))
	})

	It("is declared besides the others", func() {
		Expect(failing(install(begin(declaring("Pod/ns/web-*"))), refused).Doubt).To(HaveSuffix("absentOperands: [Pod/ns/web-*, Service/ns/broker]"))
	})

	It("stays a known finding for a profile that accepts it, and a finding in a trace without the rules", func() {
		r := install(begin(declaring(), accepting(trace.Accept{Class: trace.NotReady, Object: "Controller/*"})))
		failing(r, refused)
		Expect(r.result()).To(end(verdict.Pass, trace.NotReady))
		r = install(begin())
		failing(r, refused)
		Expect(r.result()).To(end(verdict.Fail, trace.NotReady))
	})

	DescribeTable("explains a component that is not ready although no reconcile fails",
		func(tell func(*run), want verdict.Status) {
			r := install(begin(declaring()))
			tell(r)
			r.rest()
			Expect(r.result().Status).To(Equal(want))
		},
		Entry("by its status", func(r *run) { r.set(widget, "status.message", refused) }, verdict.Inconclusive),
		Entry("by a line that is no error", func(r *run) { say(r, "info", "not yet", widget.Name, refused) }, verdict.Inconclusive),
		Entry("but not by a line about another object", func(r *run) { say(r, "info", "not yet", "other", refused) }, verdict.Fail),
	)

	It("keeps an assertion of readiness from passing", func() {
		r := install(begin(declaring("Service/ns/broker")))
		failing(r, refused)
		r.add(trace.Event{Expectation: &trace.Expectation{None: []trace.Class{trace.NotReady}}})
		Expect(r.result()).To(And(end(verdict.Inconclusive), HaveField("Doubt", HavePrefix("a cannot be ready without Service/ns/broker"))))
	})

	It("leaves a leak to be found", func() {
		r := install(begin(declaring("Service/ns/broker")))
		failing(r, refused)
		r.sample.Waiting = nil
		r.uninstall("a")
		r.remove(pod)
		r.rest()
		Expect(r.result()).To(end(verdict.Fail, trace.Leak))
	})

	DescribeTable("excuses a finalizer only while the operand exists",
		func(cause string, want verdict.Status) {
			r := install(begin(declaring("Service/*")))
			r.sample.Waiting = nil
			r.change(trace.Change{Object: widget, Writer: trace.Manager, Terminating: true}, "metadata.finalizers", "example.com/drain")
			failing(r, cause)
			Expect(r.result().Status).To(Equal(want))
		},
		Entry("as it does", refused, verdict.Pass),
		Entry("and not once it is gone", "lookup gone.ns.svc: no such host", verdict.Fail),
	)
})
