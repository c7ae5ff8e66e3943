package profile

import (
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func lookupIn(vars map[string]string) func(string) (string, bool) {
	return func(name string) (string, bool) {
		value, ok := vars[name]
		return value, ok
	}
}

var _ = Describe("Expand", func() {
	lookup := lookupIn(map[string]string{"A": "1", "EMPTY": "", "RAW": "${A}$$"})

	DescribeTable("replaces", func(text, want string) { Expect(Expand(text, lookup)).To(Equal(want)) },
		Entry(nil, "x${A}y${EMPTY}", "x1y"),
		Entry(nil, "${A:-2} ${B:-2} ${EMPTY:-2} ${B:-}", "1 2 2 "),
		Entry(nil, "${B:-${A}} ${B:-{x}}", "1 {x}"),
		Entry(nil, "$$ $${A} $A $(A) $", "$ ${A} $A $(A) $"),
		Entry(nil, "${RAW}", "${A}$$"),
	)

	DescribeTable("refuses", func(text, cause string) {
		Expect(Expand(text, lookup)).Error().To(MatchError(ContainSubstring(cause)))
	},
		Entry(nil, "${B}", "B is not set"),
		Entry(nil, "${A", "not closed"),
		Entry(nil, "${A-x}", "neither"),
		Entry("deep defaults", strings.Repeat("${B:-", 20)+strings.Repeat("}", 20), "nested deeper"),
	)
})

// FuzzExpand checks that loading and then running give what one pass would.
func FuzzExpand(f *testing.F) {
	f.Add("$$${A}${SCRATCH}", "${X_PORT}")
	f.Add("${A}{SCRATCH}${B:-$}{X_PORT:-${A}}", "$")
	f.Fuzz(func(t *testing.T, text, value string) {
		vars := map[string]string{"A": value}
		first := loadTime(vars)
		first.lookup, first.again = lookupIn(vars), true
		all := func(name string) (string, bool) {
			if first.deferred(name) {
				return "$runtime", true
			}
			return first.lookup(name)
		}
		want, wantErr := Expand(text, all)
		got, err := first.expand(text, 0)
		if err == nil {
			got, err = Expand(got, all)
		}
		if got != want || (err == nil) != (wantErr == nil) {
			t.Errorf("two passes gave %q, %v; one gave %q, %v", got, err, want, wantErr)
		}
	})
}
