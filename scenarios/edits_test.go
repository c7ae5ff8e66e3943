package scenarios_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/scenarios"
)

var _ = Describe("An edit", func() {
	r := &scenarios.Resource{
		Ref:    trace.Ref{Kind: "Widget"},
		Sample: []byte(`{"spec":{}}`),
		Schema: []byte(`{"properties":{"spec":{"properties":{"n":{"type":"integer"},"s":{"type":"string"},"any":{"x-kubernetes-preserve-unknown-fields":true}}}}}`),
	}
	m, _ := scenarios.NewModel([]scenarios.Component{{Name: "a", Standalone: true, Resource: r}, {Name: "b"}}, nil, false)
	install, set := scenarios.Step{Install: []string{"a"}}, r.Setting("a", "spec.n", "3")

	DescribeTable("is written so that it reads back",
		func(path trace.Path, value, text string) {
			step := r.Setting("a", path, value)
			Expect(step.Value).To(Equal(text))
			Expect(r.JSON(path, step.Value)).To(Equal(value))
		},
		Entry(nil, trace.Path("spec.n"), `3`, `3`),
		Entry(nil, trace.Path("spec.s"), `"3"`, `3`),
		Entry(nil, trace.Path("spec.s"), `"a\nb"`, `"a\nb"`),
		Entry(nil, trace.Path("spec.any.x"), `"true"`, `"true"`),
		Entry(nil, trace.Path("spec.any.x"), `{"a":1}`, `{"a":1}`),
		Entry(nil, trace.Path("metadata.labels.x"), `"1"`, `1`),
	)

	DescribeTable("is refused in a route",
		func(why string, route ...scenarios.Step) {
			Expect(m.Walk(route)).Error().To(MatchError(ContainSubstring(why)))
		},
		Entry(nil, "not installed", set),
		Entry(nil, `has no field "spec.typo"`, install, r.Setting("a", "spec.typo", "1")),
		Entry(nil, "no object of its own", scenarios.Step{Action: scenarios.AddSecond, Component: "b"}),
		Entry(nil, "has no namespace", scenarios.Step{Action: scenarios.AddSecond, Component: "a", Elsewhere: true}),
		Entry(nil, "there is no second a", scenarios.Step{Action: scenarios.RemoveSecond, Component: "a"}),
	)

	It("is shrunk like any step", func() {
		route := scenarios.Route{{Install: []string{"b"}}, install, r.Setting("a", "spec.s", `"x"`), set}
		Expect(m.Shrink(route, func(shorter scenarios.Route) (bool, error) {
			return shorter[len(shorter)-1].Field == set.Field, nil
		})).To(Equal(scenarios.Route{install, set}))
	})
})
