package profile

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("The rules for edits", func() {
	It("give values, or leave a path out", func() {
		p := mustLoad(minimal+`edits: [{path: spec.version, values: [3.10, '{"a": 1}']}, {path: "spec.*.backup", skip: true}]`, nil)
		Expect(p.Edits).To(HaveExactElements(
			And(HaveField("Path", BeEquivalentTo("spec.version")), HaveField("Values", []string{"3.10", `{"a": 1}`})),
			And(HaveField("Path", BeEquivalentTo("spec.*.backup")), HaveField("Values", BeEmpty())),
		))
	})

	DescribeTable("have their mistakes named",
		func(text, want string) {
			Expect(loadText(minimal+text, nil)).Error().To(MatchError(ContainSubstring("p.yaml:5: " + want)))
		},
		Entry(nil, "edits: [{path: replicas, skip: true}]", `edits[0].path: "replicas" is not a field such as spec.replicas`),
		Entry(nil, "edits: [{path: spec.a}]", "edits[0]: needs either values, or skip: true"),
		Entry(nil, "edits: [{path: spec.a, skip: true, values: [b]}]", "edits[0]: needs either values, or skip: true"),
		Entry(nil, "edits: [{path: spec.*, values: [b]}]", "edits[0].path: must name one field"),
		Entry(nil, "edits: [{path: spec.a, skip: true, component: db}]", `edits[0].component: unknown component "db"`),
	)
})
