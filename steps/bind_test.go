package steps

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/explore"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
)

func TestSteps(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "steps")
}

const secretManifest = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData: {long: hunter2, short: pin}\n"

const usersFeature = `Feature: The user's
  Background:
    When I apply "a.yaml"
  Rule: A rule
    Scenario: One
      When I take step 2 of the scenario at "a.feature:5"
      And I install a
    Scenario Outline: Two
      Then the field "spec.password" of the Widget "w" is "<password>"
      And the field "spec.type" of the Widget "w" is "rabbitmq"
      Examples:
        | password  |
        | swordfish |
`

var testProfile = &profile.Profile{
	Operator: profile.Operator{Versions: map[string]profile.Version{"old": {}}},
	Components: []profile.Component{{Name: "a", Install: []byte("{}"), Unmanaged: []byte("{}")}, {Name: "b"}, {
		Name: "widget", Target: profile.Target{APIVersion: "example.com/v1", Kind: "Widget", Name: "w"},
		Manifest: []profile.Object{{Object: map[string]any{"apiVersion": "example.com/v1", "kind": "Widget", "metadata": map[string]any{"name": "w"}}}},
	}},
}

var _ = Describe("Check", func() {
	var (
		dir     string
		secrets *record.Secrets
	)
	BeforeEach(func() {
		dir, secrets = GinkgoT().TempDir(), record.NewSecrets()
		Expect(os.WriteFile(filepath.Join(dir, "a.yaml"), []byte(secretManifest), 0o600)).To(Succeed())
		Expect(os.WriteFile(filepath.Join(dir, "a.feature"), []byte(usersFeature), 0o600)).To(Succeed())
	})
	check := func(line trace.Line) error { return Check(line, testProfile, dir, secrets) }
	fill := strings.NewReplacer("COMPONENTS", "a and b", "COMPONENT unmanaged", "a unmanaged", "COMPONENT", "widget", "VERSION", "old", "FILE:LINE", "a.feature:5", "FILE", "a.yaml", " N ", " 3 ", "KIND", "Widget",
		"with N", "with 3", "NAME", "name")

	for _, d := range Vocabulary() {
		It("takes, by its own pattern alone: "+d.Usage, func() {
			line := trace.Line{Text: fill.Replace(d.Usage)}
			for _, other := range vocabulary {
				Expect(other.pattern.MatchString(line.Text)).To(Equal(other.Usage == d.Usage), other.Usage)
			}
			switch {
			case d.argument == docString:
				line.DocString = secretManifest
			case d.argument == table && strings.Contains(d.Usage, "values"):
				line.Table = [][]string{{"spec.a", "1"}}
			case d.argument == table:
				line.Table = [][]string{{"spec.a"}}
			}
			Expect(check(line)).To(Succeed())
		})
	}

	DescribeTable("names the nearest step",
		func(text, usage string) {
			Expect(check(trace.Line{Text: text})).To(MatchError("undefined step; the nearest is: " + usage))
		},
		Entry(nil, "I instal kserve, modelmesh and registry", "I install COMPONENTS"),
		Entry(nil, "I unistall kserve", "I uninstall COMPONENTS"),
		Entry(nil, "the cluster settles in 30 seconds", "the cluster settles within N seconds"),
		Entry(nil, `the CRD "servingruntimes.serving.kserve.io" changes at most 4 times`, `the KIND "NAME" changed at most N times`),
		Entry(nil, "no writes were rejected", "no write was rejected"),
		Entry(nil, "I apply", "I apply:"),
		Entry(nil, `the Deployment "web" does not exists`, `the KIND "NAME" does not exist`),
		Entry(nil, `the ConfigMap "a" exist`, `the KIND "NAME" exists`),
		Entry(nil, `the ConfigMap settings exists`, `the KIND "NAME" exists`),
		Entry(nil, `the field "a" of Widget "w" contains "x"`, `the field "PATH" of the KIND "NAME" contains "TEXT"`),
		Entry(nil, `the field "spec.replicas" of the Widget "w" equals "3"`, `the field "PATH" of the KIND "NAME" is "VALUE"`),
		Entry(nil, "I restart operator", "I restart the operator"),
		Entry(nil, "I upgraded operator", "I upgrade the operator"),
		Entry(nil, "I remove kserve", "I uninstall COMPONENTS"),
		Entry(nil, "I delete Service \"web\"", `I delete the KIND "NAME"`),
		Entry(nil, "all components are ready", "every component is ready"),
		Entry(nil, "nothing leaked", "nothing has leaked"),
		Entry(nil, "the cluster should settle", "the cluster settles"),
		Entry(nil, "the user objects are intact", "the users' objects are intact"),
	)

	const patchStep, keepsStep = `I patch the Widget "w" with:`, `the Widget "w" keeps these values of the user:`
	DescribeTable("refuses",
		func(line trace.Line, message string) { Expect(check(line)).To(MatchError(ContainSubstring(message))) },
		Entry("an unknown component", trace.Line{Text: "I install c"}, `no component "c"; it has a, b and widget`),
		Entry("an unknown version", trace.Line{Text: `I upgrade the operator to version "new"`}, `no operator version "new"`),
		Entry("a missing unmanaged patch", trace.Line{Text: "I leave b unmanaged"}, "no unmanaged patch"),
		Entry("an endless time", trace.Line{Text: "the cluster settles within 99999999999 minutes"}, "invalid duration"),
		Entry("a blank doc string", trace.Line{Text: "I apply:", DocString: " \n"}, "must be followed by a doc string"),
		Entry("a table too many", trace.Line{Text: "I install a", Table: [][]string{{"a"}}}, "is followed by a table"),
		Entry("only comments", trace.Line{Text: "I apply:", DocString: "# later"}, "no object"),
		Entry("a missing file", trace.Line{Text: `I apply "b.yaml"`}, "b.yaml"),
		Entry("an unset variable", trace.Line{Text: `I apply "${SETTLE_TEST_UNSET}"`}, "SETTLE_TEST_UNSET"),
		Entry("a patch that is a list", trace.Line{Text: patchStep, DocString: "- op: add"}, "a merge patch is a mapping"),
		Entry("a patch with a key twice", trace.Line{Text: patchStep, DocString: "a: 1\na: 2"}, "the doc string"),
		Entry("a patch of two documents", trace.Line{Text: patchStep, DocString: "a: 1\n---\nb: 2"}, "the doc string"),
		Entry("a step of no scenario", trace.Line{Text: `I take step 1 of the scenario at "a.feature:4"`}, "a.feature:4: no scenario"),
		Entry("a step too many", trace.Line{Text: `I take step 9 of the scenario at "a.feature:5"`}, "has no step 9"),
		Entry("a step that takes itself", trace.Line{Text: `I take step 2 of the scenario at "a.feature:5"`}, "is itself taken"),
		Entry("a row without its value", trace.Line{Text: keepsStep, Table: [][]string{{"spec.a"}}}, "row 1"),
	)

	DescribeTable("learns a Secret",
		func(line trace.Line) {
			Expect(check(line)).To(Succeed())
			Expect(secrets.Scrub("hunter2")).To(HavePrefix("REDACTED"))
			Expect(withoutSecrets(line, secrets)).NotTo(MatchRegexp("hunter2|pin"))
		},
		Entry("in a file", trace.Line{Text: `I apply "a.yaml"`}),
		Entry("in a doc string", trace.Line{Text: "I apply:", DocString: secretManifest}),
		Entry("in a patch", trace.Line{Text: `I patch the Secret "a" with:`, DocString: "stringData: {long: hunter2, short: pin}"}),
	)

	It("saves a step that holds a credential as a reference, and the others as they are", func() {
		c := explore.Case{Scenario: trace.Scenario{Name: "Two (swordfish)", File: filepath.Join(dir, "a.feature"), Line: 13}, Lines: []trace.Line{
			{Text: `I apply "a.yaml"`},
			{Text: `the field "spec.password" of the Widget "w" is "swordfish"`},
			{Text: `the field "spec.type" of the Widget "w" is "rabbitmq"`},
		}}
		Expect(check(c.Lines[1])).To(Succeed())
		for _, out := range []string{"out", "again"} {
			c = Portable(secrets)(c, filepath.Join(dir, out))
			c.File = filepath.Join(dir, out, "saved.feature")
			Expect(c.Name).To(Equal("Two (REDACTED)"))
			Expect(c.Lines).To(Equal([]trace.Line{
				{Text: `I apply "../a.yaml"`},
				{Text: `I take step 2 of the scenario at "../a.feature:13"`},
				{Text: `the field "spec.type" of the Widget "w" is "rabbitmq"`},
			}))
		}
		rerun := record.NewSecrets()
		Expect(Check(c.Lines[1], testProfile, filepath.Dir(c.File), rerun)).To(Succeed())
		Expect(rerun.Scrub("swordfish")).To(HavePrefix("REDACTED"))
	})

	It("still finds a file after the step is moved to another folder", func() {
		from := filepath.Join(dir, `odd "${name}`)
		Expect(os.Mkdir(from, 0o700)).To(Succeed())
		Expect(os.Rename(filepath.Join(dir, "a.yaml"), filepath.Join(from, "a.yaml"))).To(Succeed())
		dir = filepath.Join(dir, "out", "findings")
		Expect(check(Relocate(trace.Line{Text: `I apply "a.yaml"`}, from, dir))).To(Succeed())
	})
})
