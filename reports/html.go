package reports

import (
	"crypto/sha256"
	_ "embed" // For the page's files.
	"encoding/base64"
	"encoding/json"
	"html/template"
	"io"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/internal/words"
)

// What the page shows of long lists. report.json has all.
const (
	pageFindings  = 200
	pageFields    = 50
	pageLines     = 500
	pageScenarios = 2000
)

var (
	//go:embed page/report.html
	pageMarkup string
	//go:embed page/report.css
	pageStyle string
	//go:embed page/canvas.js
	canvasScript string
	//go:embed page/controls.js
	controlsScript string
)

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("report.html").Funcs(template.FuncMap{
		"text": pageText, "brief": words.Brief, "story": story, "culprits": culprits, "remarks": remarks, "join": strings.Join,
	}).Parse(pageMarkup))
})

func pageText(s string) string { return Text(clip(strings.ReplaceAll(s, "\t", "  "), maxLine)) }

// page is what the template is filled from.
type page struct {
	Report                            *Report
	Headline, Findings, Totals, Reach string

	Failing, Warnings, Known []findingCard
	// Grave sections bear on the verdict; Notes do not.
	Grave, Notes  []section
	Timelines     *timelines
	Matrix        matrix
	Times         timeChart
	CRDs          []verdict.CRD
	Scenarios     []scenarioRow
	MoreScenarios int

	Style template.CSS
	// Script is the only one that the page's policy lets run, by ScriptHash.
	Script     template.JS
	ScriptHash string
}

type findingCard struct {
	Finding

	Rows, MoreRows            []fieldRow
	Omitted                   int
	Quotes, Objects, Entries  []string
	Rerun, Timeline, Download string
	// Offence is the JSON that tells the timeline which event to open on.
	Offence string
}

type fieldRow struct {
	Path, Note string
	Values     []string
	// Lead comes before the first value, and Between between values.
	Lead, Between string
}

type scenarioRow struct {
	Scenario

	Label, Log, Problem, Timeline string
}

func (r *Report) writeHTML(w io.Writer, dir string) error {
	t := readTimelines(r, dir)
	script := "\n\"use strict\";\n" + strings.ReplaceAll(canvasScript+controlsScript, "\r\n", "\n")
	hash := sha256.Sum256([]byte(script))
	p := page{
		Report: r, Headline: r.headline(), Reach: r.reach(),
		Timelines: t, Matrix: r.matrix(t), Times: r.timeChart(t), CRDs: r.shiftingCRDs(),
		Style: template.CSS(pageStyle), Script: template.JS(script), //nolint:gosec // Both are embedded files.
		ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
	}
	p.Findings, p.Totals, _ = strings.Cut(r.totals(), "; ")
	for i, f := range t.findings {
		cards := &p.Known
		switch {
		case f.Fails():
			cards = &p.Failing
		case f.Warns():
			cards = &p.Warnings
		}
		if len(*cards) < pageFindings {
			*cards = append(*cards, r.card(f, dir, t.ofFinding[i]))
		}
	}
	_, sections := r.diagnosed(pageFindings)
	for _, s := range sections {
		s.Lines = capped(s.Lines, pageLines)
		switch {
		case s.Status != "":
			p.Grave = append(p.Grave, s)
		case s.Title != crdsTitle && (s.Title != knownTitle || len(r.Findings) > pageFindings):
			p.Notes = append(p.Notes, s) // The page has fuller forms of those two.
		}
	}
	order := r.gravestFirst()
	p.MoreScenarios = max(len(order)-pageScenarios, 0)
	for _, i := range order[:len(order)-p.MoreScenarios] {
		s := r.Scenarios[i]
		problem := s.Failure
		if s.Status == verdict.Inconclusive {
			problem = s.reason()
		}
		p.Scenarios = append(p.Scenarios, scenarioRow{
			Scenario: s, Label: pageText(s.label()), Log: s.log(), Timeline: t.ofScenario[i],
			Problem: strings.Join(textLines(problem, pageFields), "\n"),
		})
	}
	return pageTemplate().Execute(w, p)
}

// offence says when a finding was made, in the timeline's microseconds, and what to look for before then.
func offence(f verdict.Finding, start time.Duration) string {
	var o struct {
		At      int64    `json:"at,omitzero"`
		Paths   []string `json:"paths,omitempty"`
		Returns bool     `json:"returns,omitzero"`
	}
	o.At, o.Returns = max(f.At-start, 0).Microseconds(), f.Class.Info().Values == trace.Alternating
	for _, field := range f.Fields[:min(len(f.Fields), pageFields)] {
		if !field.Incidental {
			o.Paths = append(o.Paths, pageText(string(field.Path)))
		}
	}
	text, _ := json.Marshal(o) // Plain data cannot fail.
	return string(text)
}

func (r *Report) card(f Finding, dir string, place findingPlace) findingCard {
	card := findingCard{
		Finding: f, Rerun: r.rerun(f, dir), Timeline: place.timeline, Offence: offence(f.Finding, place.start),
		Quotes: quotes(f.Finding, pageFields), Objects: capped(otherObjects(f.Finding), pageLines), Entries: acceptEntries(f.Finding),
	}
	if filepath.IsLocal(f.Feature) {
		card.Download = (&url.URL{Path: "./" + f.Feature}).String()
	}
	row := func(field verdict.FieldValues) fieldRow {
		lead, between := connectives(f.Finding, len(field.Values))
		values := capped(each(field.Values, func(value string) string { return value }), 2*maxValues)
		return fieldRow{Path: pageText(shortPath(field.Path)), Note: pageText(field.Note), Values: values, Lead: lead, Between: between}
	}
	shown := map[trace.Path]bool{}
	for _, field := range mostTelling(f.Fields) {
		shown[field.Path] = true
		card.Rows = append(card.Rows, row(field))
	}
	for _, field := range f.Fields {
		if !shown[field.Path] && len(card.MoreRows) < pageFields {
			card.MoreRows = append(card.MoreRows, row(field))
		}
	}
	card.Omitted = len(f.Fields) - len(card.Rows) - len(card.MoreRows)
	return card
}
