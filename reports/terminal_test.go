package reports_test

import (
	"bytes"
	"fmt"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	. "github.com/settle-harness/settle/internal/reporttest"
	"github.com/settle-harness/settle/reports"
)

var _ = Describe("Terminal", func() {
	It("matches the golden file", func() { expectGolden("terminal.txt", onTerminal(Eventful())) })

	It("ends on the verdict", func() {
		Expect(onTerminal(Concluded(Run(Via("a")), nil))).To(MatchRegexp(`\nPASS  .*\n$`))
		Expect(onTerminal(Concluded(Run(), nil))).To(MatchRegexp(`\nINCONCLUSIVE  .*\n$`))
		Expect(onTerminal(crowded(100))).To(MatchRegexp(`and 50 more\n(?s:.*)\nFAIL  100 findings.*\n$`))
	})

	It("lists how the attempts of a flaky scenario ended", func() {
		r := Concluded(Run(Attempt(2, Via("a", Fight())), Attempt(1, Via("a"))), nil)
		Expect(onTerminal(r)).To(ContainSubstring("Flaky scenarios:\n      a: pass, fail"))
	})

	It("keeps lines whole when scenarios end together", func() {
		var out bytes.Buffer
		terminal := reports.NewTerminal(&out)
		var group sync.WaitGroup
		for range 50 {
			group.Go(func() { terminal.Scenario(Via("a").Scenario) })
		}
		group.Wait()
		Expect(out.String()).To(Equal(strings.Repeat("ok    a (1s)\n", 50)))
	})
})

var _ = Describe("FormatFinding", func() {
	withFields := func(class trace.Class, fields ...verdict.FieldValues) string {
		return reports.FormatFinding(verdict.Finding{Class: class, Object: SharedCRD, Fields: fields})
	}

	It("caps the fields without letting labels crowd out the spec", func() {
		fields := []verdict.FieldValues{{Path: "spec.replicas", Values: []string{"1", "2"}}}
		for i := range 100 {
			fields = append(fields, verdict.FieldValues{Path: trace.Path(fmt.Sprintf("metadata.labels[l%d]", i))})
		}
		Expect(withFields(trace.Churn, fields...)).To(MatchRegexp(`labels\[l4\]\n +spec.replicas  1 -> 2\n +and 95 more fields$`))
	})

	It("shows where long values differ", func() {
		long := strings.Repeat("x", 500)
		block := withFields(trace.Fight, verdict.FieldValues{Path: "data.a", Values: []string{long + "one" + long, long + "two" + long}})
		Expect(block).To(MatchRegexp(`\.\.\.x+onex+\.\.\. <-> \.\.\.x+twox+\.\.\.$`))
		Expect(len(block)).To(BeNumerically("<", 300))
	})

	It("says which value was expected", func() {
		Expect(withFields(trace.StaleDefault, verdict.FieldValues{Path: "spec.image", Values: []string{"(absent)", "old"}})).
			To(HaveSuffix("spec.image  expected (absent), found old"))
	})
})

var _ = DescribeTable("Text",
	func(raw, want string) { Expect(reports.Text(raw)).To(Equal(want)) },
	Entry("ordinary text", `naïve 名前 "a" \ <b>`, `naïve 名前 "a" \ <b>`),
	Entry("line breaks", "a\r\nb\u2028", `a\r\nb\u2028`),
	Entry("escapes", "\x1b[2J\u009b\a", `\x1b[2J\u009b\a`),
	Entry("direction overrides", "a\u202eb\u2066", `a\u202eb\u2066`),
	Entry("invalid UTF-8", "a\xff", `a\xff`),
)
