package components_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/internal/components"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/scenarios"
)

var _ = It("A component with a manifest is left unmanaged by its patch, and managed again by the reverse", func() {
	c := component("a", "Widget")
	c.Manifest[0].SetLabels(map[string]string{"mode": "on"})
	c.Unmanaged = []byte(`{"metadata":{"labels":{"mode":"off"},"annotations":{"a.io/paused":"true"}}}`)
	p := &profile.Profile{Components: []profile.Component{c}}
	unmanaged := trace.Intent{Installed: []string{"a"}, LeftUnmanaged: []string{"a"}}

	Expect(components.Plan(p, scenarios.Step{Action: scenarios.Unmanage, Component: "a"}, installed("a"), unmanaged)).To(
		ConsistOf(HaveField("Patch", MatchJSON(c.Unmanaged))))
	Expect(components.Plan(p, scenarios.Step{Install: []string{"a"}}, unmanaged, installed("a"))).To(HaveExactElements(
		HaveField("Object", c.Manifest[0]), HaveField("Patch", MatchJSON(`{"metadata":{"labels":{"mode":"on"},"annotations":{"a.io/paused":null}}}`))))
})
