package trace_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/trace"
)

var _ = DescribeTable("Show",
	func(value, want string) { Expect(trace.Show(value)).To(Equal(want)) },
	Entry(nil, "", "(absent)"), Entry(nil, `""`, `""`), Entry(nil, `"a\"b"`, `a"b`), Entry(nil, "[1]", "[1]"),
)
