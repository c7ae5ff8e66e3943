package trace_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/trace"
)

var _ = DescribeTable("Under spec.a",
	func(path string, want bool) { Expect(trace.Path(path).Under("spec.a")).To(Equal(want)) },
	Entry(nil, "spec.a", true), Entry(nil, "spec.a.b", true), Entry(nil, "spec.a[b]", true), Entry(nil, string(trace.Path("spec.a").Order()), true),
	Entry(nil, "spec.ab", false), Entry(nil, "spec", false),
)

var _ = DescribeTable("Show",
	func(value, want string) { Expect(trace.Show(value)).To(Equal(want)) },
	Entry(nil, "", "(absent)"), Entry(nil, `""`, `""`), Entry(nil, `"a\"b"`, `a"b`), Entry(nil, "[1]", "[1]"),
)
