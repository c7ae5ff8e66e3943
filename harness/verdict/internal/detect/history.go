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

	// rollouts counts the writes of new values that followed news of the object's own rollout, and naps
	// the others that followed a time in which the operator was idle. Both are stages of one piece of work.
	rollouts, naps int
	// rolledOut means that its status has changed since the last write, and idles is the count at that write.
	rolledOut bool
	idles     int
	// workloadNews is the step's count at the last write.
	workloadNews int
	// progressed means that something other than a time has changed, and rekeyed that a Secret's value was replaced.
	progressed, rekeyed bool
}

// generation moves with every change of a spec.
const generation trace.Path = "metadata.generation"

func (h *history) stages() int { return h.rollouts + h.naps }

// pathHistory is the values that one field took.
type pathHistory struct {
	seen      map[string]bool
	shown     []string
	changes   int
	differing int
	// looks counts the changes that only moved a time of last sight.
	looks int
	// latest is the value now.
	latest string
}

// onlyLooked reports whether the field is a time of last sight. It may be called on nil.
func (p *pathHistory) onlyLooked() bool { return p != nil && p.looks > 0 && p.looks == p.changes }

func (p *pathHistory) add(value string) {
	if !p.seen[value] && len(p.shown) < shownValues {
		p.shown = append(p.shown, value)
	}
	if len(p.seen) < maxRemembered {
		p.seen[value] = true
	}
}

// charge adds a change by the operator.
func (h *history) charge(v *View, e *Event) {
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
		h.update(v, e)
	}
	h.rolledOut, h.idles, h.workloadNews = false, v.Operator.idles, v.Step.workloadNews
}

// update classifies one update by the operator.
func (h *history) update(v *View, e *Event) {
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
		h.progressed = h.progressed || f.Path != generation && !v.isTime(f.To)
		h.rekeyed = h.rekeyed || e.Change.Object.Is("", "Secret") && f.Path.Under("data") && f.From != "" && f.To != ""
		numeric = numeric && f.To != "" && f.To[0] >= '0' && f.To[0] <= '9'
		fieldReturned = fieldReturned || h.paths[f.Path] != nil && h.paths[f.Path].seen[f.To]
	}
	contentReturned := h.remember(fields)
	for _, f := range fields {
		h.paths[f.Path].changes++
		if v.isLook(f) {
			h.paths[f.Path].looks++
		}
	}

	switch {
	case !world.StatusOnly(fields):
		h.counted++
		h.beyondStatus = true
		if fieldReturned {
			h.returns++
		} else if slices.ContainsFunc(fields, func(f trace.Field) bool { return f.Path != generation && !v.isTime(f.To) }) {
			h.stage(v)
		}
	case meaningful && v.Step.workloadNews > h.workloadNews:
		// A status that follows a rolling update goes back and forth with each Pod.
	case meaningful && contentReturned:
		h.counted++
		h.returns++
	case !meaningful && e.Uncaused:
		h.counted++
	case e.Uncaused && !numeric:
		h.drifts++
	}
}

// stage counts a write of new values as a stage, if the operator waited for something before it.
func (h *history) stage(v *View) {
	switch {
	case !v.Thresholds.KnowsHabits() || h.changes == 1:
	case h.rolledOut:
		h.rollouts++
	case v.Operator.idles > h.idles && len(v.Timers.sleepers()) > 0:
		h.naps++
	}
}

// revisitedBy reports whether a later history has taken a field back to a value that it had in this one.
func (h *history) revisitedBy(later *history) bool {
	for path, p := range later.paths {
		if h.paths[path] != nil && h.paths[path].seen[p.latest] {
			return true
		}
	}
	return false
}

// absorb adds the values, creations and deletions of a later history.
func (h *history) absorb(later *history) {
	h.creations, h.deletions = h.creations+later.creations, h.deletions+later.deletions
	for path, p := range later.paths {
		h.remember([]trace.Field{{Path: path, From: p.latest, To: p.latest}})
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
		p.latest = f.To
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
	goesOn := h.counted-h.rollouts > max(t.LoopFactor*bound, bound+t.ChurnSlack) || max(h.drifts, h.rollouts) > t.DriftFactor*bound
	wentOn := seen == cutOff && (h.uncaused > bound || h.counted > t.LoopFactor*bound && h.rollouts > 0 || h.changes > t.DriftFactor*bound)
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
