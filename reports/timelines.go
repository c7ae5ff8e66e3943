package reports

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/settle-harness/settle/internal/lists"

	"github.com/klauspost/compress/gzip"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/internal/words"
	"github.com/settle-harness/settle/reports/internal/timeline"
)

// The bytes of report.html past which no further timeline is added: one allowance for the
// scenarios that did not pass or have findings, and one for the rest.
const (
	notableTimelineBytes = 8 << 20
	otherTimelineBytes   = 4 << 20
)

// packedTimeline is a timeline as the page holds it, to be unpacked when it is chosen.
type packedTimeline struct {
	ID, Name string
	Status   verdict.Status
	// Data is gzipped JSON in base64.
	Data string
}

// timelines holds the timelines of a report, and says which one shows what.
type timelines struct {
	report *Report
	Packed []packedTimeline
	Notes  []string
	// findings holds the report's, warnings included.
	findings []Finding
	// ofScenario and ofFinding hold the timelines by index; they are empty where there is none.
	ofScenario []string
	ofFinding  []findingPlace
	// room holds the bytes left, by whether a scenario is notable.
	room    map[bool]int
	skipped int
}

// findingPlace is the ID of the timeline that shows a finding, and its start in the trace.
type findingPlace struct {
	timeline string
	start    time.Duration
}

// drawing is a timeline whose scenario is still being read.
type drawing struct {
	*timeline.Builder

	packed  packedTimeline
	notable bool
}

func readTimelines(r *Report, dir string) *timelines {
	findings := r.All()
	t := &timelines{
		report: r, findings: findings, ofScenario: make([]string, len(r.Scenarios)), ofFinding: make([]findingPlace, len(findings)),
		room: map[bool]int{true: notableTimelineBytes, false: otherTimelineBytes},
	}
	for _, name := range lists.Unique(r.Traces) {
		switch err := t.read(dir, name); {
		case errors.Is(err, trace.ErrTruncated):
			t.Notes = append(t.Notes, Text(name)+" ends early; its timeline stops at the last whole event.")
		case err != nil:
			t.Notes = append(t.Notes, "A trace could not be read: "+Text(err.Error()))
		}
	}
	if t.skipped > 0 {
		t.Notes = append(t.Notes, fmt.Sprintf("Left out for size: the timelines of %s. The traces have them.", words.Count(t.skipped, "scenario")))
	}
	t.Notes = capped(t.Notes, terminalLines)
	return t
}

func (t *timelines) read(dir, name string) error {
	contents := timeline.Contents{}
	var current *drawing
	defer func() { t.finish(current) }()
	// Indexes of the report's scenarios that this trace has yet to reach.
	var ahead []int
	for i, s := range t.report.Scenarios {
		if s.Trace == name {
			ahead = append(ahead, i)
		}
	}
	for e, err := range trace.File(filepath.Join(dir, filepath.FromSlash(name))) {
		if err != nil {
			return err
		}
		switch {
		case e.Scenario != nil:
			t.finish(current)
			index := -1
			if i := slices.IndexFunc(ahead, func(i int) bool { return t.report.Scenarios[i].is(e.Scenario) }); i >= 0 {
				index = ahead[i]
				ahead = slices.Delete(ahead, i, i+1)
			}
			current = t.begin(name, e.Scenario.Name, index, e.At, contents)
		case current != nil:
			current.Add(e)
		case e.Change != nil:
			contents.Apply(e.Change)
		}
		if e.Result != nil {
			t.finish(current)
			current = nil
		}
	}
	return nil
}

func (s *Scenario) is(recorded *trace.Scenario) bool {
	return sameName(s.Name, recorded.Name) && s.Attempt == recorded.Attempt && s.Purpose == recorded.Purpose
}

// sameName allows for JSON having replaced invalid UTF-8 in one of two names.
func sameName(a, b string) bool { return a == b || slices.Equal([]rune(a), []rune(b)) }

// begin starts the timeline of a recorded scenario, which is the report's at index unless that is
// negative. It returns nil if nothing in the report refers to the scenario, or there is no room.
func (t *timelines) begin(file, name string, index int, at time.Duration, contents timeline.Contents) *drawing {
	d := &drawing{packed: packedTimeline{ID: fmt.Sprintf("timeline-%d", len(t.Packed)+1), Name: Text(name), Status: verdict.Fail}}
	flagged := map[trace.Ref]trace.Class{}
	var s Scenario
	if index >= 0 {
		s = t.report.Scenarios[index]
		d.packed.Name, d.packed.Status, d.notable = Text(s.label()), s.Status, s.Status != verdict.Pass
		for _, f := range s.Findings {
			flagged[f.Object] = f.Class
		}
	}
	var shown []int
	for i, f := range t.findings {
		here := sameName(f.Scenario, name) && cmp.Or(f.Trace, file) == file
		// Of several scenarios with one name, prefer the one that holds the finding.
		if _, held := flagged[f.Object]; here && (t.ofFinding[i].timeline == "" || held && s.Status == verdict.Fail) {
			shown, d.notable = append(shown, i), true
			for _, member := range f.Members() {
				flagged[member.Object] = f.Class
			}
		}
	}
	if index < 0 && len(shown) == 0 {
		return nil
	}
	if t.room[d.notable] <= 0 {
		t.skipped++
		return nil
	}
	if index >= 0 {
		t.ofScenario[index] = d.packed.ID
	}
	for _, i := range shown {
		t.ofFinding[i] = findingPlace{d.packed.ID, at}
	}
	d.Builder = timeline.NewBuilder(at, contents, flagged, pageText)
	return d
}

func (t *timelines) finish(d *drawing) {
	if d == nil {
		return
	}
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	// Plain data into memory: neither call can fail.
	_ = json.NewEncoder(zip).Encode(d.Finish())
	_ = zip.Close()
	d.packed.Data = base64.StdEncoding.EncodeToString(packed.Bytes())
	t.room[d.notable] -= len(d.packed.Data)
	t.Packed = append(t.Packed, d.packed)
}
