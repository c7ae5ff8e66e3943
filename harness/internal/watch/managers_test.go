package watch

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/settle-harness/settle/harness/trace"
)

var _ = Describe("The writer", func() {
	entry := func(manager string, second int, spec string) string {
		return fmt.Sprintf(`{"manager":%q,"time":"2030-01-01T00:00:0%dZ","fieldsV1":{"f:spec":%s}}`, manager, second, spec)
	}
	a, b := entry("a", 1, `{"f:x":{},"f:list":{"k:{}":{}}}`), entry("b", 2, `{"f:y":{}}`)

	DescribeTable("is",
		func(after string, field trace.Field, want string) {
			_, before := writerOf(gjson.Parse("["+a+","+b+"]"), nil, nil)
			writer, _ := writerOf(gjson.Parse("["+after+"]"), before, []trace.Field{field})
			Expect(writer.manager).To(Equal(want))
		},
		Entry("the owner, though its entry has not moved", a+","+b, trace.Field{Path: "spec.x", To: "1"}, "a"),
		Entry("the owner of a list's item", a+","+b, trace.Field{Path: "spec.list[m].image", To: "1"}, "a"),
		Entry("whoever took the field over", entry("a", 1, `{"f:z":{}}`)+","+entry("b", 3, `{"f:x":{}}`), trace.Field{Path: "spec.x", To: "1"}, "b"),
		Entry("the latest entry that moved, for a removal", entry("a", 3, `{"f:z":{}}`)+","+b, trace.Field{Path: "spec.x", From: "1"}, "a"),
		Entry("not the one who only lost a field", entry("a", 1, `{"f:z":{}}`)+","+b, trace.Field{Path: "spec.x", From: "1"}, ""),
		Entry("not the one who lost a field, though nobody wrote later", a+","+entry("b", 2, `{}`), trace.Field{Path: "spec.y", From: "1"}, ""),
		Entry("the latest entry that moved within a second, for a status", a+","+entry("b", 2, `{}`), trace.Field{Path: "status.y", From: "1"}, "b"),
		Entry("unknown without managed fields", "", trace.Field{Path: "spec.x", To: "1"}, ""),
	)
})
