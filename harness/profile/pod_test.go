package profile

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("operator.pod", func() {
	const rbac = "  rbac: {manifests: bundle.yaml}\n"

	It("is absent unless the profile asks", func() {
		Expect(mustLoad(minimal, nil).Operator.Pod).To(BeNil())
	})

	It("is isolated where possible, in the namespace of its service account", func() {
		Expect(mustLoad(minimal+"  pod: {}", nil).Operator.Pod).To(And(HaveField("Namespace", "default"), HaveField("Isolation", IsolationPreferred)))
		Expect(mustLoad(minimal+rbac+"  pod: {}", nil).Operator.Pod).To(And(HaveField("Namespace", "system"), HaveField("ServiceAccount", "manager")))
	})

	DescribeTable("refuses",
		func(lines, message string) {
			Expect(loadText(minimal+lines, nil)).Error().To(MatchError(ContainSubstring(message)))
		},
		Entry("a name that is no host name", "  pod: {name: My_Pod}", `p.yaml:5: operator.pod.name: "My_Pod"`),
		Entry("a bad label", "  pod: {labels: {app: a b}}", `operator.pod.labels.app: "a b"`),
		Entry("an unknown isolation", "  pod: {isolation: always}", "p.yaml:5: operator.pod.isolation"),
		Entry("a namespace without its account", rbac+"  pod: {namespace: other}", "p.yaml:6: operator.pod.namespace: must be system"),
	)
})
