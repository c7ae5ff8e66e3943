package detect

import (
	"maps"
	"slices"
	"time"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/world"
)

// maxRemembered bounds the memory of an endless watch. A fight shows among the first few values.
const maxRemembered = 1000

// history is what the operator did to one object in one step.
type history struct {
	// changes counts all content changes; counted leaves out a status that is only progressing.
	changes, counted int
	// uncaused counts changes that followed one another with nothing else changing in between.
	uncaused int
	// returns counts changes back to earlier content.
	returns int
	// drifts counts new statuses that nothing else in the cluster gave cause for.
	drifts               int
	creations, deletions int
	beyondStatus         bool
	first, last          time.Duration
	longestGap           time.Duration
	// reconcilesBefore is the number that had finished at the first change.
	reconcilesBefore int
	// content is the digest now, and contents all that it has been in the step.
	content  world.Digest
	contents map[world.Digest]bool
	paths    map[trace.Path]*pathHistory
	writers  []string
	reported bool
}

// pathHistory is the values that one field took.
type pathHistory struct {
	seen      map[string]bool
	shown     []string
	changes   int
	differing int
}

func (p *pathHistory) add(value string) {
	if !p.seen[value] && len(p.shown) < shownValues {
		p.shown = append(p.shown, value)
	}
	if len(p.seen) < maxRemembered {
		p.seen[value] = true
	}
}

// charge adds a change by the operator.
func (h *history) charge(e *Event) {
	c := e.Change
	h.longestGap, h.last = max(h.longestGap, e.At-h.last), e.At
	if c.Op == trace.Deleted {
		h.deletions++
		return
	}
	if c.Writer != "" && !slices.Contains(h.writers, c.Writer) {
		h.writers = append(h.writers, c.Writer)
	}
	h.changes++
	if c.Op == trace.Created {
		h.creations++
		h.counted++
		h.beyondStatus = true
	} else {
		h.update(e)
	}
}

// update classifies one update by the operator.
func (h *history) update(e *Event) {
	fields := e.Change.Fields
	if e.Uncaused {
		h.uncaused++
	}
	meaningful, numeric, fieldReturned := false, true, false
	for _, f := range fields {
		if world.IsTime(f.To) || f.Path.IsOrder() {
			continue
		}
		meaningful = true
		numeric = numeric && f.To != "" && f.To[0] >= '0' && f.To[0] <= '9'
		fieldReturned = fieldReturned || h.paths[f.Path] != nil && h.paths[f.Path].seen[f.To]
	}
	contentReturned := h.remember(fields)
	for _, f := range fields {
		h.paths[f.Path].changes++
	}

	switch {
	case !world.StatusOnly(fields):
		h.counted++
		h.beyondStatus = true
		if fieldReturned {
			h.returns++
		}
	case meaningful && contentReturned:
		h.counted++
		h.returns++
	case !meaningful && e.Uncaused:
		h.counted++
	case e.Uncaused && !numeric:
		h.drifts++
	}
}

// remember notes an update by anyone, and reports whether the content has gone back to what it was before.
func (h *history) remember(fields []trace.Field) (returned bool) {
	if h.paths == nil {
		h.paths, h.contents = map[trace.Path]*pathHistory{}, map[world.Digest]bool{0: true}
	}
	timeRemoved := false
	for _, f := range fields {
		p := h.paths[f.Path]
		if p == nil {
			p = &pathHistory{seen: map[string]bool{}}
			h.paths[f.Path] = p
		}
		p.add(f.From)
		p.add(f.To)
		p.differing = max(p.differing, f.Differing)
		timeRemoved = timeRemoved || f.To == "" && world.IsTime(f.From)
	}
	// The digest stays as it is for a new generation, which is no return, and for a time that is removed, which is.
	content := h.content.After(fields)
	returned = h.contents[content] && (content != h.content || timeRemoved)
	h.content = content
	if len(h.contents) < maxRemembered {
		h.contents[content] = true
	}
	return returned
}

// fields lists the paths that changed at least atLeast times, the most telling first.
func (h *history) fields(atLeast int) []FieldValues {
	var fields []FieldValues
	for _, path := range slices.Sorted(maps.Keys(h.paths)) {
		switch p := h.paths[path]; {
		case p.changes < atLeast:
		case p.differing > 0:
			fields = append(fields, describeSchema(path, p.differing))
		default:
			fields = append(fields, describe(path, p.shown...))
		}
	}
	return tellingFirst(fields)
}

// period is the mean time between changes.
func (h *history) period() time.Duration {
	return (h.last - h.first) / time.Duration(max(1, h.changes-1))
}

// active reports whether, at its pace so far, the object may be about to change again.
func (h *history) active(v *View, atLeast time.Duration) bool {
	return v.Now-h.last < max(atLeast, v.patience(h.longestGap))
}

// patience is how long to wait for the next of a run of changes with that gap between them.
func (v *View) patience(gap time.Duration) time.Duration {
	return min(time.Duration(v.Thresholds.PaceFactor)*gap, v.Thresholds.Grace)
}

// evidence says whether more is to be seen of a history.
type evidence int

const (
	unfinished evidence = iota
	// cutOff means that the object was still changing when time ran out.
	cutOff
)

// loop names the loop that a history shows, or returns "".
func (h *history) loop(v *View, seen evidence) trace.Class {
	t, bound := &v.Thresholds, v.Step.ChangeBound
	fightBound := bound
	if !h.beyondStatus && seen != cutOff {
		fightBound = t.LoopFactor * bound
	}
	// A loop that never repeats itself is told from a long but finite run by going on.
	goesOn := h.counted > max(t.LoopFactor*bound, bound+t.ChurnSlack) || h.drifts > t.DriftFactor*bound
	wentOn := seen == cutOff && (h.uncaused > bound || h.changes > t.DriftFactor*bound)
	switch {
	case h.creations > t.MinReturns && h.creations+h.deletions > bound:
		return trace.RecreateLoop
	case h.counted > fightBound && h.returns >= t.MinReturns:
		return trace.Fight
	case goesOn || wentOn:
		return trace.Churn
	}
	return ""
}
