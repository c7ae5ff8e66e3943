package feature_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/cmd/settle/internal/feature"
	"github.com/settle-harness/settle/features"
)

//nolint:misspell // The slips are the input.
var _ = Describe("A description", func() {
	load := func(text string) ([]feature.Case, error) {
		return feature.Load([]string{write(GinkgoT().TempDir(), "f", text)})
	}
	// In both, the lines start at line 5.
	underScenario := func(lines string) string {
		return "Feature: F\n  Scenario: S\n\n    # A comment\n    " + lines + "\n    Then the cluster settles\n"
	}
	underFeature := func(lines string) string {
		return "Feature: F\n  It rests.\n\n  # A comment\n  " + lines + "\n\n  Scenario: S\n    Then the cluster settles\n"
	}
	refusal := func(line int, text, advice string) OmegaMatcher {
		return MatchError(ContainSubstring(fmt.Sprintf("f:%d: %q is read as a description: %s", line, text, advice)))
	}

	DescribeTable("may not hide a scenario's first step",
		func(line string) {
			Expect(load(underScenario(line))).Error().To(refusal(5, line, "a step"))
			Expect(load(underScenario("It rests.\n" + line))).Error().To(refusal(6, line, "a step"))
		},
		Entry(nil, "Wen I install kserve"), Entry(nil, "I install kserve"), Entry(nil, "Whenever I install a, b and c without waiting"),
		Entry(nil, "WhenI install a"), Entry(nil, "When: I install a"), Entry(nil, "- I uninstall a"), Entry(nil, "1. I restart the operator"),
		Entry(nil, "Wenn I leave a unmanaged"), Entry(nil, "Wen  I install <first one>"), Entry(nil, "Wen I install a."),
		Entry(nil, `Gvien the operator starts at version "v1. 2"`), Entry(nil, `Suppose the operator starts at version "v1"`),
		Entry(nil, "Givn an object may change <n> times in a step"), Entry(nil, "Thne the cluster settles"), Entry(nil, "the cluster settles"),
		Entry(nil, `Adn I apply "a.yaml"`), Entry(nil, "Gven I apply:"), Entry(nil, "when I instal a"),
	)

	It("may not hide an action below a line with no full stop", func() {
		Expect(load(underScenario("Checks the order\nWen I install a"))).Error().To(refusal(6, "Wen I install a", "a step"))
	})

	DescribeTable("may not hide a heading",
		func(heading, step string) {
			Expect(load(underFeature(heading + "\n" + step))).Error().To(refusal(5, heading, "a heading"))
		},
		Entry(nil, "Senario: One", "When I install a"), Entry(nil, "Scenairo: One", "Then the cluster settles"), Entry(nil, "scenario: One", ""),
		Entry(nil, "Scenario Outlien: One", "When I install <a>"), Entry(nil, "Backgroud:", "Given I install a"), Entry(nil, "Scenario; One", ""),
		Entry(nil, "Senario One", "When I install a"), Entry(nil, "Test: One", "Then nothing has leaked"), Entry(nil, "Exmaple: One", "When I install a"),
	)

	DescribeTable("may not hide a line of a whole feature",
		func(old, replacement string, line int, text string) {
			Expect(load(strings.Replace(sample, old, replacement, 1))).Error().To(refusal(line, text, ""))
		},
		Entry("a first step in lower case", "When I", "when I", 14, "when I install <first>"),
		Entry("a first step after a no-break space", " When I", "\u00a0When I", 14, "When I install <first>"),
		Entry("a background's step in lower case", "Given", "given", 6, "given I apply:"),
		Entry("a heading in lower case", "Background", "background", 5, "background:"),
		Entry("a heading without its colon", "@pair\n    Scenario Outline:", "Scenario Outline", 12, "Scenario Outline One"),
		Entry("a step with no heading", "  Background:\n", "", 5, "Given I apply:"),
	)

	DescribeTable("may be prose that speaks of steps",
		func(prose string) {
			Expect(load(underScenario(prose))).To(HaveLen(1))
			Expect(load(underFeature(prose))).To(HaveLen(1))
		},
		Entry(nil, "As an admin\nI install components in any order\nSo the cluster settles"),
		Entry(nil, "Checks nothing has leaked"), Entry(nil, "I install kserve first, because it owns the CRD."),
		Entry(nil, "Whatever the order,\nthe cluster settles\nand nothing has leaked"),
		Entry(nil, "The CRD is shared\nand the last writer wins"), Entry(nil, "Here I install kserve before the others"),
		Entry(nil, "Note: the cluster settles"), Entry(nil, "Role: admin\nSample: small\nscenarios: two"),
	)

	It("may tell a story under a feature", func() {
		Expect(load(underFeature("When I install kserve before modelmesh, the CRD flips."))).To(HaveLen(1))
		Expect(load(underFeature("Afterwards:\n- the cluster settles\n- nothing has leaked"))).To(HaveLen(1))
		Expect(feature.LoadFS(features.FS)).NotTo(BeEmpty())
	})
})
