package verdict

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/internal/words"
)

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
	// passesBefore is the number of reconciles that had finished at the first change.
	passesBefore int
	// content is a hash of the differences from the step's start, and contents all that it has been.
	content  uint64
	contents map[uint64]bool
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

const (
	shownValues = 4
	// maxRemembered bounds the memory of an endless watch. A fight shows among the first few values.
	maxRemembered = 1000
)

func (p *pathHistory) add(value string) {
	if !p.seen[value] && len(p.shown) < shownValues {
		p.shown = append(p.shown, value)
	}
	if len(p.seen) < maxRemembered {
		p.seen[value] = true
	}
}

// arrivals counts the new objects of one family.
type arrivals struct {
	count       int
	first, last time.Duration
	// passesBefore is the number of reconciles that had finished at the first.
	passesBefore int
	muted        bool
}

func (j *Judge) observeChange(c *trace.Change) {
	o := j.world.apply(c, j.now)
	if j.scenario == nil || o == nil || heartbeat(c) || c.Op != trace.Updated && o.fields[leaderAnnotation] != "" {
		return
	}
	if c.Op == trace.Deleted {
		j.forgetRefusals(c.Object)
	}
	step := j.step
	if step == nil || c.Op == trace.Listed {
		return
	}
	if c.Op == trace.Updated && len(c.Fields) == 0 {
		if c.Actor != trace.ControlPlane && j.concerns(c.Object) {
			j.repeat(c.Object, "update")
		}
		return
	}
	if !j.concerns(c.Object) {
		return
	}
	clear(step.repeats)
	j.operator.stirred(j.now)

	charged := c.Actor == trace.Operator
	if c.Op == trace.Deleted {
		charged = o.origin == byOperator
	}
	if j.isMuted(c, o) {
		step.laps++
		return
	}
	step.lastStir, step.rested = j.now, false
	if !charged {
		if h := step.objects[c.Object]; h != nil && c.Op == trace.Updated {
			h.remember(c.Fields)
		}
		step.lastObject = trace.Ref{}
		return
	}
	j.charge(c, o)
}

// concerns reports whether the object is the operator's business. On a cluster of settle's own,
// everything is.
func (j *Judge) concerns(ref trace.Ref) bool {
	return !j.shared || j.world.descends(ref, func(r trace.Ref) bool { return j.world.written[r] })
}

func (j *Judge) isMuted(c *trace.Change, o *object) bool {
	if a := j.step.arrivals[family(c.Object, o)]; a != nil && a.muted {
		return true
	}
	paths, ok := j.scenario.muted[c.Object]
	if !ok || c.Op != trace.Updated {
		return ok && len(paths) == 0
	}
	return !slices.ContainsFunc(c.Fields, func(f trace.Field) bool { return len(paths) > 0 && !paths[f.Path] })
}

func kindOf(ref trace.Ref) trace.Ref {
	ref.Name = ""
	return ref
}

// charge counts a change against the operator.
func (j *Judge) charge(c *trace.Change, o *object) {
	step := j.step
	uncaused := step.lastObject == c.Object
	step.lastObject, step.lastChange, step.laps = c.Object, j.now, 0
	j.operator.progressed()
	j.scenario.census.changed(c, step)
	if c.Op == trace.Updated && dying(c) {
		return
	}

	h := step.objects[c.Object]
	if h == nil || step.Kind == trace.Observe && !h.reported && j.now-h.first > step.Bound {
		h = &history{first: j.now, last: j.now}
		h.passesBefore, _ = j.operator.passes()
		step.objects[c.Object] = h
	}
	h.longestGap, h.last = max(h.longestGap, j.now-h.last), j.now
	if c.Op == trace.Deleted {
		h.deletions++
		return
	}
	if c.Writer != "" && !slices.Contains(h.writers, c.Writer) {
		h.writers = append(h.writers, c.Writer)
	}
	h.changes++
	step.Changes++
	if c.Object.IsCRD() {
		step.CRDChanges++
	}
	if step.Kind != trace.Probe {
		j.scenario.changes[c.Object]++
		if c.Object.IsCRD() {
			j.scenario.noteCRD(c, o)
		}
	}
	if c.Op == trace.Created {
		h.creations++
		h.counted++
		h.beyondStatus = true
		j.arrive(family(c.Object, o))
	} else {
		h.update(c.Fields, uncaused)
	}
	if h.changes >= 3 {
		step.suspects[c.Object] = h
	}
}

// family names the objects whose names differ only in a generated or numbered ending.
func family(ref trace.Ref, o *object) trace.Ref {
	if prefix := o.fields["metadata.generateName"]; prefix != "" {
		ref.Name = trace.Show(prefix)
	} else if cut := strings.LastIndexAny(ref.Name, "-."); cut >= 0 && !ref.IsCRD() {
		ref.Name, _, _ = strings.Cut(stable(ref).Name, "*")
		ref.Name = ref.Name[:min(len(ref.Name), cut+1)]
	} else {
		ref.Name = strings.TrimRight(ref.Name, "0123456789")
	}
	return ref
}

func (j *Judge) arrive(family trace.Ref) {
	a := j.step.arrivals[family]
	if a == nil {
		a = &arrivals{first: j.now}
		a.passesBefore, _ = j.operator.passes()
		j.step.arrivals[family] = a
	}
	a.count, a.last = a.count+1, j.now
}

func commonPrefix(a, b string) string {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return a[:n]
}

// update classifies one update by the operator.
func (h *history) update(fields []trace.Field, uncaused bool) {
	if uncaused {
		h.uncaused++
	}
	meaningful, numeric, fieldReturned := false, true, false
	for _, f := range fields {
		if timestamp(f.To) || f.Path.IsOrder() {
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
	case !statusOnly(fields):
		h.counted++
		h.beyondStatus = true
		if fieldReturned {
			h.returns++
		}
	case meaningful && contentReturned:
		h.counted++
		h.returns++
	case !meaningful && uncaused:
		h.counted++
	case uncaused && !numeric:
		h.drifts++
	}
}

// remember notes an update by anyone, and reports whether the content has been the same before.
func (h *history) remember(fields []trace.Field) (returned bool) {
	if h.paths == nil {
		h.paths, h.contents = map[trace.Path]*pathHistory{}, map[uint64]bool{0: true}
	}
	for _, f := range fields {
		p := h.paths[f.Path]
		if p == nil {
			p = &pathHistory{seen: map[string]bool{}}
			h.paths[f.Path] = p
		}
		p.add(f.From)
		p.add(f.To)
		p.differing = max(p.differing, f.Differing)
		if !timestamp(f.From) && !timestamp(f.To) {
			h.content ^= xxhash.Sum64String(string(f.Path)+"="+f.From) ^ xxhash.Sum64String(string(f.Path)+"="+f.To)
		}
	}
	returned = h.contents[h.content]
	if len(h.contents) < maxRemembered {
		h.contents[h.content] = true
	}
	return returned
}

// fields lists the paths that changed at least atLeast times, the most telling first.
func (h *history) fields(atLeast int) []FieldValues {
	var fields []FieldValues
	for _, path := range slices.Sorted(maps.Keys(h.paths)) {
		if p := h.paths[path]; p.changes >= atLeast {
			fields = append(fields, describe(path, p.shown, p.differing))
		}
	}
	return tellingFirst(fields)
}

func describe(path trace.Path, values []string, differing int) FieldValues {
	field := FieldValues{Path: path}
	switch {
	case differing == 1:
		field.Note = "1 field differs"
	case differing > 1:
		field.Note = words.Count(differing, "field") + " differ"
	case path.IsOrder():
		field.Note = "the same items in another order"
	default:
		for _, value := range values {
			field.Values = append(field.Values, trace.Show(value))
		}
	}
	return field
}

// tellingFirst puts fields with two real values before those that only come and go.
func tellingFirst(fields []FieldValues) []FieldValues {
	rank := func(f FieldValues) int {
		switch {
		case f.Note != "":
			return 1
		case slices.Contains(f.Values, trace.Show("")):
			return 2
		}
		return 0
	}
	slices.SortStableFunc(fields, func(a, b FieldValues) int { return rank(a) - rank(b) })
	return fields
}

// period is the mean time between changes.
func (h *history) period() time.Duration {
	return (h.last - h.first) / time.Duration(max(1, h.changes-1))
}
