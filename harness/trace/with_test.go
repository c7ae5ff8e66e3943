package trace_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/settle-harness/settle/harness/trace"
)

var _ = DescribeTable("Writing at a path",
	func(path, value, want string) {
		const object = `{"a":{"b.c":1},"list":[{"name":"x","n":1},{"name":"y"}]}`
		Expect(trace.Path(path).With([]byte(object), value)).To(MatchJSON(want))
	},
	Entry("replaces a member", "a[b.c]", "2", `{"a":{"b.c":2},"list":[{"name":"x","n":1},{"name":"y"}]}`),
	Entry("makes the maps on the way", "a.d.e", `"f"`, `{"a":{"b.c":1,"d":{"e":"f"}},"list":[{"name":"x","n":1},{"name":"y"}]}`),
	Entry("appends an item", "list[z]", `{"name":"z"}`, `{"a":{"b.c":1},"list":[{"name":"x","n":1},{"name":"y"},{"name":"z"}]}`),
	Entry("removes an item", "list[x]", "", `{"a":{"b.c":1},"list":[{"name":"y"}]}`),
	Entry("removes nothing that is absent", "d.e.f", "", `{"a":{"b.c":1},"list":[{"name":"x","n":1},{"name":"y"}]}`),
)

var _ = It("A value that is written at a path is read back, and can be removed again", func() {
	rapid.Check(GinkgoT(), func(t *rapid.T) {
		object, path := []byte(`{}`), trace.Path("")
		for range rapid.IntRange(1, 4).Draw(t, "writes") {
			path = ""
			for _, key := range rapid.SliceOfN(rapid.StringMatching(`[ab./"\\]{1,2}`), 1, 3).Draw(t, "keys") {
				path = path.Child(key)
			}
			object = path.With(object, "7")
			NewWithT(t).Expect(path.Lookup(object)).To(Equal("7"))
		}
		NewWithT(t).Expect(path.Lookup(path.With(object, ""))).To(BeEmpty())
	})
})
