package feature_test

import (
	"strings"
	"testing"

	"github.com/settle-harness/settle/harness/explore"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/settle-harness/settle/harness/trace"
)

func hostile(pieces ...string) *rapid.Generator[string] {
	pieces = append(pieces, `"""`, `\"\"\"`, `\"`, `"`, "```", `\`, `\n`, "|", "#", "@", "<a>", "$1", "%s", " ", "\t", "é", "Scenario: ", "language: fr")
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 6), func(parts []string) string { return strings.Join(parts, "") })
}

var _ = It("Render writes any case so that it reads back the same", func() {
	rapid.Check(GinkgoT(), func(t *rapid.T) {
		line, lines := hostile(), hostile("\n")
		c := explore.Case{Scenario: trace.Scenario{Name: "a" + line.Draw(t, "name") + "z", Tags: []string{"@a"}}, Lines: []trace.Line{
			{Keyword: "When", Text: "a" + line.Draw(t, "text") + "z", DocString: lines.Draw(t, "doc string")},
			{Keyword: "When", Text: "a", Table: [][]string{{strings.Trim(lines.Draw(t, "cell"), " \t"), ""}}},
		}}
		NewWithT(t).Expect(parse(explore.Render(lines.Draw(t, "title"), lines.Draw(t, "comment"), c))).To(ConsistOf(And(
			HaveField("Name", c.Name), HaveField("Tags", c.Tags), HaveField("Lines", c.Lines),
		)))
	})
})

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Add("# language: fr\nFonctionnalité: a\nScénario:\n* b\n")
	f.Fuzz(func(t *testing.T, text string) {
		g := NewWithT(t)
		// Load has done this much to any file.
		cases, err := parse(strings.ReplaceAll(strings.ToValidUTF8(text, "?"), "\r", "\n"))
		if err != nil {
			g.Expect(err).To(MatchError(HavePrefix("f:")))
		}
		for _, c := range cases {
			g.Expect(parse(explore.Render("", "", explore.Case{Scenario: c.Scenario, Lines: c.Lines}))).To(ConsistOf(HaveField("Lines", HaveLen(len(c.Lines)))))
		}
	})
}
