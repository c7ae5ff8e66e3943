package world_test

import (
	"maps"
	"slices"
	"strconv"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	"pgregory.net/rapid"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/world"
	"github.com/settle-harness/settle/internal/testenv"
)

func TestWorld(t *testing.T) { testenv.Run(t, "world") }

func named(name string) trace.Ref { return trace.Ref{Kind: "ConfigMap", Namespace: "ns", Name: name} }

func create(w *world.World, name string, actor trace.Actor, owners ...string) *world.Object {
	return w.Apply(&trace.Change{Op: trace.Created, Object: named(name), UID: name, Actor: actor, Owners: owners}, 1)
}

var _ = DescribeTable("The origin of an object",
	func(actor trace.Actor, want world.Origin) {
		Expect(create(world.New(), "a", actor).Origin).To(Equal(want))
	},
	Entry(nil, trace.Operator, world.ByOperator), Entry(nil, trace.User, world.BySettle), Entry(nil, trace.Settle, world.BySettle),
	Entry(nil, trace.Peer, world.ByOthers), Entry(nil, trace.ControlPlane, world.ByOthers),
)

var _ = It("An object is outstanding while it has lost all of its owners", func() {
	w := world.New()
	create(w, "child", trace.Operator, "owner")
	Expect(maps.Collect(w.Outstanding(0))).To(HaveKey(named("child")))
	create(w, "owner", trace.Operator)
	Expect(maps.Collect(w.Outstanding(0))).To(BeEmpty())
	w.Apply(&trace.Change{Op: trace.Deleted, Object: named("owner")}, 1)
	Expect(maps.Collect(w.Outstanding(0))).To(HaveKey(named("child")))
	Expect(maps.Collect(w.Outstanding(2))).To(BeEmpty())
})

var _ = DescribeTable("A name, on which fingerprints depend",
	func(name, stable, stem string) {
		Expect([]string{world.Stable(named(name)).Name, world.Stem(named(name), &world.Object{}).Name}).To(Equal([]string{stable, stem}))
	},
	Entry(nil, "web-5d8f7c9b6d-x7k2p", "web-*-*", "web-"), Entry(nil, "job-1700000000-out", "job-*-out", "job-"),
	Entry(nil, "request-ab1cd", "request-ab1cd", "request-"), Entry(nil, "rev.12", "rev.12", "rev."),
	Entry(nil, "child12", "child12", "child"), Entry(nil, "requestab1cd", "requestab1cd", "requestab1cd"),
)

var _ = Describe("GroupStems", func() {
	It("names a family by its fixed part, whatever else is there", func() {
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			prefix := rapid.StringMatching(`[a-m]{3,8}`).Draw(t, "prefix")
			counts := map[string]int{}
			for _, fixed := range rapid.SliceOfN(rapid.StringMatching(`[a-z]{1,8}-?`), 0, 5).Draw(t, "others") {
				counts[fixed]++
			}
			for i := range rapid.IntRange(60, 300).Draw(t, "members") {
				counts[prefix+string(rune('n'+i%13))+strconv.Itoa(i)+"x"]++
			}
			NewWithT(t).Expect(slices.Collect(maps.Keys(world.GroupStems(counts, 6)))).To(ConsistOf(prefix))
		})
	})

	It("keeps apart stems that are families as they are, and finds none among a few", func() {
		Expect(world.GroupStems(map[string]int{"job-": 20, "job-a-": 20, "other-": 6}, 6)).To(Equal(map[string][]string{"job-": {"job-"}, "job-a-": {"job-a-"}}))
	})
})

var _ = DescribeTable("The family of request-*",
	func(member world.Member, want bool) {
		sample := []world.Member{{Ref: named("request-limits"), Shape: 3}}
		for i := range 20 {
			sample = append(sample, world.Member{Ref: named("request-abc" + strconv.Itoa(10+i)), Shape: 1})
		}
		Expect(world.NewFamily(named("request-"), sample).Has(member)).To(Equal(want))
	},
	Entry("has a name of the same length", world.Member{Ref: named("request-zzzzz"), Shape: 5}, true),
	Entry("has an object with the same fields", world.Member{Ref: named("request-zz"), Shape: 1}, true),
	Entry("has a number", world.Member{Ref: named("request-7"), Shape: 5}, true),
	Entry("lacks what strayed into its sample", world.Member{Ref: named("request-limits"), Shape: 3}, false),
	Entry("lacks another prefix", world.Member{Ref: named("respond-zzzzz"), Shape: 1}, false),
	Entry("lacks another kind", world.Member{Ref: trace.Ref{Kind: "Secret", Namespace: "ns", Name: "request-zzzzz"}, Shape: 1}, false),
)

var _ = It("A family of namespaces has what lies in them", func() {
	stem := trace.Ref{Kind: "Namespace", Name: "run-"}
	families := world.Families{world.NewFamily(stem, []world.Member{
		{Ref: trace.Ref{Kind: "Namespace", Name: "run-abc"}}, {Ref: trace.Ref{Kind: "Namespace", Name: "run-def"}},
	})}
	Expect(families.Has(world.Member{Ref: trace.Ref{Kind: "Secret", Namespace: "run-xyz", Name: "a"}})).To(BeTrue())
	Expect(families.Has(world.Member{Ref: named("a")})).To(BeFalse())
})

var _ = DescribeTable("A digest",
	func(path trace.Path, from, to string, want types.GomegaMatcher) {
		there := world.Digest(0).After([]trace.Field{{Path: path, From: from, To: to}})
		Expect(there).To(want)
		Expect(there.After([]trace.Field{{Path: path, From: to, To: from}})).To(BeZero())
	},
	Entry("follows a value", trace.Path("data.a"), "1", "2", Not(BeZero())),
	Entry("follows a new field", trace.Path("data.a"), "", "2", Not(BeZero())),
	Entry("ignores a time", trace.Path("status.since"), `"2030-01-01T00:00:00Z"`, `"2030-01-01T00:00:01Z"`, BeZero()),
	Entry("ignores a generation", trace.Path("status.observedGeneration"), "1", "2", BeZero()),
)
