package verdict

import (
	"maps"
	"slices"
	"strings"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/internal/words"
)

// census follows, through a scenario, what must stay in the cluster and what must go.
type census struct {
	// users holds the objects that a user brought, as opposed to the profile's setup and components.
	users map[trace.Ref]bool
	// planted maps each planted object to the user's fields in it, once it has come to rest.
	planted     map[trace.Ref][]trace.Field
	everPlanted bool
	reads       map[readKey]*trace.Read
	// edited means that a step wrote to something that the operator or the setup made.
	edited bool
	// states maps each set of components to the objects it had when it was first reached.
	states map[string]*snapshot
	// disturbed holds what a probe changed, which says nothing about the route.
	disturbed map[trace.Ref]bool
	// abandoned holds what was deleted although its component was only left unmanaged.
	abandoned []trace.Ref
}

type readKey struct {
	object  trace.Ref
	version string
}

func newCensus() census {
	return census{
		users: map[trace.Ref]bool{}, planted: map[trace.Ref][]trace.Field{}, reads: map[readKey]*trace.Read{},
		states: map[string]*snapshot{}, disturbed: map[trace.Ref]bool{},
	}
}

func (c *census) wrote(w *trace.Write) {
	_, planted := c.planted[w.Object]
	switch {
	case w.Plant:
		c.everPlanted = true
		c.users[w.Object], c.planted[w.Object] = true, nil
	case w.Verb == trace.VerbSwitch:
	case planted && w.Verb == trace.VerbDelete:
		delete(c.planted, w.Object)
	case planted:
		c.planted[w.Object] = nil
	case w.Verb == trace.VerbCreate:
		c.users[w.Object] = true
	case !c.users[w.Object]:
		c.edited = true
	}
}

func (c *census) read(r *trace.Read) { c.reads[readKey{r.Object, r.Version}] = r }

func (c *census) changed(change *trace.Change, step *stepState) {
	if len(c.disturbed) > 0 && step.Kind != trace.Probe {
		delete(c.disturbed, stable(change.Object))
	}
	if step.Unmanaged != "" && change.Op == trace.Deleted {
		c.abandoned = append(c.abandoned, change.Object)
	}
}

// Suspect reports whether ending the open step now would blame the state of the cluster for
// something new. A caller that can should then wait a little longer and look again, because an
// operator starved of CPU may look idle before it has done.
func (j *Judge) Suspect() bool {
	if j.step == nil || j.step.Kind == trace.Probe || j.step.degraded {
		return false
	}
	state := j.snapshot()
	fresh := func(f Finding) bool {
		_, ok := j.recorded(f)
		return !ok && j.known(f) == Known{}
	}
	return slices.ContainsFunc(j.censusFindings(state), fresh) || j.step.ComponentsOnly() && j.states.surprising(j.step.Installed, state)
}

// censusFindings checks the cluster at rest. The state is nil if it cannot be compared.
func (j *Judge) censusFindings(state *snapshot) []Finding {
	c := &j.scenario.census
	findings := j.leaks(state)
	for _, ref := range sortedRefs(c.planted) {
		if r := c.reads[readKey{object: ref}]; r != nil {
			findings = append(findings, losses(r, c.planted[ref])...)
		}
	}
	var unreadable []Finding
	for key, r := range c.reads {
		if key.version != "" && r.Error != "" {
			f := newFinding(trace.BrokenCRD, key.object, "serves version %s, which cannot be read", key.version)
			f.Evidence = []string{r.Error}
			unreadable = append(unreadable, f)
		}
	}
	slices.SortFunc(unreadable, func(a, b Finding) int {
		return strings.Compare(a.Object.Name+a.Summary, b.Object.Name+b.Summary)
	})
	findings = append(findings, unreadable...)
	if len(c.abandoned) > 0 {
		f := newFinding(trace.DataLoss, trace.Ref{Kind: "Component", Name: j.step.Unmanaged},
			"lost %s when it was only left unmanaged", words.Count(len(c.abandoned), "object"))
		for _, ref := range c.abandoned[:min(len(c.abandoned), shownValues)] {
			f.Evidence = append(f.Evidence, ref.String()+" was deleted")
		}
		findings = append(findings, f)
	}
	return findings
}

// losses compares a planted object with what it held when it first came to rest.
func losses(r *trace.Read, planted []trace.Field) []Finding {
	if r.Missing {
		return []Finding{newFinding(trace.DataLoss, r.Object, "is a user's object, and is gone")}
	}
	if r.Error != "" {
		return nil // Listing its CRD fails too, and names the cause.
	}
	now := map[trace.Path]string{}
	for _, f := range r.Fields {
		now[f.Path] = f.To
	}
	gone := newFinding(trace.DataLoss, r.Object, "is a user's object, and has lost fields")
	changed := newFinding(trace.UserValueLost, r.Object, "is a user's object, and its values were replaced")
	for _, f := range planted {
		switch value := now[f.Path]; value {
		case f.To:
		case "":
			gone.Fields = append(gone.Fields, describe(f.Path, []string{f.To, value}, 0))
		default:
			changed.Fields = append(changed.Fields, describe(f.Path, []string{f.To, value}, 0))
		}
	}
	if len(gone.Fields) > 0 {
		gone.Fields = append(gone.Fields, changed.Fields...)
		return []Finding{gone}
	}
	if len(changed.Fields) > 0 {
		return []Finding{changed}
	}
	return nil
}

// leaks returns what the same set of components did without earlier in this scenario.
func (j *Judge) leaks(state *snapshot) (findings []Finding) {
	c := &j.scenario.census
	before := c.states[strings.Join(j.step.Installed, "+")]
	if state == nil || before == nil || c.edited || j.step.Upgrade {
		return nil
	}
	for ref := range c.users {
		if _, planted := c.planted[ref]; !planted && j.world.objects[ref] != nil {
			return nil // What the operator made for it cannot be told from a leak.
		}
	}
	extra := map[trace.Ref]*entry{}
	for ref, e := range state.objects {
		if before.objects[ref] == nil && !j.atStart[ref] && !e.bySettle && !e.unknown && !kept(ref) {
			extra[ref] = e
		}
	}
	for _, ref := range sortedRefs(extra) {
		if extra[extra[ref].owner] == nil {
			findings = append(findings, leak(ref))
		}
	}
	return findings
}

func leak(ref trace.Ref) Finding {
	return newFinding(trace.Leak, ref, "is still there, although what it was made for is gone")
}

// kept reports whether objects of that kind hold users' data, and so rightly outlive a component.
func kept(ref trace.Ref) bool {
	return ref.IsCRD() || ref.Is("", "Namespace") || ref.Is("", "PersistentVolumeClaim") || ref.Is("", "PersistentVolume")
}

// keepCensus remembers the cluster at rest for the steps and routes to come.
func (j *Judge) keepCensus(state *snapshot) {
	c, step := &j.scenario.census, j.step
	for ref, fields := range c.planted {
		if r := c.reads[readKey{object: ref}]; r != nil && r.Missing {
			delete(c.planted, ref)
		} else if r != nil && fields == nil {
			c.planted[ref] = r.Fields
		}
	}
	clear(c.reads)
	c.abandoned = nil
	if state == nil {
		return
	}
	if step.Upgrade {
		clear(c.states)
	}
	if step.Kind == trace.Start && step.ComponentsOnly() {
		for ref := range maps.Keys(state.objects) {
			j.atStart[ref] = true
		}
	}
	if key := strings.Join(step.Installed, "+"); c.states[key] == nil {
		c.states[key] = state
	}
	if step.ComponentsOnly() {
		j.states.add(step.Installed, state, j.scenario, j.masks)
	}
}
