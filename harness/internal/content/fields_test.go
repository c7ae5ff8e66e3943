package content

import (
	"encoding/json"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
)

var configRef = trace.Ref{Kind: "ConfigMap", Namespace: "ns", Name: "a"}

func changes(ref trace.Ref, before, after string) []trace.Field {
	secrets := record.NewSecrets()
	return Diff(Of(ref, gjson.Parse(before), secrets), Of(ref, gjson.Parse(after), secrets))
}

// fold applies fields to content, orders apart.
func fold(content map[trace.Path]string, fields []trace.Field) map[trace.Path]string {
	for _, f := range fields {
		if content[f.Path] = f.To; f.To == "" || f.Path.IsOrder() {
			delete(content, f.Path)
		}
	}
	return content
}

func anyJSON(depth int) *rapid.Generator[any] {
	kinds := []*rapid.Generator[any]{rapid.SampledFrom([]any{"x", "y", "", 1, true, nil, strings.Repeat("é\n", 200)})}
	if depth > 0 {
		keys := rapid.SampledFrom([]string{"name", "type", "a", "a.b", "a b", ""})
		kinds = append(kinds, rapid.SliceOfN(anyJSON(depth-1), 0, 3).AsAny(), rapid.MapOfN(keys, anyJSON(depth-1), 0, 3).AsAny())
	}
	return rapid.OneOf(kinds...)
}

var _ = Describe("Content", func() {
	DescribeTable("differs at",
		func(before, after string, paths ...string) {
			got := []string{}
			for _, f := range changes(configRef, before, after) {
				got = append(got, string(f.Path))
			}
			Expect(got).To(ConsistOf(paths))
		},
		Entry("no bookkeeping", `{"metadata":{"generation":1}}`, `{"metadata":{"generation":2,"resourceVersion":"9","managedFields":[{}]},"status":{}}`),
		Entry("a label", `{}`, `{"metadata":{"labels":{"a.io/b":"c"}}}`, "metadata.labels[a.io/b]"),
		Entry("an empty struct", `{"spec":{"a":1}}`, `{"spec":{"a":1,"b":{}}}`, "spec.b"),
		Entry("a named item", `{"c":[{"name":"m","image":"1"}]}`, `{"c":[{"name":"m","image":"2"}]}`, "c[m].image"),
		Entry("an added item, and not the order", `{"c":[{"name":"m"},{"name":"n"}]}`, `{"c":[{"name":"o"},{"name":"m"},{"name":"n"}]}`, "c[o].name"),
		Entry("the order alone", `{"args":["a","b"]}`, `{"args":["b","a"]}`, "args (order)"),
		Entry("the end of a long value", `{"a":"`+strings.Repeat("x", 5000)+`1"}`, `{"a":"`+strings.Repeat("x", 5000)+`2"}`, "a"),
		Entry("no owner's UID", `{"metadata":{"ownerReferences":[{"name":"o","uid":"1"}]}}`, `{"metadata":{"ownerReferences":[{"name":"o","uid":"2"}]}}`),
	)

	It("holds a CRD's schema as one leaf, and counts the topmost differences in it", func() {
		const crd = `{"spec":{"versions":[{"name":"v1","schema":{"properties":%s}}]}}`
		Expect(changes(trace.CRD("a"), fmt.Sprintf(crd, `{"a":{"type":"string"}}`), fmt.Sprintf(crd, `{"b":{"type":"string","x":1}}`))).To(ConsistOf(And(
			HaveField("Path", trace.Path("spec.versions[v1].schema")), HaveField("Differing", 2), HaveField("Inside", ContainElement(HaveField("Path", trace.Path("properties.b")))),
		)))
	})

	It("is what folding the diffs gives", func() {
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			g, secrets, content := NewWithT(t), record.NewSecrets(), map[trace.Path]string{}
			var before Content
			for _, spec := range rapid.SliceOfN(anyJSON(3), 1, 4).Draw(t, "versions") {
				object, err := json.Marshal(map[string]any{"spec": spec})
				g.Expect(err).NotTo(HaveOccurred())
				after := Of(configRef, gjson.ParseBytes(object), secrets)
				g.Expect(fold(content, Diff(before, after))).To(Equal(fold(map[trace.Path]string{}, Fields(configRef, object, secrets))))
				g.Expect(Diff(after, after)).To(BeEmpty())
				before = after
			}
		})
	})
})
