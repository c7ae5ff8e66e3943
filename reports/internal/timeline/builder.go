package timeline

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

// The limits of one timeline.
const (
	// Past maxMarks in all, only lanes with fewer than fewMarks go on.
	maxMarks = 150_000
	fewMarks = 50
	// maxLanes does not apply to the objects of findings.
	maxLanes = 2000
	// maxDetailBytes is the text allowed to each of: objects of findings, other objects, and each track.
	maxDetailBytes = 2 << 20
	maxDiffRows    = 40
)

// Builder collects the events of one scenario.
type Builder struct {
	start    time.Duration
	contents Contents
	findings map[trace.Ref]trace.Class
	safe     func(string) string

	timeline             Timeline
	steps, refusals, log *row
	rows                 map[trace.Ref]*row
	// written holds the objects that the operator's requests changed.
	written map[trace.Ref]bool
	// known holds the index of each detail by its digest.
	known map[uint64]int
	// room holds the bytes of detail left to ordinary objects, and to those of findings.
	room, findingRoom int
	// openStep is the detail of the step that has not ended, or negative.
	openStep int

	marks, dropped, bare int
}

// row is a lane being built.
type row struct {
	Lane

	versions map[verdict.Digest]int
	room     *int
	full     bool
}

// NewBuilder starts a timeline at a time in the trace. The builder keeps contents up to date, puts
// the objects of findings first, and passes all text from the trace through safe.
func NewBuilder(start time.Duration, contents Contents, findings map[trace.Ref]trace.Class, safe func(string) string) *Builder {
	b := &Builder{
		start: start, contents: contents, findings: findings, safe: safe,
		rows: map[trace.Ref]*row{}, written: map[trace.Ref]bool{}, known: map[uint64]int{},
		room: maxDetailBytes, findingRoom: maxDetailBytes, openStep: -1,
	}
	track := func(name string) *row {
		r := &row{Lane: Lane{Name: name}, room: new(maxDetailBytes)}
		b.timeline.Tracks = append(b.timeline.Tracks, &r.Lane)
		return r
	}
	b.steps, b.refusals, b.log = track("Steps"), track("Refused requests"), track("Operator log")
	for _, object := range slices.SortedFunc(maps.Keys(findings), trace.Ref.Compare) {
		b.row(object)
	}
	return b
}

var alarming = regexp.MustCompile(`(?i)\b(error|panic|fatal)\b|^[EF]\d{4} `)

// Add takes the next event.
func (b *Builder) Add(e *trace.Event) {
	b.timeline.Length = max(b.timeline.Length, (e.At - b.start).Microseconds())
	switch {
	case e.Change != nil:
		b.change(e.Change)
	case e.Request != nil:
		b.request(e.Request)
	case e.Step != nil:
		b.step(e.Step)
	case e.End != nil:
		b.end(e.End)
	case e.Log != nil && e.Log.Object != trace.Ref{}:
		b.mark(b.log, Absent, Detail{Kind: Alarm, Title: b.safe("warning about " + e.Log.Object.String()), Text: b.safe(e.Log.Text)})
	case e.Log != nil:
		kind := Minor
		if alarming.MatchString(e.Log.Text) {
			kind = Alarm
		}
		b.mark(b.log, Absent, Detail{Kind: kind, Title: b.safe(e.Log.Source), Text: b.safe(e.Log.Text)})
	case e.Process != nil && e.Process.Exit != "":
		b.mark(b.log, Absent, Detail{Kind: Alarm, Title: b.safe(e.Process.Name + " ended"), Text: b.safe(e.Process.Exit)})
	case e.Process != nil:
		b.mark(b.log, Absent, Detail{Kind: Minor, Title: b.safe(e.Process.Name + " started")})
	case e.Injection != nil && e.Injection.Phase != trace.Armed:
		b.mark(b.log, Absent, Detail{Kind: Alarm, Title: b.safe("disturbance " + string(e.Injection.Phase)), Text: b.safe(e.Injection.Text)})
	case e.Gap != nil:
		b.mark(b.log, Absent, Detail{Kind: Alarm, Title: b.safe("changes of " + e.Gap.Resource + " may be missing"), Text: b.safe(e.Gap.Reason)})
	}
}

// StepTitle returns a step's text. A probe is settle's own doing, and is not worded as the user's.
func StepTitle(s *trace.Step) string {
	if s.Kind == trace.Probe {
		return "probe: settle restarts the operator"
	}
	return s.Text
}

func (b *Builder) step(s *trace.Step) {
	d := Detail{Kind: Step, Title: b.safe(StepTitle(s)), Text: b.safe("installed afterwards: " + cmp.Or(strings.Join(s.Installed, ", "), "nothing"))}
	if s.Kind == trace.Probe {
		d.Kind, d.Text = Probe, "a forced reconcile, in which nothing may change"
	}
	b.openStep = -1
	if b.mark(b.steps, 1, d) {
		b.openStep = len(b.steps.Detail) - 1
	}
}

func (b *Builder) end(e *trace.End) {
	if b.openStep < 0 {
		return
	}
	d := Detail{Kind: Alarm, Title: "did not come to rest", Text: b.timeline.Details[b.steps.Detail[b.openStep]].Title}
	if e.Settled {
		d.Kind, d.Title = Minor, "came to rest"
	} else if e.Unawaited {
		d.Kind, d.Title = Minor, "not waited for"
	}
	b.openStep = -1
	b.mark(b.steps, Absent, d)
}

func (b *Builder) change(c *trace.Change) {
	if c.Op == trace.Listed {
		b.contents.Apply(c)
		if r := b.rows[c.Object]; r != nil && len(r.At) == 0 {
			r.Initial = b.version(r, c.Object)
		}
		return
	}
	r := b.row(c.Object) // Before the change, which a new lane must not start with.
	b.contents.Apply(c)
	if r == nil || r.full {
		b.dropped++
		return
	}
	d := Detail{Kind: Change, Title: b.safe(string(c.Op))}
	if c.Writer != "" {
		d.Title += " by " + b.safe(c.Writer)
	}
	d.Diff, d.Text = b.diff(c.Fields)
	switch {
	case c.Op == trace.Updated && c.Terminating && len(c.Fields) == 0:
		d.Text = "being deleted"
	case c.Op == trace.Updated && len(c.Fields) == 0:
		d.Kind, d.Text = Minor, "stored again with the same content"
	}
	b.mark(r, b.version(r, c.Object), d)
}

// diff returns the first rows of a change, and a sentence on the rest.
func (b *Builder) diff(fields []trace.Field) (rows [][3]string, rest string) {
	show := func(value string) string {
		if value == "" {
			return ""
		}
		return b.safe(trace.Show(value))
	}
	total := 0
	add := func(path trace.Path, f trace.Field) {
		if len(rows) < maxDiffRows {
			rows = append(rows, [3]string{b.safe(string(path)), show(f.From), show(f.To)})
		}
	}
	for _, field := range fields {
		if len(field.Inside) == 0 {
			total++
			add(field.Path, field)
		}
	}
	// The insides of a schema come last, as there can be hundreds.
	for _, field := range fields {
		for _, inner := range field.Inside {
			path := inner.Path
			if !path.Under(field.Path) {
				path = field.Path + "." + path
			}
			add(path, inner)
		}
		if len(field.Inside) > 0 {
			total += max(field.Differing, len(field.Inside))
		}
	}
	if total > len(rows) {
		rest = fmt.Sprintf("showing %d of %d fields", len(rows), total)
	}
	return rows, rest
}

func (b *Builder) request(q *trace.Request) {
	if q.Outcome == trace.Changed {
		b.written[q.Object] = true
		return // The change has a mark of its own.
	}
	target := q.Object.String()
	if q.Subresource != "" {
		target += " (" + q.Subresource + ")"
	}
	d := Detail{Kind: Minor, Title: b.safe(fmt.Sprintf("%s %s: %s, %d", q.Verb, target, q.Outcome, q.Code)), Text: b.safe(q.Message)}
	if q.Outcome == trace.Refused {
		routine := q.Code == http.StatusConflict || q.Code == http.StatusNotFound && strings.EqualFold(q.Verb, "delete")
		if !routine {
			d.Kind = Alarm
		}
		b.mark(b.refusals, Absent, d)
		if routine && b.rows[q.Object] == nil {
			return // Deleting what is not there earns it no lane.
		}
	}
	if r := b.row(q.Object); r != nil {
		b.mark(r, b.version(r, q.Object), d)
	} else {
		b.dropped++
	}
}

// row returns the lane of an object, or nil if there are too many.
func (b *Builder) row(object trace.Ref) *row {
	if r, ok := b.rows[object]; ok {
		return r
	}
	class, flagged := b.findings[object]
	if len(b.rows) >= maxLanes && !flagged {
		return nil
	}
	name := strings.TrimPrefix(strings.TrimPrefix(object.String(), object.Kind), "/")
	r := &row{Lane: Lane{Kind: b.safe(object.Kind), Name: b.safe(name), Finding: b.safe(string(class))}, versions: map[verdict.Digest]int{}, room: &b.room}
	if flagged {
		r.room = &b.findingRoom
	}
	r.Initial = b.version(r, object)
	b.rows[object] = r
	b.timeline.Lanes = append(b.timeline.Lanes, &r.Lane)
	return r
}

func (b *Builder) version(r *row, object trace.Ref) int {
	digest, exists := b.contents[object]
	if !exists || r.full {
		return Absent
	}
	if r.versions[digest] == Absent {
		r.versions[digest] = len(r.versions) + 1
	}
	return r.versions[digest]
}

// mark appends a mark at the present time, and reports whether there was room. A lane is cut
// short, not sampled: sampling could turn a fight into one colour.
func (b *Builder) mark(r *row, version int, d Detail) bool {
	if r.full {
		b.dropped++
		return false
	}
	if b.marks >= maxMarks && len(r.At) >= fewMarks && (r != b.steps || len(r.At) >= maxLanes) {
		b.dropped++
		r.full = true
		version, d = Absent, Detail{Kind: Alarm, Title: "this lane ends here", Text: "the trace has what follows"}
	}
	b.marks++
	r.At = append(r.At, b.timeline.Length)
	r.Version = append(r.Version, version)
	r.Detail = append(r.Detail, b.share(d, r))
	return !r.full
}

// share returns the index of a detail, which is cut down to its kind if the lane has no room left.
func (b *Builder) share(d Detail, r *row) int {
	key, size := d.digest()
	if i, ok := b.known[key]; ok {
		return i
	}
	if *r.room < size && !r.full {
		b.bare++
		d = Detail{Kind: d.Kind, Title: "details left out for size", Text: "the trace has them"}
		key, size = d.digest()
		if i, ok := b.known[key]; ok {
			return i
		}
	}
	*r.room -= size
	b.known[key] = len(b.timeline.Details)
	b.timeline.Details = append(b.timeline.Details, d)
	return b.known[key]
}

func (d Detail) digest() (key uint64, size int) {
	parts := []string{string(d.Kind), d.Title, d.Text}
	for _, row := range d.Diff {
		parts = append(parts, row[:]...)
	}
	text := strings.Join(parts, "\x00")
	return xxhash.Sum64String(text), len(text)
}

// Finish returns the timeline. The builder is not to be used afterwards.
func (b *Builder) Finish() *Timeline {
	t := &b.timeline
	rank := map[*Lane]int{}
	for object, r := range b.rows {
		if r.Finding != "" {
			rank[&r.Lane] = -2
		} else if b.written[object] && !object.IsLease() {
			rank[&r.Lane] = -1
		}
	}
	slices.SortStableFunc(t.Lanes, func(x, y *Lane) int { return rank[x] - rank[y] })
	if b.dropped > 0 {
		t.Notes = append(t.Notes, fmt.Sprintf("Thinned for size: %d later events are left out. The trace has them.", b.dropped))
	}
	if b.bare > 0 {
		t.Notes = append(t.Notes, fmt.Sprintf("Thinned for size: %d events are drawn without their details. The trace has them.", b.bare))
	}
	return t
}
