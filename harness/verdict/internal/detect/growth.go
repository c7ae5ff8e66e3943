package detect

import (
	"maps"
	"slices"
	"time"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/world"
	"github.com/settle-harness/settle/internal/words"
)

// Growth finds unbounded-growth: a family of objects that gets new members up to the deadline.
//
// A mask names only the prefix of a known family. So the family must be seen to grow, once in each
// trace, before its members are ignored. An object with a fixed name then stays judged.
type Growth struct {
	Base

	stems map[trace.Ref]*arrivals
	// lead is the latest new object of the step that may belong to a known family, and leadAt its time.
	lead   trace.Ref
	leadAt time.Duration
	// followed holds the leads of the whole trace. A name that comes a second time is not generated.
	followed map[trace.Ref]bool
}

// Observe counts the objects that the operator creates, and recognises a known family that has grown before.
func (g *Growth) Observe(v *View, e *Event) Report {
	if e.Step != nil {
		g.stems, g.lead = map[trace.Ref]*arrivals{}, trace.Ref{}
	}
	if e.Role != Charged || e.Change.Op != trace.Created || judgedAsRebuild(v, e) {
		return Report{}
	}
	ref := e.Change.Object
	member, stem := world.AsMember(ref, e.Object), world.Stem(ref, e.Object)
	if g.stems[stem] == nil {
		g.stems[stem] = newArrivals(v)
	}
	g.stems[stem].add(v, member)
	if !v.Masks.AnyKnown(trace.UnboundedGrowth) {
		return Report{}
	}
	for _, family := range v.Grown {
		if f := growthFinding(family, "gets new objects, as it did earlier in this run"); family.Has(member) && v.Masks.Known(f) {
			return found(f)
		}
	}
	g.follow(v, ref)
	return Report{}
}

// follow takes a new object for a lead if some prefix of its name is that of a known family.
func (g *Growth) follow(v *View, ref trace.Ref) {
	if g.followed == nil {
		g.followed = map[trace.Ref]bool{}
	}
	for end := 0; end < len(ref.Name) && !g.followed[ref]; end++ {
		stem := ref
		stem.Name = ref.Name[:end]
		if v.Masks.Known(growthFinding(world.Family{Stem: stem}, "")) {
			g.lead, g.leadAt, g.followed[ref] = ref, v.Now, true
		}
	}
}

func growthFinding(family world.Family, summary string) Finding {
	pattern := family.Stem
	pattern.Name += world.Wildcard
	return Finding{Class: trace.UnboundedGrowth, Object: pattern, Identity: pattern, Summary: summary, Family: &family}
}

// Check holds the step open while objects with one stem keep arriving, and for a moment after a lead.
func (g *Growth) Check(v *View, m Moment) (report Report) {
	maps.DeleteFunc(g.stems, func(_ trace.Ref, a *arrivals) bool {
		return v.outOfWindow(a.last) || v.Scenario.Ignored.Families.Has(a.latest())
	})
	families := g.plainFamilies(v)
	// Grouping costs more, and matters only where it can lead to a finding.
	if m.Overdue || v.Masks.AnyKnown(trace.UnboundedGrowth) {
		families = g.groupedFamilies(v)
	}
	for _, prefix := range world.SortedRefs(families) {
		if hold, grows := growing(v, prefix, families[prefix]); grows {
			hold.Ripe = nowIf(m.Overdue, NotYet)
			report.Holds = append(report.Holds, hold)
		}
	}
	if g.lead != (trace.Ref{}) && v.Now-g.leadAt < v.Thresholds.KnownGrowthWait {
		report.Holds = append(report.Holds, Hold{Reason: "more objects may follow " + g.lead.String()})
	}
	return report
}

// plainFamilies takes each stem that has many objects for a family.
func (g *Growth) plainFamilies(v *View) map[trace.Ref][]*arrivals {
	families := map[trace.Ref][]*arrivals{}
	for stem, a := range g.stems {
		if a.count > v.Step.ChangeBound {
			families[stem] = []*arrivals{a}
		}
	}
	return families
}

// groupedFamilies also finds the families whose stems still hold random characters.
func (g *Growth) groupedFamilies(v *View) map[trace.Ref][]*arrivals {
	counts := map[trace.Ref]map[string]int{}
	for stem, a := range g.stems {
		kind := world.KindOf(stem)
		if counts[kind] == nil {
			counts[kind] = map[string]int{}
		}
		counts[kind][stem.Name] = a.count
	}
	families := map[trace.Ref][]*arrivals{}
	for kind, ofKind := range counts {
		prefix, stem := kind, kind
		for name, stems := range world.GroupStems(ofKind, v.Step.ChangeBound) {
			prefix.Name = name
			for _, stem.Name = range stems {
				families[prefix] = append(families[prefix], g.stems[stem])
			}
		}
	}
	return families
}

// growing returns the hold for a family that is still getting new members.
//
// One stem that reconcile after reconcile adds to is plain growth, and keeps the step open. Weaker
// evidence takes more objects, and counts only in a step that stays open anyway.
func growing(v *View, prefix trace.Ref, stems []*arrivals) (hold Hold, grows bool) {
	bound := v.Step.ChangeBound
	var all arrivals
	for _, a := range stems {
		all.merge(a)
	}
	plain := slices.ContainsFunc(stems, func(a *arrivals) bool { return a.goOn(v, bound) && a.acrossReconciles(v) })
	likely := all.goOn(v, v.Thresholds.LoopFactor*bound) && (all.acrossReconciles(v) || all.outsideReconciles(v))
	if !plain && !likely {
		return hold, false
	}
	family := world.NewFamily(prefix, all.sample)
	nothingInCommon := prefix.Name == "" && family.Length == 0
	if !plain && nothingInCommon {
		return hold, false
	}
	f := growthFinding(family, words.Count(all.count, "new object")+" in "+words.Brief(all.last-all.first)+", and more keep arriving")
	f.Period, f.Controllers = all.period(), v.Operator.BusySince(all.last-2*all.period())
	return Hold{Reason: "new objects keep arriving: " + f.Object.String(), Since: all.first, Finding: f, Rank: RankUnrest, Passive: !plain}, true
}
