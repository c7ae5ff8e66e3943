package explore

import (
	"cmp"
	"context"
	"slices"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/scenarios"
	"github.com/settle-harness/settle/scenarios/generate/edits"
)

// mostOneByOne is how many edits of one resource are made one by one by default, to see what each does.
const mostOneByOne = 32

// effects gathers what single edits make the operator do.
type effects struct {
	// unseen holds, by component, the edits that have passed without their values being seen anywhere.
	unseen map[string]edits.Batch
	// inert holds the edits that have changed nothing.
	inert map[string]edits.Batch
	// waits holds the components that wait for an operand, and responds those for which some edit has been applied.
	waits, responds map[string]bool
	busy            []busyEdit
}

// busyEdit is a route that ends in an edit, with the operator's reply to that.
type busyEdit struct {
	verdict.Reply

	route scenarios.Route
}

func newEffects() *effects {
	return &effects{unseen: map[string]edits.Batch{}, inert: map[string]edits.Batch{}, waits: map[string]bool{}, responds: map[string]bool{}}
}

// note takes the outcome of any group.
func (f *effects) note(g *group, o *outcome) {
	if o.edit == nil {
		return
	}
	f.waits[g.component] = f.waits[g.component] || o.edit.Reply.Waits
	f.responds[g.component] = f.responds[g.component] || o.edit.Reply.Written > 0
	if len(g.Batch) > 1 || g.recovers() || o.refused || o.inEdit {
		return
	}
	f.noteBusy(g.subject, g.Batch[0], o.edit.Reply, false)
	if o.undo != nil && o.whole() && len(o.problems) == 0 {
		f.noteBusy(g.subject, g.Batch[0], o.undo.Reply, true)
	}
}

// trusts reports whether an edit that is not applied can be blamed on the operator. One that waits for its operand may
// look at no edit until then.
func (f *effects) trusts(g *group, o *outcome) bool {
	return !f.waits[g.component] || f.responds[g.component] || len(panics(o.problems)) > 0
}

// noteBusy keeps the route to an edit, or to its undoing, that deletes something or writes several objects.
func (f *effects) noteBusy(s *subject, e edits.Edit, reply verdict.Reply, undone bool) {
	after := edits.Batch{e}.After(s.Sample)
	step, typed := s.step(s.Sample, after)
	route := slices.Concat(s.install, scenarios.Route{step})
	if undone {
		step, _ = s.step(after, s.Sample)
		route = append(route, step)
	}
	worthIt := reply.Deleted > 0 || reply.Written > 1 && !undone
	if typed && worthIt && reply.Answer == "" && len(e.Needs)+len(e.Given) == 0 {
		f.busy = append(f.busy, busyEdit{reply, route})
	}
}

// workloads returns the routes to disturb, the busiest first.
func (f *effects) workloads() (routes []scenarios.Route) {
	const most = 8
	slices.SortStableFunc(f.busy, func(a, b busyEdit) int { return cmp.Or(b.Deleted-a.Deleted, b.Written-a.Written) })
	for _, b := range f.busy[:min(len(f.busy), most)] {
		routes = append(routes, b.route)
	}
	return routes
}

// passed takes a group that has ended as a fresh install does. The outcome is nil if it passed within a larger one.
func (f *effects) passed(g *group, o *outcome) {
	unseen := slices.DeleteFunc(slices.Clone(g.Batch), func(e edits.Edit) bool {
		reached := o != nil && slices.ContainsFunc(o.edit.Reply.Reached, func(path trace.Path) bool { return path.Under(e.Path) })
		return reached || len(e.Given) > 0 || e.Failing || e.Value == "" && len(e.Path.Segments()) > 2
	})
	switch {
	case len(unseen) == 0:
	case o == nil || len(g.Batch) > 1:
		f.unseen[g.component] = append(f.unseen[g.component], unseen...)
	case o.edit.Reply.Inert:
		f.noteInert(g.component, unseen[0])
	}
}

func (f *effects) noteInert(component string, e edits.Edit) {
	// Nothing need follow from taking away what equals the default, or from a key that was made up.
	if !e.Invented && e.Value != "" {
		f.inert[component] = append(f.inert[component], e)
	}
}

// lookForEffects makes the edits one by one of which no effect has been seen, and reports those that have none.
func (x *editing) lookForEffects(ctx context.Context, plans []*editPlan) {
	f := x.effects
	var groups []*group
	var cases []Case
	for _, p := range plans {
		if f.waits[p.component] {
			x.report.Unchecked = append(x.report.Unchecked, "edits that the workloads of "+p.component+" did not follow: the operator may hold them back until its operand runs")
		}
		unseen := f.unseen[p.component]
		if !x.plan.Exhaustive {
			unseen = unseen[:min(len(unseen), mostOneByOne)]
		}
		for _, b := range packTaken(unseen) {
			g := x.named(&group{editPlan: p, Batch: b})
			lines := p.installing(p.Sample, b)
			for i := range b {
				lines = append(lines, p.change(b[:i].After(p.Sample), b[:i+1].After(p.Sample))...)
			}
			groups, cases = append(groups, g), append(cases, generated(trace.Edits, trace.Trial, g.name+", one by one", lines))
		}
	}
	for i, result := range x.runUnreported(ctx, cases) {
		g := groups[i]
		steps := slices.DeleteFunc(result.Steps, func(s verdict.Step) bool { return s.Kind != trace.Action || s.Status != verdict.Pass })
		for _, e := range g.Batch {
			n := slices.IndexFunc(steps, func(s verdict.Step) bool {
				return slices.ContainsFunc(s.Edit.Paths, func(path trace.Path) bool { return path.Under(e.Path) || e.Path.Under(path) })
			})
			if n < 0 || steps[n].Unchecked != "" {
				continue
			}
			if f.noteBusy(g.subject, e, steps[n].Reply, false); steps[n].Reply.Inert && steps[n].Reply.Answer == "" {
				f.noteInert(g.component, e)
			}
		}
	}
	for _, p := range plans {
		if !f.waits[p.component] {
			x.reportInert(ctx, p)
		}
	}
}

// reportInert makes the edits that have changed nothing together, for the verdict to warn of.
func (x *editing) reportInert(ctx context.Context, p *editPlan) {
	// One value of several may be what the operator takes by default.
	inert := x.effects.inert[p.component]
	batches := packTaken(slices.DeleteFunc(slices.Clone(inert), func(e edits.Edit) bool {
		return slices.ContainsFunc(p.chosen, func(other edits.Edit) bool {
			isInert := func(known edits.Edit) bool { return known.Change == other.Change }
			return other.Field == e.Field && other.Value != "" && other.Change != e.Change && !slices.ContainsFunc(inert, isInert)
		})
	}))
	if len(batches) == 0 {
		return
	}
	g := &group{editPlan: p, Batch: batches[0]}
	name := "Edits of " + p.component + " that change nothing"
	x.runUnreported(ctx, []Case{generated(trace.Edits, trace.Replay, "fresh: "+name, p.installing(g.After(p.Sample), g.Batch))})
	x.confirm(ctx, generated(trace.Edits, trace.Test, name, g.lines(false)))
}

// packTaken packs edits that the operator is known to take, whatever their risk was.
func packTaken(taken []edits.Edit) []edits.Batch {
	for i := range taken {
		taken[i].Risk = edits.Plain
	}
	return edits.Pack(taken)
}
