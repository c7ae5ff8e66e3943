package verdict_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

var _ = Describe("An uninstall with a deadline of ten seconds", func() {
	role := trace.Ref{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole", Name: "child"}
	uninstall := func(controllerManager bool, child trace.Ref) *run {
		r := begin(func(h *trace.Header) {
			h.Thresholds, h.Bounds.SettleWithin = trace.DefaultThresholdsFor(controllerManager), 10*time.Second
		})
		r.install("a")
		r.set(crd, "spec.scope", "Cluster")
		r.set(widget, "spec.size", "1")
		r.change(trace.Change{Object: child, Writer: operator, Owners: []string{r.objects[widget].uid}}, "data.a", "1")
		r.rest()
		r.uninstall("a")
		r.remove(widget)
		return r
	}
	after := func(delay time.Duration, do func()) func(int) {
		return func(i int) {
			if i == int(delay/tick) {
				do()
			}
		}
	}

	DescribeTable("whose dependent is collected late",
		func(controllerManager bool, child trace.Ref, delay time.Duration, status verdict.Status, classes ...trace.Class) {
			r := uninstall(controllerManager, child)
			r.during(0, after(delay, func() { r.remove(child) }))
			Expect(r.result()).To(end(status, classes...))
		},
		Entry("passes while the collector may be learning the kind", true, config, 30*time.Second, verdict.Pass),
		Entry("passes for one with no namespace too", true, role, 30*time.Second, verdict.Pass),
		Entry("fails where the collector knows every kind at once", false, config, 30*time.Second, verdict.Fail, trace.Leak),
		Entry("fails if it never is", true, config, time.Hour, verdict.Fail, trace.Leak),
		Entry("fails if one with no namespace never is", true, role, time.Hour, verdict.Fail, trace.Leak),
	)

	It("is still charged for the operator's own work", func() {
		r := uninstall(true, config)
		r.controller().Work = 1
		r.sample.Busy = "a request is in flight"
		r.during(0, after(15*time.Second, func() {
			r.controller().Work, r.sample.Busy = 0, ""
			r.remove(config)
		}))
		Expect(r.result()).To(end(verdict.Fail, trace.OverBudget))
	})
})
