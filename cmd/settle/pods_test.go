package main

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("Steps for Pods", Label("long"), func() {
	const down = `When I install broker
		And I delete a Pod with the label "apps.kubernetes.io/pod-index=0"
		And Pods with the image "example.com/broker/server" become unready
		`
	run := func(code int, steps string) *workspace {
		w := newWorkspace()
		w.write("a.feature", scenario(steps))
		w.settle(code, "run", "a.feature", "--reference", "broker", "--settle-within", "10s")
		return w
	}

	It("come to rest while Pods are down, and charge the operator with nothing", func() {
		w := run(0, down+`And Pods with the image "example.com/broker/server" become ready
			Then every component is ready`)
		Expect(w.report("settle-out")).To(And(HaveField("Findings", BeEmpty()), HaveField("Warnings", BeEmpty())))
	})

	It("do not excuse a component that is asserted to be ready", func() {
		// The broker's readiness is only inferred from its conditions, so there is no verdict.
		w := run(4, down+"Then every component is ready")
		Expect(w.report("settle-out").Warnings).To(ConsistOf(HaveField("Class", BeEquivalentTo("not-ready"))))
	})
})
