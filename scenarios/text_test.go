package scenarios_test

import (
	"cmp"
	"errors"
	"reflect"
	"regexp"
	"strings"
	"testing"

	gherkin "github.com/cucumber/gherkin/go/v42"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/scenarios"
)

var wording = []string{
	"I install a", "I install a, b and c", "I uninstall a and b without waiting", "I install a while uninstalling b and c",
	"I leave a unmanaged", "I delete the top-level resource in the background", "I delete the top-level resource in the foreground",
	`the operator starts at version "v1.2"`, "I upgrade the operator", "I restart the operator",
}

var (
	switchText  = regexp.MustCompile(`^I (?:install (.+?)|uninstall (.+?))(?: while uninstalling (.+?))?( without waiting)?$`)
	subjectText = regexp.MustCompile(`^I leave (\w+)|"(.+)"$`)
)

// parseStep lets the specs write a step as its text.
func parseStep(text string) (scenarios.Step, error) {
	if match := switchText.FindStringSubmatch(text); match != nil {
		step, err := scenarios.ParseSwitch(match[1], cmp.Or(match[2], match[3]))
		step.NoWait = match[4] != ""
		return step, err
	}
	var step scenarios.Step
	if match := subjectText.FindStringSubmatch(text); match != nil {
		step.Component, step.Version = match[1], match[2]
	}
	for step.Action = scenarios.Unmanage; step.Action <= scenarios.Restart; step.Action++ {
		if step.Text() == text {
			return step, nil
		}
	}
	return step, errors.New("not a step")
}

var _ = Describe("Steps", func() {
	It("are written as they are read", func() {
		Expect(parseRoute(wording...).String()).To(Equal(strings.Join(wording, "; ")))
	})

	DescribeTable("take a list in any usual form", func(text string) {
		Expect(scenarios.ParseList(text)).To(Equal([]string{"a", "android", "c"}))
	}, Entry(nil, "a, android, and c"), Entry(nil, " a,android,c "), Entry(nil, `"a" and "android" and "c"`))

	DescribeTable("refuse", func(text, cause string) {
		Expect(parseStep(text)).Error().To(MatchError(ContainSubstring(cause)))
	},
		Entry(nil, "I install a b", "not a component's name"),
		Entry(nil, "I install a,", "missing"),
		Entry(nil, "I install a and a", "twice"),
		Entry(nil, "I install a while uninstalling a", "both"),
	)
})

var _ = Describe("Feature", func() {
	It("renders routes, closing lines and examples", func() {
		feature := scenarios.Feature{Title: "Two\nlines", Description: "Costs ${X}.\nScenario: no", Tags: []string{"@a", "b c"}, Scenarios: []scenarios.Scenario{{
			Name:     "Upgrade",
			Route:    parseRoute(`the operator starts at version "v1"`, "I install a", "I upgrade the operator"),
			Then:     []string{"it rests", "<what> stays"},
			Examples: [][]string{{"what"}, {"a|b|c"}},
		}}}
		Expect(feature.String()).To(Equal(`@a @b-c
Feature: Two lines
  Costs ${X}.
  > Scenario: no

  Scenario Outline: Upgrade
    Given the operator starts at version "v1"
    When I install a
    And I upgrade the operator
    Then it rests
    And <what> stays

    Examples:
      | what    |
      | a\|b\|c |
`))
	})
})

func FuzzParseSwitch(f *testing.F) {
	for _, text := range wording {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		step, err := parseStep(text)
		if err != nil {
			return
		}
		if again, err := parseStep(step.Text()); err != nil || !reflect.DeepEqual(again, step) {
			t.Errorf("%+v came back as %+v, %v", step, again, err)
		}
	})
}

// FuzzFeature checks that no text changes the structure of a feature.
func FuzzFeature(f *testing.F) {
	for _, text := range []string{"x\n  Scenario: y\n When z", "language: fr", "@tag\n| a |\n\"\"\"", "* a\rExamples:\nRule: b", `a\`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		rendered := scenarios.Feature{Comment: text, Title: text, Description: text, Tags: []string{text}, Scenarios: []scenarios.Scenario{{
			Name: text, Description: text, Tags: []string{text},
			Route: scenarios.Route{{Action: scenarios.Upgrade}}, Then: []string{"it is " + text}, Examples: [][]string{{"a"}, {text}},
		}}}.String()
		id := func() string { return "" }
		document, err := gherkin.ParseGherkinDocument(strings.NewReader(rendered), id)
		if err != nil {
			t.Fatalf("%v in:\n%s", err, rendered)
		}
		if pickles := gherkin.Pickles(*document, "", id); len(pickles) != 1 || len(pickles[0].Steps) != 2 || len(pickles[0].Tags) > 2 {
			t.Errorf("the structure changed in:\n%s", rendered)
		}
	})
}
