package operator

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
)

var _ = DescribeTable("The hint names each missing kind once",
	func(line string, want types.GomegaMatcher) { Expect(stubHint([]string{line, line})).To(want) },
	Entry("from plain text", `no matches for kind "Route" in version "route.openshift.io/v1"`,
		HaveSuffix("stubCRDs:\n    - {group: route.openshift.io, version: v1, kind: Route, scope: Namespaced}")),
	Entry("from JSON", `{"error":"no matches for kind \"Route\" in version \"a.io/v1beta1\""}`,
		HaveSuffix("stubCRDs:\n    - {group: a.io, version: v1beta1, kind: Route, scope: Namespaced}")),
	Entry("from failed discovery", "failed to get API group resources: unable to retrieve the complete list of server APIs: a.io/v1: not found",
		ContainSubstring("{group: a.io, version: v1, kind: THE_KIND_IT_USES")),
	Entry("that Kubernetes has dropped", `no matches for kind "PodDisruptionBudget" in version "policy/v1beta1"`, And(
		HavePrefix("The operator needs policy/v1beta1 PodDisruptionBudget, which Kubernetes dropped in 1.25."),
		ContainSubstring("KUBEBUILDER_ASSETS"), Not(ContainSubstring("stubCRDs")))),
	Entry("of a dropped API with a domain", "unable to retrieve the complete list of server APIs: rbac.authorization.k8s.io/v1beta1: not found",
		ContainSubstring("rbac.authorization.k8s.io/v1beta1, which Kubernetes dropped in 1.22.")),
	Entry("whose type is gone too", `no matches for kind "PodSecurityPolicy" in version "policy/v1beta1"`, ContainSubstring("has dropped or does not have yet")),
	Entry("from an informer", "failed to list *v1beta1.CronJob: the server could not find the requested resource",
		ContainSubstring("batch/v1beta1 CronJob, which Kubernetes dropped in 1.25.")),
	Entry("that is switched off", `no matches for kind "LeaseCandidate" in version "coordination.k8s.io/v1beta1"`,
		HaveSuffix("apiServer:\n  flags: {runtime-config: coordination.k8s.io/v1beta1=true}")),
	Entry("of a project under k8s.io", `no matches for kind "Gateway" in version "gateway.networking.k8s.io/v1"`, ContainSubstring("stubCRDs")),
	Entry("and nothing else", "connection refused", BeEmpty()),
)
