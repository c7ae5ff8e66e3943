package trace_test

import (
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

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
