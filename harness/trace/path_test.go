package trace_test

import (
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/settle-harness/settle/harness/trace"
)

const pod = `{"metadata":{"labels":{"a.io/b":"c"}},"spec":{"containers":[{"name":"m","args":["x","y"]}],"none":null,"*":1}}`

var _ = DescribeTable("Lookup",
	func(path, want string) { Expect(trace.Path(path).Lookup([]byte(pod))).To(Equal(want)) },
	Entry("a key with dots", "metadata.labels[a.io/b]", `"c"`),
	Entry("by name, then by index", "spec.containers[m].args[1]", `"y"`),
	Entry("an index out of range", "spec.containers[1]", ""),
	Entry("a negative index", "spec.containers[-1]", ""),
	Entry("no wildcard", "spec.cont*", ""),
	Entry("a star as a key", "spec.*", "1"),
	Entry("a null", "spec.none", ""),
)

var _ = DescribeTable("Under spec.a",
	func(path string, want bool) { Expect(trace.Path(path).Under("spec.a")).To(Equal(want)) },
	Entry(nil, "spec.a", true), Entry(nil, "spec.a.b", true), Entry(nil, "spec.a[b]", true), Entry(nil, string(trace.Path("spec.a").Order()), true),
	Entry(nil, "spec.ab", false), Entry(nil, "spec", false),
)

var _ = DescribeTable("Child",
	func(parent, key, want string) { Expect(trace.Path(parent).Child(key)).To(Equal(trace.Path(want))) },
	Entry("of the object", "", "spec", "spec"),
	Entry("with a plain key", "spec", "a", "spec.a"),
	Entry("with a dot in the key", "data", "a.conf", "data[a.conf]"),
	Entry("with an empty key", "data", "", "data[]"),
)

var _ = Describe("A path", func() {
	It("gives back the keys that it was built from, and lies under each of its parents", func() {
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			g := NewWithT(t)
			keys := rapid.SliceOfN(rapid.StringMatching(`[ab./ \[-]{0,4}`), 1, 5).Draw(t, "keys")
			path := trace.Path("spec")
			for _, key := range keys {
				parent := path
				path = parent.Child(key)
				g.Expect(path.Under(parent)).To(BeTrue())
				g.Expect(parent.Under(path)).To(BeFalse())
			}
			g.Expect(path.Segments()[1:]).To(Equal(keys))
		})
	})

	It("tells the order of a list from the list", func() {
		list := trace.Path("spec.items")
		Expect([]bool{list.IsOrder(), list.Order().IsOrder()}).To(Equal([]bool{false, true}))
		Expect([]trace.Path{list.WithoutOrder(), list.Order().WithoutOrder()}).To(HaveEach(list))
	})
})

func FuzzLookup(f *testing.F) {
	for _, path := range []string{"spec.containers[m].args[0]", "[", "a..b[]]", "@this", "spec.#"} {
		f.Add(path)
	}
	f.Fuzz(func(t *testing.T, path string) {
		if value := trace.Path(path).Lookup([]byte(pod)); !strings.Contains(pod, value) {
			t.Fatalf("%q gives %s, which is no part of the object", path, value)
		}
	})
}
