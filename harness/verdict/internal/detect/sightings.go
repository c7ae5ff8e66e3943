package detect

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/world"
)

// Sightings warns of a status that says when the operator last looked, or when it started.
type Sightings struct {
	Base

	// counts holds the step's sightings of each object.
	counts map[trace.Ref]int
}

// Observe reports a time that moves although nobody has asked for anything new.
func (s *Sightings) Observe(v *View, e *Event) Report {
	if e.Step != nil {
		s.counts = map[trace.Ref]int{}
	}
	if e.Role != Sighting {
		return Report{}
	}
	c := e.Change
	s.counts[c.Object]++
	f := NewFinding(trace.NotIdempotent, c.Object, "gets a new time in its status although nothing has happened")
	for _, field := range c.Fields {
		f.Fields = append(f.Fields, describe(field.Path, field.From, field.To))
	}
	f.Writers, f.Warning = []string{c.Writer}, true
	// In an action, the first two may be part of the answer.
	unprompted := v.Step.Kind == trace.Probe || s.counts[c.Object] > 2
	if !unprompted {
		return Report{}
	}
	return found(f)
}

// looks remembers when the operator last changed nothing but a time in each object's status.
type looks map[trace.Ref]look

type look struct {
	at time.Duration
	// idles is how often the operator had been seen idle by then.
	idles int
}

// sighting reports whether a change by the operator only says when it looked, and did not follow from
// the one before. A time that sets off the reconcile that moves it again is churn.
func (v *View) sighting(c *trace.Change) bool {
	other := func(f trace.Field) bool { return !v.isLook(f) }
	if c.Op != trace.Updated || slices.ContainsFunc(c.Fields, other) {
		return false
	}
	o := &v.Operator
	if o.looks == nil {
		o.looks = looks{}
	}
	before, again := o.looks[c.Object]
	o.looks[c.Object] = look{at: v.Now, idles: o.idles}
	return !again || o.idles > before.idles && v.Now-before.at >= v.Thresholds.SightingGap
}

// isLook reports whether a field of the status moves from one time to another, and is not that of a transition.
func (v *View) isLook(f trace.Field) bool {
	return v.Thresholds.KnowsHabits() && f.Path.Under("status") && v.isTime(f.To) && (f.From == "" || v.isTime(f.From)) &&
		!strings.Contains(strings.ToLower(lastKey(f.Path)), "transition")
}

// isTime reports whether a value is a date and time, or a Unix time, in any unit, within a day of now.
func (v *View) isTime(value string) bool {
	const digits, day = 10, 24 * time.Hour
	number := strings.Trim(value, `"`)
	if len(number) < digits || strings.Trim(number, "0123456789.") != "" {
		return world.IsTime(value)
	}
	seconds, _ := strconv.ParseInt(number[:digits], 10, 64) // Zero is long ago.
	return time.Unix(seconds, 0).Sub(v.started.Add(v.Now)).Abs() < day
}

func lastKey(path trace.Path) string {
	segments := path.Segments()
	if len(segments) == 0 {
		return ""
	}
	return segments[len(segments)-1]
}
