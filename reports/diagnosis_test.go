package reports_test

import (
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	. "github.com/settle-harness/settle/internal/reporttest"
	"github.com/settle-harness/settle/reports"
)

var _ = Describe("A warning", func() {
	run := func(strict bool) *reports.Report {
		r := Run(Via("kserve", Warning()))
		r.Strict = strict
		return Concluded(r, nil)
	}

	It("is in every output, and fails none", func() {
		dir := render(run(false), nil)
		Expect(onTerminal(run(false))).To(And(ContainSubstring("WARN  not-idempotent  ConfigMap/odh/clock"), ContainSubstring("PASS  0 findings, 1 warning;")))
		Expect(readFile(dir, reports.MarkdownFile)).To(ContainSubstring("WARN  not-idempotent"))
		Expect(readFile(dir, reports.HTMLFile)).To(ContainSubstring("warning: not-idempotent"))
		Expect(readFile(dir, reports.JUnitFile)).To(And(ContainSubstring(`name="warning: not-idempotent`), Not(ContainSubstring("<failure"))))
		Expect(gjson.Get(readFile(dir, reports.JSONFile), "[status,findings.#,warnings.#.class]").Raw).To(MatchJSON(`["pass", 0, ["not-idempotent"]]`))
		Expect(reports.Read(dir)).To(HaveField("Warnings", HaveLen(1)))
	})

	It("fails a strict run, and stays a warning", func() {
		dir := render(run(true), nil)
		Expect(onTerminal(run(true))).To(And(ContainSubstring("fails because of --strict"), ContainSubstring("FAIL  0 findings, 1 warning;")))
		Expect(readFile(dir, reports.JUnitFile)).To(ContainSubstring(`<failure message="not-idempotent`))
		Expect(gjson.Get(readFile(dir, reports.JSONFile), "[status,findings.#,warnings.#]").Raw).To(MatchJSON(`["fail", 0, 1]`))
	})
})

var _ = Describe("A diagnosis", func() {
	It("lists the objects of one cause, and says that its route was interrupted", func() {
		var leaks []verdict.Finding
		for i := range 10 {
			leak := Judged(trace.Leak, ConfigMap("left-"+strconv.Itoa(i)))
			leak.Step, leak.Interrupted = "I install kserve", true
			leaks = append(leaks, leak)
		}
		r := Concluded(Run(Via("kserve", leaks...)), nil)
		Expect(onTerminal(r)).To(And(
			ContainSubstring("FAIL  leak  ConfigMap/odh/left-0 and 9 more objects"), ContainSubstring("also: ConfigMap/odh/left-9"),
			ContainSubstring("seen only on an interrupted route"), ContainSubstring("FAIL  1 finding;"),
			ContainSubstring(`- {class: leak, object: "ConfigMap/odh/left-*", reason: TODO}`),
		))
		Expect(readFile(render(r, nil), reports.HTMLFile)).To(And(ContainSubstring("ConfigMap/odh/left-9"), ContainSubstring("interrupted route")))
		Expect(onTerminal(Eventful())).NotTo(ContainSubstring("interrupted route"))
	})

	It("prints accept entries that can be pasted into a profile, whatever the text", func() {
		path, entry := filepath.Join(GinkgoT().TempDir(), "settle.yaml"), regexp.MustCompile(`(?m)^ +- \{.*$`)
		text := rapid.OneOf(rapid.Just(hostile), rapid.SampledFrom([]string{"null", "${HOME}", "$$", `a\"b`, "*", strings.Repeat("long ", 300)}), rapid.StringN(1, 20, -1))
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			g := NewWithT(t)
			f := Judged(trace.NotReady, ConfigMap(text.Draw(t, "name")))
			f.Cause, f.Fields = text.Draw(t, "cause"), []verdict.FieldValues{{Path: trace.Path("data").Child(text.Draw(t, "key"))}}
			entries := entry.FindAllString(onTerminal(Concluded(Run(Via("a", f)), nil)), -1)
			writeFile(path, "apiVersion: settle/v1\nkind: Profile\noperator: {command: [manager]}\naccept:\n"+strings.Join(entries, "\n"))
			loaded, err := profile.Load(path, nil)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(loaded.Accept).To(HaveLen(1))
			g.Expect(verdict.Stale(loaded.Accept[0], []verdict.Finding{f})).To(BeFalse())

			f.Fields[0].Path = "spec.other"
			g.Expect(verdict.Stale(loaded.Accept[0], []verdict.Finding{f})).To(BeTrue())
		})
	})
})
