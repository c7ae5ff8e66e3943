package trace_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/settle-harness/settle/harness/trace"
)

var anyIntent = rapid.Custom(func(t *rapid.T) trace.Intent {
	sets := rapid.SampledFrom([][]string{nil, {"a"}, {"a", "b"}, {"ab"}})
	text := rapid.SampledFrom([]string{"", "a"})
	return trace.Intent{
		Version: text.Draw(t, "version"), Installed: sets.Draw(t, "installed"), LeftUnmanaged: sets.Draw(t, "unmanaged"),
		TopLevelDeleted: rapid.Bool().Draw(t, "deleted"), Edits: text.Draw(t, "edits"),
	}
})

var _ = Describe("An intent", func() {
	It("shares its key with no other", func() {
		byKey := map[string]string{}
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			intent := anyIntent.Draw(t, "intent")
			text := fmt.Sprintf("%#v", intent)
			NewWithT(t).Expect(byKey[intent.Key()]).To(BeElementOf("", text))
			byKey[intent.Key()] = text
		})
	})

	It("of components alone has their names for a key", func() {
		intent := trace.Intent{Installed: []string{"a", "b"}, Version: "old", Edits: "1"}
		Expect(intent.ComponentsOnly()).To(BeFalse())
		Expect(intent.Components()).To(And(HaveField("Key()", "a+b"), HaveField("ComponentsOnly()", true)))
	})

	DescribeTable("knows of a component",
		func(component string, has, manages bool) {
			intent := trace.Intent{Installed: []string{"a", "b"}, LeftUnmanaged: []string{"b"}}
			Expect([]bool{intent.Has(component), intent.Manages(component)}).To(Equal([]bool{has, manages}))
		},
		Entry("that it is managed", "a", true, true), Entry("that it is unmanaged", "b", true, false), Entry("that it is off", "c", false, false),
	)
})
