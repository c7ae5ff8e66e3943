package components_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/settle-harness/settle/harness/cluster/catalog"
	"github.com/settle-harness/settle/harness/internal/client"
	"github.com/settle-harness/settle/harness/internal/components"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/internal/testenv"
)

func TestComponents(t *testing.T) { testenv.Run(t, "components") }

func resource(group, kind string) (r catalog.Resource) {
	r.Group, r.Kind = group, kind
	return r
}

// component returns one with one object. Widgets have a status, Templates have none, and other kinds are built in.
func component(name, kind string, requires ...string) profile.Component {
	object := &unstructured.Unstructured{}
	object.SetAPIVersion("v1")
	if kind == "Widget" || kind == "Template" {
		object.SetAPIVersion("example.com/v1")
	}
	object.SetKind(kind)
	object.SetName(name)
	return profile.Component{Name: name, Manifest: []profile.Object{object}, Target: client.TargetOf(object), Requires: requires}
}

// waiting returns what is said of components whose objects all have the given members.
func waiting(members string, intent trace.Intent, all ...profile.Component) []trace.Waiting {
	targets := components.NewTargets(&profile.Profile{Components: all})
	for kind, status := range map[string]string{"Widget": `{"properties":{"phase":{}}}`, "Template": `{"type":"object"}`} {
		targets.Observe(resource("apiextensions.k8s.io", "CustomResourceDefinition"), fmt.Sprintf(`{"metadata":{"name":"x"},"spec":{"group":"example.com",`+
			`"names":{"kind":%q},"versions":[{"subresources":{"status":{}},"schema":{"openAPIV3Schema":{"properties":{"status":%s}}}}]}}`, kind, status), false)
	}
	for _, c := range all {
		kind := c.Manifest[0].GroupVersionKind()
		targets.Observe(resource(kind.Group, kind.Kind), fmt.Sprintf(`{"metadata":{"name":%q,"generation":2},%s}`, c.Name, members), false)
	}
	return targets.Waiting(intent)
}

func installed(names ...string) trace.Intent { return trace.Intent{Installed: names} }

func condition(name, status, reason string) string {
	return fmt.Sprintf(`"status":{"conditions":[{"type":"Other","status":"False"},{"type":%q,"status":%q,"reason":%q}]}`, name, status, reason)
}

var _ = Describe("A component without `ready`", func() {
	DescribeTable("has its readiness inferred",
		func(members string, want trace.Readiness) {
			Expect(waiting(members, installed("a"), component("a", "Widget"))).To(ConsistOf(And(
				HaveField("Component", ""), HaveField("Target.Name", "a"), HaveField("Inferred.Readiness", want),
			)))
		},
		Entry(nil, `"spec":{}`, trace.Unstated),
		Entry(nil, condition("AllReplicasReady", "False", ""), trace.Unstated),
		Entry(nil, condition("Ready", "True", ""), trace.Current),
		Entry(nil, condition("Available", "True", ""), trace.Current),
		Entry(nil, condition("Ready", "False", "Unlicensed"), trace.InProgress),
		Entry(nil, condition("Available", "False", ""), trace.InProgress),
		Entry(nil, condition("Reconciling", "True", ""), trace.InProgress),
		Entry(nil, condition("Ready", "Unknown", ""), trace.Undetermined),
		Entry(nil, condition("Stalled", "True", ""), trace.Stalled),
		Entry(nil, condition("Stalled", "False", ""), trace.Unstated),
		Entry(nil, condition("Ready", "False", "ReconcilePaused"), trace.Unstated),
		Entry(nil, `"spec":{"suspend":true},`+condition("Ready", "False", ""), trace.Unstated),
		Entry(nil, `"status":{"observedGeneration":1,"conditions":[{"type":"Ready","status":"True"}]}`, trace.InProgress),
		Entry(nil, `"status":{"observedGeneration":2,"conditions":[{"type":"Ready","status":"True"}]}`, trace.Current),
		Entry(nil, `"status":{"observedGeneration":"7f9c"}`, trace.Unstated),
	)

	It("is not judged by the status of a built-in kind", func() {
		Expect(waiting(condition("Ready", "False", ""), installed("a"), component("a", "Pod"))).To(ConsistOf(HaveField("Inferred.Readiness", trace.Unstated)))
	})

	It("is left alone while it is unmanaged or not installed", func() {
		intent := trace.Intent{Installed: []string{"a"}, LeftUnmanaged: []string{"a"}}
		Expect(waiting(condition("Ready", "False", ""), intent, component("a", "Widget"), component("b", "Widget"))).To(BeEmpty())
	})

	It("names all that it requires", func() {
		all := waiting(`"spec":{}`, installed("a", "b", "c"), component("a", "Widget", "c"), component("b", "Widget"), component("c", "Widget", "b"))
		Expect(all[0].Inferred.Needs).To(Equal(installed("b", "c")))
	})

	DescribeTable("need cause no write",
		func(passive bool, intent trace.Intent, all ...profile.Component) {
			Expect(waiting(`"spec":{}`, intent, all...)[0].Inferred.Passive).To(Equal(passive))
		},
		Entry("as a ConfigMap beside a resource", true, installed("a", "b"), component("a", "ConfigMap"), component("b", "Widget")),
		Entry("as a kind without a status", true, installed("a"), component("a", "Template"), component("b", "Widget")),
		Entry("while another plain manifest may be the one", true, installed("a"), component("a", "ConfigMap"), component("b", "Secret")),
		Entry("unless there is no other left", false, installed("a", "b"), component("a", "ConfigMap"), component("b", "Secret")),
		Entry("unless it has a status", false, installed("a"), component("a", "Widget"), component("b", "Widget")),
	)
})
