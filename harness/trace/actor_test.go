package trace_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/trace"
)

var _ = DescribeTable("The actor behind a field manager",
	func(manager string, want trace.Actor) { Expect(trace.ActorOf(manager)).To(Equal(want)) },
	Entry(nil, trace.Manager, trace.User), Entry(nil, trace.HousekeepingManager, trace.Settle),
	Entry(nil, trace.ControllerManager, trace.ControlPlane), Entry(nil, "kube-controller-manager", trace.ControlPlane),
	Entry(nil, "manager", trace.Operator), Entry(nil, "kube-prometheus", trace.Operator), Entry(nil, "", trace.Operator),
)
