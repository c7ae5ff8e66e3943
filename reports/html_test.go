package reports_test

import (
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	. "github.com/settle-harness/settle/internal/reporttest"
	"github.com/settle-harness/settle/reports"
)

// stripes counts the colours, and the changes of colour, along the first object's lane as drawn.
const stripes = `{
	const { chart } = controls, y = chart.topOf(3) + 8;
	const row = [...new Uint32Array(chart.pen.getImageData(chart.left, y, chart.plotWidth, 1).data.buffer)];
	const runs = row.filter((colour, x) => colour === row[x + 1]).filter((colour, x, all) => colour !== all[x - 1]);
	return { colours: [...new Set(runs)], runs: runs.length };
}`

var _ = Describe("report.html in Chromium", Ordered, ContinueOnFailure, func() {
	var b *browser
	BeforeAll(func() { b = startBrowser() })
	BeforeEach(func() { b.problems = nil })
	AfterEach(func() {
		if b != nil {
			Expect(b.problems).To(BeEmpty())
		}
	})
	openRecorded := func(s reports.Scenario, events *recording) {
		r := Run(s)
		r.Traces = []string{TraceName}
		b.open(render(Concluded(r, nil), events), 1280)
	}
	openFight := func(width int) { b.open(render(Eventful(), fightTrace(8, 3)), width) }

	It("opens on the findings, with the fight as stripes and its diff shown", func() {
		openFight(1280)
		b.screenshot("light")
		Expect(b.text("main > :first-child h2")).To(ContainSubstring(SharedCRD.Name))
		Expect(b.text("#detail")).To(And(ContainSubstring("back to version 1"), MatchRegexp(`part-of\]\s+model-mesh\s+kserve`)))
		Expect(b.text("#scenario :checked")).To(Equal("fail: kserve then modelmesh"))
		lane := b.eval(stripes)
		Expect(lane.Get("runs").Int()).To(BeNumerically(">=", 9))
		Expect(lane.Get("colours.#").Int()).To(BeNumerically("<=", 4), "two versions, the background and the cursor")
		Expect(b.text(".matrix td.fail")).To(Equal("✗ 600ms"))
		Expect(b.eval(`document.querySelectorAll(".matrix td.planned").length`).Int()).To(BeEquivalentTo(1))
		Expect(b.text(".times")).To(MatchRegexp(`I install modelmesh\s+600ms\s+1m`))
	})

	It("opens on the change that made the finding, in a step that it calls a probe", func() {
		config := ConfigMap("config")
		f := Judged(trace.NotIdempotent, config)
		f.At, f.Fields = 5*time.Second, []verdict.FieldValues{{Path: "data.id"}}
		s := Via("a", f)
		events := record(s)
		events.add(0, trace.Event{Step: &trace.Step{Kind: trace.Action, Text: "I install a"}})
		events.change(time.Second, trace.Created, config, trace.Field{Path: "data.id", To: `"first"`})
		events.add(time.Second, trace.Event{Step: &trace.Step{Kind: trace.Probe, Text: "I restart the operator"}})
		events.change(time.Second, trace.Updated, config, trace.Field{Path: "data.id", From: `"first"`, To: `"second"`})
		events.change(time.Second, trace.Updated, config, trace.Field{Path: "data.other", To: `"x"`})
		events.change(2*time.Second, trace.Updated, config, trace.Field{Path: "data.id", From: `"second"`, To: `"third"`})
		events.change(time.Second, trace.Deleted, config)
		openRecorded(s, events)
		Expect(b.text("#detail")).To(MatchRegexp(`data.id\s+first\s+second`))
		Expect(b.eval(`controls.chart.data.details.find(detail => detail.kind === "probe").title`).Str).To(HavePrefix("probe"))
	})

	It("opens on the error in the log for a controller that fails", func() {
		f := Judged(trace.NotReady, trace.Ref{Kind: "Controller", Name: "main"})
		f.At = 3 * time.Second
		s := Via("a", f)
		events := record(s)
		events.add(0, trace.Event{Step: &trace.Step{Kind: trace.Action, Text: "I install a"}})
		events.add(time.Second, trace.Event{Log: &trace.Log{Source: "operator", Text: "ERROR no quota"}})
		events.add(time.Second, trace.Event{Log: &trace.Log{Source: "operator", Text: "INFO retrying"}})
		openRecorded(s, events)
		Expect(b.text("#detail")).To(ContainSubstring("no quota"))
	})

	It("works by keyboard alone", func() {
		openFight(1280)
		b.press("Tab", "Tab", "Tab", "Enter")
		Eventually(func() string { return b.eval("document.activeElement.id").Str }).WithTimeout(time.Minute).Should(Equal("viewport"))
		b.press("Home")
		Expect(b.text("#detail")).To(ContainSubstring("created by operator"))
		b.press("End", "ArrowLeft")
		Expect(b.text("#detail")).To(ContainSubstring("event 8 of 9"))
		b.press("ArrowUp")
		Expect(b.text("#detail")).To(ContainSubstring("reconciled, pass 6"))
		b.press("ArrowUp")
		Expect(b.text("#detail")).To(ContainSubstring("may not patch"))
		b.press("+", "+")
		Expect(b.eval("controls.chart.data.length / controls.chart.span").Num).To(Equal(4.0))
		b.press("0", "Tab")
		Expect(b.eval("controls.chart.data.length / controls.chart.span").Num).To(Equal(1.0))
		Expect(b.eval("document.activeElement.id").Str).To(Equal("detail"))
	})

	It("shows the change under a click, pans on a drag, and filters lanes", func() {
		openFight(1280)
		at := b.eval(`{
			const { chart } = controls;
			chart.canvas.scrollIntoView();
			const box = chart.canvas.getBoundingClientRect();
			return [box.x + chart.xOf(200000), box.y + chart.topOf(3) + 8];
		}`).Array()
		x, y := at[0].Num, at[1].Num
		b.mouse("Pressed", x, y)
		b.mouse("Released", x, y)
		Expect(b.text("#detail")).To(MatchRegexp(`created by operator(?s:.*)\(absent\)\s+kserve`))

		b.press("+")
		before := b.eval("controls.chart.from").Num
		b.mouse("Pressed", x, y)
		b.mouse("Moved", x-100, y)
		b.mouse("Released", x-100, y)
		Expect(b.eval("controls.chart.from").Num).To(BeNumerically(">", before))

		b.eval(`byID("filter").focus()`)
		b.call("Input.insertText", `{"text": "OTHER-1"}`)
		Expect(b.eval("controls.chart.rows.slice(3).map(laneName)").Raw).To(MatchJSON(`["ConfigMap/odh/other-1"]`))
	})

	It("follows the system into the dark, and its button back", func() {
		openFight(1280)
		background := func() string { return b.eval("getComputedStyle(document.body).backgroundColor").Str }
		lane := func() string { return b.eval(stripes).Get("colours").Raw }
		lightBackground, lightLane := background(), lane()
		b.prefer("dark")
		Eventually(lane).WithTimeout(time.Minute).ShouldNot(Equal(lightLane))
		Expect(background()).NotTo(Equal(lightBackground))
		b.screenshot("dark")
		b.eval(`byID("theme").click()`)
		Expect([]string{background(), lane()}).To(Equal([]string{lightBackground, lightLane}))
	})

	It("fits a phone", func() {
		openFight(390)
		b.screenshot("narrow")
		Expect(b.eval("document.documentElement.scrollWidth").Int()).To(BeNumerically("<=", 390))
	})

	It("opens a report with nothing in it", func() {
		b.open(render(Concluded(Run(), nil), nil), 1280)
		Expect(b.text("body")).To(And(ContainSubstring("INCONCLUSIVE"), ContainSubstring("no scenario ran")))
	})

	It("keeps hostile text as text", func() {
		b.open(render(hostileRun()), 1280)
		b.eval(`byID("viewport").focus()`)
		for range 4 {
			Expect(b.text("#detail")).To(ContainSubstring(reports.Text(strings.ToValidUTF8(hostile, ""))))
			Expect(b.eval("[window.owned, document.images.length, document.scripts.length]").Raw).To(MatchJSON("[null, 0, 1]"))
			b.press("ArrowUp")
		}
	})

	It("stays small and quick with 100,000 events, and still shows stripes", func() {
		dir := render(Eventful(), fightTrace(33_400, 300))
		Expect(len(readFile(dir, "report.html"))).To(BeNumerically("<", 2<<20))
		b.open(dir, 1280)
		b.screenshot("large")
		Expect(b.eval("controls.chart.rows.reduce((sum, lane) => sum + lane.at.length, 0)").Int()).To(BeNumerically(">", 100_000))
		Expect(b.eval(stripes).Get("runs").Int()).To(BeNumerically(">", 100))
		// The best of many frames, each read back so that it is really painted, is safe from a busy machine.
		frame := b.eval(`Math.min(...Array.from({ length: 20 }, () => {
			const start = performance.now();
			controls.chart.draw();
			controls.chart.pen.getImageData(0, 0, 1, 1);
			return performance.now() - start;
		}))`).Num
		GinkgoWriter.Printf("%d bytes; %.1f ms a frame\n", len(readFile(dir, "report.html")), frame)
		Expect(frame).To(BeNumerically("<", 100))
	})

	It("says so when it thins a timeline", func() {
		b.open(render(Eventful(), fightTrace(52_000, 3)), 1280)
		Expect(b.text("#thinned")).To(ContainSubstring("later events are left out"))
	})
})
