package watch

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
)

var _ = DescribeTable("A change that leaves no name",
	func(ctx SpecContext, c trace.Change, want trace.Actor) {
		aggregated := map[trace.Ref]bool{clusterRole("aggregated"): true}
		s := &stream{watcher: &Watcher{authors: newAuthors()}, ctx: ctx, aggregated: aggregated}
		s.attribute(&c, guess{}, &stored{Object: Object{Ref: c.Object}})
		Expect(c.Actor).To(Equal(want))
	},
	Entry("is the operator's, for a role without rules", trace.Change{Op: trace.Created, Object: clusterRole("empty")}, trace.Operator),
	Entry("is Kubernetes', for the end of a Pod's grace period", trace.Change{
		Op: trace.Updated, Object: trace.Ref{Kind: "Pod"}, Terminating: true,
		Fields: []trace.Field{{Path: "metadata.deletionGracePeriodSeconds", From: "30", To: "0"}},
	}, trace.ControlPlane),
	Entry("is Kubernetes', for an aggregated role that comes back", trace.Change{Op: trace.Created, Object: clusterRole("aggregated")}, trace.ControlPlane),
	Entry("is Kubernetes', for a Pod that is bound",
		trace.Change{Op: trace.Updated, Object: trace.Ref{Kind: "Pod"}, Fields: []trace.Field{{Path: "spec.nodeName", To: `"a"`}}}, trace.ControlPlane),
	Entry("is Kubernetes', for Endpoints that lose their last Pod",
		trace.Change{Op: trace.Updated, Object: trace.Ref{Kind: "Endpoints"}, Fields: []trace.Field{{Path: "subsets", From: "[{}]"}}}, trace.ControlPlane),
	Entry("is the operator's, for a Pod that loses a label",
		trace.Change{Op: trace.Updated, Object: trace.Ref{Kind: "Pod"}, Fields: []trace.Field{{Path: "metadata.labels.a", From: `"a"`}}}, trace.Operator),
)

var _ = DescribeTable("The writer of an annotation",
	func(ctx SpecContext, manager string, followed bool, want trace.Actor, notes int) {
		var said []string
		tape := record.NewTape(trace.Header{}, func(e *trace.Event) {
			if e.Unchecked != nil {
				said = append(said, e.Unchecked.What)
			}
		})
		s := &stream{watcher: &Watcher{authors: newAuthors(), Tape: tape}, ctx: ctx}
		if followed {
			s.watcher.FollowOperator()
			s.watcher.OperatorWrites(manager)
		}
		for range 2 {
			c := trace.Change{Op: trace.Updated, Object: trace.Ref{Kind: "Pod"}}
			s.attribute(&c, guess{manager: manager, certain: true}, &stored{})
			Expect(c.Actor).To(Equal(want))
		}
		tape.Pause(func() { Expect(said).To(HaveLen(notes)) })
	},
	Entry("is the operator, under a name that is not known", "manager", false, trace.Operator, 0),
	Entry("is a peer, under an add-on's name, which is said once", "multus-daemon", false, trace.Peer, 1),
	Entry("is the operator, if it is that add-on", "multus-daemon", true, trace.Operator, 0),
)

func clusterRole(name string) trace.Ref {
	return trace.Ref{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole", Name: name}
}
