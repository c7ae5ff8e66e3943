package watch

import (
	"cmp"
	"slices"

	"github.com/settle-harness/settle/harness/trace"
)

// attribute fills in who made a change. A request that passed through settle counts for more than a
// guess from the managedFields.
func (s *stream) attribute(c *trace.Change, writer guess, o *stored) {
	authors := s.watcher.authors
	seemsPeer := trace.ActorOf(writer.manager) == trace.Operator && authors.isStranger(writer.manager)
	c.Writer = writer.manager
	// Where other operators run, one may well write under the same name, such as Kubebuilder's "manager".
	mayBeNamesake := s.watcher.Shared && c.Op == trace.Updated
	if c.Op != trace.Listed && (!writer.certain || seemsPeer || mayBeNamesake) {
		manager, signed := authors.of(s.ctx, o.Ref, o.Version)
		if signed {
			c.Writer, c.Actor = manager, trace.ActorOf(manager)
			return
		}
	}
	if binds(c) {
		c.Writer = "kube-scheduler"
	}
	c.Writer = cmp.Or(c.Writer, s.unsignedWriter(c, o))
	c.Actor = trace.ActorOf(c.Writer)
	// An update of the operator's would have been signed, unless it began a deletion.
	anonymous := (c.Writer == "" || mayBeNamesake) && c.Op == trace.Updated && !c.Terminating && !o.Ref.Routine() && authors.followsOperator()
	if c.Actor == trace.Operator && (seemsPeer || anonymous || !authors.followsOperator() && s.watcher.byAddOn(c)) {
		c.Actor = trace.Peer
	}
}

// binds reports whether a change gives a Pod its node. Only a binding can, and that leaves no name.
func binds(c *trace.Change) bool {
	isNode := func(f trace.Field) bool { return f.Path == "spec.nodeName" }
	return c.Op == trace.Updated && c.Object.Is("", "Pod") && slices.ContainsFunc(c.Fields, isNode)
}

func endsGrace(f trace.Field) bool {
	return f.Path == "metadata.deletionGracePeriodSeconds" && f.To == "0"
}

func losesPods(f trace.Field) bool {
	return (f.Path == "subsets" || f.Path == "endpoints") && f.To == ""
}

// unsignedWriter names the part of Kubernetes that writes an object without leaving its name on it.
func (s *stream) unsignedWriter(c *trace.Change, o *stored) string {
	created := c.Op == trace.Created
	switch {
	case created && o.Ref.Is("", "ServiceAccount") && o.Ref.Name == "default", o.Ref.Is("", "Namespace") && o.Terminating:
		return "kube-controller-manager"
	case (o.Ref.Is("", "Endpoints") || o.Ref.Is("discovery.k8s.io", "EndpointSlice")) && slices.ContainsFunc(c.Fields, losesPods):
		return "kube-controller-manager"
	case created && o.Ref.Is("rbac.authorization.k8s.io", "ClusterRole") && len(o.content) == 0 && s.aggregated[o.Ref]:
		return "clusterrole-aggregation-controller" // Its apply brings a role back, empty, that has just been deleted.
	case o.Ref.Is("", "Pod") && slices.ContainsFunc(c.Fields, endsGrace):
		return "kubelet" // The answer to a Pod's last delete does not show this version.
	case o.Ref.Is("apiregistration.k8s.io", "APIService") && o.content.Has("metadata.labels[kube-aggregator.kubernetes.io/automanaged]"):
		return "kube-apiserver"
	}
	return ""
}
