package reports_test

import (
	"encoding/xml"
	"fmt"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/jstemmer/go-junit-report/v2/junit"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	. "github.com/settle-harness/settle/internal/reporttest"
	"github.com/settle-harness/settle/reports"
)

func junitOf(dir string) junit.Testsuites {
	GinkgoHelper()
	var suites junit.Testsuites
	Expect(xml.Unmarshal([]byte(readFile(dir, "junit.xml")), &suites)).To(Succeed())
	return suites
}

// inert reports whether text holds only visible characters, line breaks and tabs.
func inert(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) && r != '\n' && r != '\t' })
}

// outsideCode returns the Markdown that is in no fenced block, by CommonMark's rule for closing one.
func outsideCode(markdown string) string {
	var outside, fence string
	for line := range strings.Lines(markdown) {
		switch bare := strings.TrimSpace(line); {
		case fence == "" && strings.HasPrefix(bare, "```"):
			fence = strings.TrimSuffix(bare, "text")
		case fence == "":
			outside += line
		case strings.HasPrefix(bare, fence) && strings.Trim(bare, "`") == "":
			fence = ""
		}
	}
	Expect(fence).To(BeEmpty(), "a block is left open")
	return outside
}

func crowded(findings int) *reports.Report {
	r := Run(Via("a"))
	for i := range findings {
		f := Judged(trace.Leak, ConfigMap(fmt.Sprint("left-", i)))
		f.Evidence = strings.Fields(strings.Repeat(strings.Repeat("x", 5000)+" ", 10))
		r.Findings = append(r.Findings, reports.Finding{Finding: f})
	}
	return Concluded(r, nil)
}

var _ = Describe("Files", func() {
	DescribeTable("matches the golden file",
		func(name string) {
			dir := render(Eventful(), nil)
			expectGolden(name, strings.ReplaceAll(readFile(dir, name), dir, "settle-out"))
		},
		Entry(nil, "report.json"), Entry(nil, "junit.xml"), Entry(nil, "summary.md"), Entry(nil, "cucumber.json"),
	)

	It("writes an array of findings even if there are none, and Cucumber JSON only on request", func() {
		dir := filepath.Join(GinkgoT().TempDir(), "new")
		save(dir, reports.Files(dir, new(reports.Report), reports.Options{}))
		Expect(gjson.Get(readFile(dir, "report.json"), "findings").Raw).To(Equal("[]"))
		Expect(filepath.Join(dir, "cucumber.json")).NotTo(BeAnExistingFile())
	})

	It("names the subject before any scenario or finding", func() {
		r := Run(Via("kserve", Fight()))
		dir := render(Concluded(r, nil), nil)
		outputs := []string{onTerminal(r)}
		for _, file := range reports.Files(dir, r, reports.Options{Cucumber: true}) {
			outputs = append(outputs, readFile(dir, file.Name))
		}
		for _, output := range outputs {
			before, _, found := strings.Cut(output, "kserve")
			Expect(found).To(BeTrue())
			Expect(before).To(ContainSubstring(r.Subject))
		}
	})

	It("gives JUnit no failure for a finding that the baseline has", func() {
		Expect(junitOf(render(Gated(Run(Via("a b", Fight())), Run(Via("a b", Fight()))), nil)).Failures).To(BeZero())
	})

	It("draws what there is of a trace that ends early, and says so", func() {
		dir := render(Eventful(), fightTrace(50, 2))
		whole := readFile(dir, TraceName)
		writeFile(filepath.Join(dir, TraceName), whole[:len(whole)*3/4])
		save(dir, reports.Files(dir, Eventful(), reports.Options{}))
		Expect(readFile(dir, "report.html")).To(And(ContainSubstring("ends early"), ContainSubstring(`<template id="timeline-1">`)))
	})

	It("does not show a transition as at rest while a masked loop may go on", func() {
		page := readFile(render(Concluded(Run(Via("kserve modelmesh c", Known(Fight(), verdict.Repeated))), nil), nil), "report.html")
		Expect(page).To(MatchRegexp(`(?s)<td class="pass".*<td class="fail".*<td class="known"`))
	})

	Describe("the step summary", func() {
		appended := func(before string, r *reports.Report) string {
			dir := render(r, nil)
			path := filepath.Join(dir, "step")
			writeFile(path, before)
			Expect(reports.AppendStepSummary(path, dir, r)).To(Succeed())
			Expect(len(readFile(dir, "summary.md"))).To(BeNumerically("<", 65536))
			after, kept := strings.CutPrefix(readFile(path), before)
			Expect(kept).To(BeTrue())
			Expect(len(before + after)).To(BeNumerically("<=", 1<<20))
			return after
		}

		It("is appended to", func() {
			Expect(appended("earlier", Eventful())).To(HavePrefix("\n## settle: FAIL"))
		})

		It("gets whole blocks as far as there is room, and says what it lacks", func() {
			Expect(outsideCode(appended(strings.Repeat("x", 1<<20-10_000), crowded(100)))).To(And(
				ContainSubstring("100 findings"), ContainSubstring("left out for size")))
		})

		It("is left alone when it is full", func() {
			Expect(appended(strings.Repeat("x", 1<<20), Eventful())).To(BeEmpty())
		})
	})

	Describe("with hostile text everywhere", func() {
		var r *reports.Report
		var dir string
		BeforeEach(func() {
			var events *recording
			r, events = hostileRun()
			dir = render(r, events)
		})

		It("sends nothing that a terminal or a CI runner would obey", func() {
			Expect(onTerminal(r)).To(And(ContainSubstring("EVIL"), Satisfy(inert), Not(MatchRegexp(`(?m)^\s*::|##\[`))))
		})

		It("keeps it inside Markdown's code blocks", func() {
			summary := readFile(dir, "summary.md")
			Expect(summary).To(And(ContainSubstring("EVIL"), Satisfy(inert)))
			Expect(outsideCode(summary)).NotTo(MatchRegexp("EVIL|img|@team|title"))
		})

		It("writes XML that reads back as the same text", func() {
			Expect(readFile(dir, "junit.xml")).To(Satisfy(inert))
			first := junitOf(dir).Suites[0].Testcases[0]
			Expect(first.Name).To(Equal(reports.Text(hostile)))
			Expect(first.Failure.Data).To(ContainSubstring(reports.FormatFinding(r.Findings[0].Finding)))
		})

		It("writes valid JSON", func() {
			Expect(gjson.Get(readFile(dir, "report.json"), "findings.0.summary").Str).To(Equal(strings.ToValidUTF8(hostile, "\ufffd")))
			Expect(readFile(dir, "cucumber.json")).To(And(Satisfy(gjson.Valid), Satisfy(inert)))
		})

		It("adds no element to the page", func() {
			page := readFile(dir, "report.html")
			Expect(page).To(And(ContainSubstring("EVIL"), Satisfy(inert), Not(ContainSubstring("<img"))))
			Expect(strings.Count(page, "<script")).To(Equal(1))
		})
	})

	It("gives a known finding that no scenario holds a JUnit case that does not fail", func() {
		r := Run(Via("a"))
		r.Findings = []reports.Finding{{Finding: Known(Fight(), verdict.InBaseline)}}
		Expect(junitOf(render(Concluded(r, nil), nil))).To(And(HaveField("Tests", 2), HaveField("Skipped", 1), HaveField("Failures", 0)))
	})
})
