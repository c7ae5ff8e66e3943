package verdict

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/settle-harness/settle/harness/trace"
)

// snapshot is what the operator and the profile have put in a cluster, by stable name.
type snapshot struct {
	objects map[trace.Ref]*entry
}

// entry stands for the objects of one stable name.
type entry struct {
	fields map[trace.Path]string
	count  int
	owner  trace.Ref
	// bySettle limits comparisons to the status; foreignStatus leaves the status out.
	bySettle, foreignStatus bool
	// unknown equals anything: a probe or a known loop decided what the object holds.
	unknown bool
}

func (j *Judge) snapshot() *snapshot {
	c := &j.scenario.census
	state := &snapshot{objects: make(map[trace.Ref]*entry, j.world.made)}
	isUsers := func(ref trace.Ref) bool { return c.users[ref] }
	for ref, o := range j.world.objects {
		if o.origin == byOthers || ref.Routine() || o.fields[leaderAnnotation] != "" ||
			j.world.descends(ref, isUsers) || !j.concerns(ref) {
			continue
		}
		name := stable(ref)
		if prefix := o.fields["metadata.generateName"]; prefix != "" {
			name.Name = trace.Show(prefix) + "*"
		}
		if twin := state.objects[name]; twin != nil {
			twin.count, twin.fields = twin.count+1, nil
			continue
		}
		_, muted := j.scenario.muted[ref]
		e := &entry{
			fields: o.fields, count: 1, bySettle: o.origin == bySettle, foreignStatus: o.foreignStatus,
			unknown: muted || c.disturbed[name],
		}
		if len(o.owners) > 0 {
			e.owner = stable(j.world.uids[o.owners[0]])
		}
		state.objects[name] = e
	}
	for name := range c.disturbed {
		if state.objects[name] == nil {
			state.objects[name] = &entry{unknown: true}
		}
	}
	return state
}

// countPath is the pseudo-field that differs when two routes leave different numbers of objects
// with one generated name.
const countPath = "(number of objects)"

var (
	// bookkeeping matches the fields that count history, and those that the API server allocates.
	bookkeeping = regexp.MustCompile(`(?i)^(status|metadata|spec\.template\.metadata)\b.*(generation|revision|resourceVersion)|^spec\.clusterIPs?$|\.nodePort$`)
	// fleeting matches times and UIDs within a value.
	fleeting = regexp.MustCompile(`\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
)

// differences returns the fields in which two entries differ in meaning.
func differences(a, b *entry) (fields []trace.Field) {
	if a.unknown || b.unknown {
		return nil
	}
	if a.count != b.count {
		return []trace.Field{{Path: countPath, From: strconv.Itoa(a.count), To: strconv.Itoa(b.count)}}
	}
	compare := func(path trace.Path) {
		from, to := a.fields[path], b.fields[path]
		if from == to || path.IsOrder() {
			return
		}
		status := path.Under("status")
		if status && (a.foreignStatus || b.foreignStatus) || !status && a.bySettle || bookkeeping.MatchString(string(path)) ||
			fleeting.ReplaceAllLiteralString(from, "*") == fleeting.ReplaceAllLiteralString(to, "*") {
			return
		}
		fields = append(fields, trace.Field{Path: path, From: from, To: to})
	}
	for path := range maps.Keys(a.fields) {
		compare(path)
	}
	for path := range maps.Keys(b.fields) {
		if _, ok := a.fields[path]; !ok {
			compare(path)
		}
	}
	slices.SortFunc(fields, func(a, b trace.Field) int { return cmp.Compare(a.Path, b.Path) })
	return fields
}

// route is the steps of a scenario so far.
type route struct {
	steps   []string
	actions int
	// fresh means that the steps only install, one component at a time.
	fresh bool
	// removes and upgrades say whether any step did.
	removes, upgrades bool
}

func (r *route) add(s *trace.Step) {
	if s.Kind == trace.Start && s.ComponentsOnly() {
		return
	}
	r.steps = append(slices.Clip(r.steps), s.Text)
	r.fresh = r.fresh && s.Kind == trace.Action && len(s.On) == 1 && len(s.Off) == 0 && s.ComponentsOnly()
	if s.Kind == trace.Action {
		r.actions++
	}
	r.removes = r.removes || len(s.Off) > 0
	r.upgrades = r.upgrades || s.Upgrade
}
