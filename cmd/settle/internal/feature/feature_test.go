package feature_test

import (
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"

	"github.com/settle-harness/settle/cmd/settle/internal/feature"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
)

const sample = `@all
Feature: Orders
  When two components share a CRD, the order must not matter.

  Background:
    Given I apply:
      """
      é: 1
      """

  Rule: Pairs
    @pair
    Scenario Outline: One
      When I install <first>
      Then the cluster settles
      And the Widget "w" keeps these values of the user:
        | spec.a | <first> |

      Examples:
        | first |
` + rows

const rows = "        | a     |\n        | b     |\n"

func parse(text string) ([]feature.Case, error) { return feature.Parse("f", []byte(text)) }

func write(dir, name, content string) string {
	path := filepath.Join(dir, name)
	Expect(os.MkdirAll(filepath.Dir(path), 0o700)).To(Succeed())
	Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
	return path
}

var _ = Describe("Load", func() {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)

	DescribeTable("gives a case for each row, with its background and tags",
		func(content string) {
			path := write(GinkgoT().TempDir(), "f.txt", content)
			Expect(feature.Load([]string{path})).To(HaveExactElements(HaveField("Name", "One (a)"), And(
				HaveField("Scenario", trace.Scenario{Name: "One (b)", Feature: "Orders", File: path, Line: 22, Tags: []string{"@all", "@pair"}}),
				HaveField("Lines", []trace.Line{
					{Keyword: "Given", Text: "I apply:", DocString: "é: 1"},
					{Keyword: "When", Text: "I install b"},
					{Keyword: "Then", Text: "the cluster settles"},
					{Keyword: "Then", Text: `the Widget "w" keeps these values of the user:`, Table: [][]string{{"spec.a", "b"}}},
				}),
			)))
		},
		Entry("plain", sample),
		Entry("CRLF", strings.ReplaceAll(sample, "\n", "\r\n")),
		Entry("a UTF-8 mark", "\ufeff"+sample),
		Entry("UTF-16", utf16),
	)

	It("reads each feature under a folder once, and finds nothing in one that is commented out", func() {
		dir := GinkgoT().TempDir()
		write(dir, "later.feature", "# Feature: Later")
		write(dir, "notes.md", "-")
		Expect(feature.Load([]string{dir, write(dir, "sub/a.feature", sample)})).To(HaveLen(2))
		Expect(feature.Load([]string{filepath.Join(dir, "absent")})).Error().To(MatchError(os.ErrNotExist))
	})
})

var _ = DescribeTable("Parse names the line and the cause",
	func(old, replacement, message string) {
		Expect(parse(strings.Replace(sample, old, replacement, 1))).Error().To(MatchError(MatchRegexp(message)))
	},
	Entry("no heading", "Feature:", "Feature", `^f:2:1: cannot read "Feature Orders"; expected one of: tags, Feature:$`),
	Entry("an unknown line", "Then the", "Then\u00a0the", `^f:15:7: cannot read "Then\\u00a0the cluster settles"; .*a step`),
	Entry("an empty file", sample, "\n", `^f: the file is empty`),
	Entry("a ragged table", "| b     |", "| b | c |", `^f:22:\d+: inconsistent`),
	Entry("a scenario without steps", "    @pair", "Scenario: none", `^f:12: the scenario has no steps`),
	Entry("an outline without examples", "Examples:\n        | first |\n"+rows, "", `^f:13: the outline has no Examples`),
	Entry("examples without rows", rows, "", `^f:19: .* no rows`),
	Entry("a misspelt column", "| first |", "| frist |", `^f:14: <first> is no column`),
	Entry("a line break in a step", "| a ", `| a\nb `, `^f:21: .* line break`),
	Entry("a long line", "Pairs", strings.Repeat("x", 64<<10), `^f:11: .* 64 KiB`),
	Entry("a large file", "\n", strings.Repeat("\n", feature.MaxSize), `^f: .* 4 MiB`),
	Entry("a vast expansion", "\n      Examples:\n        | first |\n",
		strings.Repeat("* a\n", 1000)+"Examples:\n|first|\n"+strings.Repeat("|a|\n", 1000), `^f:2: the feature expands`),
)

var _ = Describe("Check", func() {
	p := &profile.Profile{Components: []profile.Component{{Name: "a"}}}

	It("names each bad step once, by its own line", func() {
		cases, err := parse(sample)
		Expect(err).NotTo(HaveOccurred())
		Expect(feature.Check(cases, p, record.NewSecrets())).To(MatchError(MatchRegexp(`^f:6: "I apply:": .*\nf:14: "I install b": .*no component.*$`)))
	})

	It("takes a generated case", func() {
		cases := []feature.Case{{Lines: []trace.Line{{Text: "I install a"}, {Text: "the cluster settles"}}}}
		Expect(feature.Check(cases, p, record.NewSecrets())).To(Succeed())
	})
})
