package timeline_test

import (
	"maps"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/reports/internal/timeline"
)

func TestTimeline(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "timeline")
}

func object(name string) trace.Ref { return trace.Ref{Kind: "ConfigMap", Name: name} }

func change(op trace.Op, name string, fields ...trace.Field) *trace.Event {
	return &trace.Event{At: 3 * time.Second, Change: &trace.Change{Op: op, Object: object(name), Fields: fields}}
}

// build draws events, with a finding on the object "guilty".
func build(events ...*trace.Event) *timeline.Timeline {
	b := timeline.NewBuilder(time.Second, timeline.Contents{}, map[trace.Ref]trace.Class{object("guilty"): trace.Fight}, strings.Clone)
	for _, e := range events {
		b.Add(e)
	}
	return b.Finish()
}

var _ = Describe("A timeline", func() {
	It("gives two moments one version exactly if their content is equal", func() {
		states := rapid.SliceOfN(rapid.MapOf(rapid.StringMatching("[abc]"), rapid.StringMatching("[12]")), 1, 12)
		for seed := range 200 {
			history := states.Example(seed)
			var events []*trace.Event
			var before map[string]string
			for i, state := range history {
				e := change(trace.Updated, "guilty", trace.Field{Path: "metadata.generation", From: strconv.Itoa(i), To: strconv.Itoa(i + 1)})
				for _, path := range []string{"a", "b", "c"} {
					if before[path] != state[path] {
						e.Change.Fields = append(e.Change.Fields, trace.Field{Path: trace.Path(path), From: before[path], To: state[path]})
					}
				}
				events, before = append(events, e), state
			}
			versions := build(events...).Lanes[0].Version
			for i := range history {
				for j := range i {
					same := versions[i] == versions[j]
					Expect(same).To(Equal(maps.Equal(history[i], history[j])), "seed %d", seed)
				}
			}
		}
	})

	It("shows a fight as two versions although a time moves with it, as the verdict sees it", func() {
		var events []*trace.Event
		for i := range 4 {
			stamp := func(second int) string { return `"2030-01-01T00:00:0` + strconv.Itoa(second) + `Z"` }
			events = append(events, change(trace.Updated, "guilty",
				trace.Field{Path: "status.ready", From: strconv.Itoa(i % 2), To: strconv.Itoa(1 - i%2)},
				trace.Field{Path: "status.since", From: stamp(i), To: stamp(i + 1)}))
		}
		Expect(build(events...).Lanes[0].Version).To(Equal([]int{1, 2, 1, 2}))
	})

	It("puts findings first, leaves out untouched objects, and follows deletion", func() {
		one := trace.Field{Path: "a", To: "1"}
		t := build(change(trace.Listed, "idle", one), change(trace.Listed, "old", one),
			change(trace.Deleted, "old"), change(trace.Created, "old", one))
		Expect(t.Lanes).To(HaveExactElements(
			And(HaveField("Name", "guilty"), HaveField("Finding", "fight")),
			And(HaveField("Initial", 1), HaveField("Version", []int{timeline.Absent, 1}), HaveField("At", []int64{2e6, 2e6}))))
	})

	It("puts what the operator changed above what others did", func() {
		t := build(change(trace.Created, "theirs"), change(trace.Created, "ours"),
			&trace.Event{Request: &trace.Request{Object: object("ours"), Outcome: trace.Changed}})
		Expect(t.Lanes).To(HaveExactElements(HaveField("Name", "guilty"), HaveField("Name", "ours"), HaveField("Name", "theirs")))
	})

	It("raises no alarm over conflicts and needless deletes", func() {
		refused := func(verb string, code int) *trace.Event {
			return &trace.Event{Request: &trace.Request{Verb: verb, Object: object(verb), Code: code, Outcome: trace.Refused}}
		}
		t := build(refused("update", 409), refused("delete", 404), refused("patch", 422))
		Expect(t.Details).To(HaveExactElements(HaveField("Kind", timeline.Minor), HaveField("Kind", timeline.Minor), HaveField("Kind", timeline.Alarm)))
		Expect(t.Lanes).To(HaveLen(2))
	})

	It("shows what differs inside a schema, and counts the rest", func() {
		schema := trace.Field{Path: "spec.schema", From: "x", To: "y", Differing: 41, Inside: []trace.Field{{Path: "type", To: `"object"`}}}
		Expect(build(change(trace.Updated, "a", schema)).Details).To(ConsistOf(
			And(HaveField("Diff", [][3]string{{"spec.schema.type", "", "object"}}), HaveField("Text", "showing 1 of 41 fields"))))
	})

	It("bounds lanes and details, says so, and keeps those of a finding", func() {
		var events []*trace.Event
		for i := range 3000 {
			events = append(events, change(trace.Created, strconv.Itoa(i), trace.Field{Path: trace.Path(strconv.Itoa(i)), To: strings.Repeat("x", 2000)}))
		}
		t := build(append(events, change(trace.Created, "guilty", trace.Field{Path: "a", To: strings.Repeat("x", 5000)}))...)
		Expect(t.Lanes).To(HaveLen(2000))
		Expect(t.Notes).To(ConsistOf(ContainSubstring("1001 later events"), ContainSubstring("without their details")))
		Expect(t.Details[t.Lanes[0].Detail[0]].Diff).To(HaveLen(1))
	})
})
