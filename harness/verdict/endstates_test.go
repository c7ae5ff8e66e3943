package verdict_test

import (
	"fmt"
	"strconv"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

var _ = Describe("End states", func() {
	var r *run
	BeforeEach(func() { r = open() })
	// route installs two components; the operator acts on the second.
	route := func(purpose trace.Purpose, first, second string, act func(last string)) {
		r.scenario(trace.Scenario{Name: first + second, Purpose: purpose})
		r.install(first)
		r.rest()
		r.install(second)
		act(second)
		r.rest()
	}
	explore := func(act func(last string)) []verdict.Difference {
		route(trace.Test, "a", "b", act)
		route(trace.Test, "b", "a", act)
		route(trace.Replay, "a", "b", act)
		return r.states.Differences()
	}
	lastWins := func(path string) func(string) { return func(last string) { r.set(config, path, last) } }
	random := func() string { return strconv.Itoa(len(r.events)) }

	It("finds that the last writer wins, with both routes, beside noise", func() {
		Expect(explore(func(last string) { r.set(config, "data.owner", last, "data.salt", random()) })).To(ConsistOf(And(
			HaveField("Class", trace.OrderDependence), HaveField("Object", config),
			HaveField("Fields", []verdict.FieldValues{{Path: "data.owner", Values: []string{"b", "a"}}}),
			HaveField("Routes", [][]string{{"I install a", "I install b"}, {"I install b", "I install a"}}),
		)))
	})

	It("finds an object that only one route makes", func() {
		Expect(explore(func(last string) { r.set(pick(last == "a", config, widget), "data.a", "1") })).To(HaveLen(2))
	})

	DescribeTable("compares a field that only has revision in its name",
		func(path string) { Expect(explore(lastWins(path))).To(HaveLen(1)) },
		Entry(nil, "spec.source.targetRevision"), Entry(nil, "metadata.labels.srv"), Entry(nil, "spec.containers[main].env[MODEL_REVISION].value"),
	)

	DescribeTable("leaves out",
		func(act func(last string)) { Expect(explore(act)).To(BeEmpty()) },
		Entry("a generation's copy", lastWins("status.observedGeneration")),
		Entry("a copy of a resourceVersion", lastWins("metadata.annotations[example.com/resource-version]")),
		Entry("one under its short name", lastWins("metadata.labels.parent-rv")),
		Entry("a revision counter", lastWins("metadata.annotations[deployment.kubernetes.io/revision]")),
		Entry("a cluster IP", lastWins("spec.clusterIP")),
		Entry("a time", func(last string) { r.set(config, "status.since", stamp(int(last[0]))) }),
		Entry("a password", func(string) { r.set(config, "data.password", random()) }),
		Entry("a generated name", func(last string) { r.set(configMap(pick(last == "a", "job-x7k2p", "job-9qzw4")), "data.a", "1") }),
		Entry("a random name of the operator's own", func(string) { r.set(configMap(fmt.Sprint("run-a", random())), "data.a", "1") }),
		Entry("a planted object", func(last string) { r.plant(size); r.set(widget, "status.by", last) }),
	)

	DescribeTable("compares a condition that only one route has", func(name, status string, differences int) {
		Expect(explore(func(last string) {
			if r.set(config, "data.a", "1"); last == "a" {
				r.set(config, "status.conditions["+name+"].status", status)
			}
		})).To(HaveLen(differences))
	}, Entry(nil, "Progressing", "False", 0), Entry(nil, "Progressing", "True", 1), Entry(nil, "Ready", "False", 1))

	DescribeTable("compares the owner of an operand", func(absent, path string, differences int) {
		r = open(func(h *trace.Header) { h.Operands = &trace.Operands{Absent: []string{absent}} })
		Expect(explore(func(last string) {
			r.set(config, path, last)
			r.change(trace.Change{Object: trace.Ref{Kind: "Service", Namespace: "ns", Name: "db"}, Writer: operator, Owners: []string{r.objects[config].uid}}, "spec.type", "ClusterIP")
		})).To(HaveLen(differences))
	}, Entry(nil, "Service/*/db", "status.members", 0), Entry(nil, "Service/*/db", "data.members", 1), Entry(nil, "Service/*/other", "status.members", 1))

	It("ignores how a list came by its order", func() {
		Expect(explore(func(last string) {
			if r.set(config, "spec.items", "[1,2]"); last == "a" {
				r.set(config, "spec.items (order)", "as on the other route")
			}
		})).To(BeEmpty())
	})

	It("asks for a replay before it blames a route", func() {
		route(trace.Test, "a", "b", lastWins("data.owner"))
		route(trace.Test, "b", "a", lastWins("data.owner"))
		Expect(r.states.Differences()).To(BeEmpty())
		Expect(r.states.Unexplained(false)).To(Equal([][]string{{"a", "b"}}))
	})

	It("learns no noise from a route that switches two components at once", func() {
		for _, winner := range []string{"a", "b"} {
			r.scenario(trace.Scenario{Purpose: trace.Replay})
			r.install("a", "b")
			r.set(config, "data.owner", winner)
			r.rest()
		}
		Expect(explore(func(string) { r.set(config, "data.owner", "b") })).To(ConsistOf(HaveField("Class", trace.OrderDependence)))
	})

	It("never lets noise mask a probe", func() {
		mint := func(string) { r.set(config, "data.password", random()) }
		Expect(explore(mint)).To(BeEmpty())
		r.probe()
		mint("")
		r.rest()
		Expect(r.result()).To(end(verdict.Fail, trace.NotIdempotent))
	})

	It("calls a difference after an upgrade a stale default", func() {
		current := func(string) { r.set(config, "spec.image", "new") }
		Expect(explore(current)).To(BeEmpty())
		r.ask(trace.Step{Text: "I upgrade the operator", Upgrade: true})
		r.loop(1, func(int) { r.set(config, "spec.image", "old") })
		Expect(r.states.Differences()).To(ConsistOf(HaveField("Class", trace.StaleDefault)))
	})
})
