package verdict_test

import (
	"strconv"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

var _ = Describe("On a machine that is short of CPU", func() {
	const pastTheDeadline = int(70 * time.Second / tick)
	var r *run
	BeforeEach(func() { r = begin() })

	DescribeTable("lateness",
		func(starved time.Duration, status verdict.Status, classes ...trace.Class) {
			r.sample.Starved = starved
			r.install("a")
			r.loop(pastTheDeadline, func(i int) {
				r.set(trace.Ref{Kind: "ConfigMap", Namespace: strconv.Itoa(i), Name: "config"}, "data.a", "1")
			})
			Expect(r.result()).To(end(status, classes...))
		},
		Entry("is inconclusive if waiting for a CPU could explain it", tick/2, verdict.Inconclusive),
		Entry("is a finding if it could not", tick/100, verdict.Fail, trace.OverBudget),
	)

	DescribeTable("a silent worker and a component that is not ready",
		func(starved time.Duration, status verdict.Status, classes ...trace.Class) {
			r.sample.Starved = starved
			r.install("a")
			r.controller().Work = 1
			r.notReady()
			r.rest()
			Expect(r.result()).To(end(status, classes...))
		},
		Entry("may only be waiting for a CPU", tick/2, verdict.Inconclusive),
		Entry("hang, if there was CPU to spare", time.Duration(0), verdict.Fail, trace.NotReady),
	)

	DescribeTable("objects that still arrive at the deadline",
		func(reconcileEach bool, status verdict.Status, classes ...trace.Class) {
			r.sample.Starved = tick / 2
			r.install("a")
			r.during(0, func(i int) {
				if r.controller().Work = pick(i < pastTheDeadline, 1, 0); i < pastTheDeadline {
					r.set(configMap("child-"+strconv.Itoa(i)), "data.a", "1")
				}
				if reconcileEach {
					r.reconcile()
				}
			})
			Expect(r.result()).To(end(status, classes...))
		},
		Entry("are no growth if one slow reconcile makes them all", false, verdict.Inconclusive),
		Entry("are growth if each reconcile adds one", true, verdict.Fail, trace.UnboundedGrowth),
	)
})
