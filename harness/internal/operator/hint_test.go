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
	Entry("and nothing else", "connection refused", BeEmpty()),
)
