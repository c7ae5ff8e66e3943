package disturbances_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/internal/testenv"
	"github.com/settle-harness/settle/scenarios"
	"github.com/settle-harness/settle/scenarios/generate/disturbances"
)

func TestDisturbances(t *testing.T) { testenv.Run(t, "disturbances") }

var install = scenarios.Route{{Install: []string{"a"}}}

func object(kind, name string) trace.Ref {
	return trace.Ref{Kind: kind, Namespace: "default", Name: name}
}

func child(kind, name string, pairs ...string) trace.Child {
	c := trace.Child{Object: object(kind, name)}
	for pair := range slices.Chunk(pairs, 2) {
		c.Fields = append(c.Fields, trace.Field{Path: trace.Path(pair[0]), To: strconv.Quote(pair[1])})
	}
	return c
}

func generate(part trace.Part, first, second trace.Footprint) []disturbances.Case {
	first.Step, second.Step = install[0].Text(), install[0].Text()
	return disturbances.Generate(part, disturbances.Learn(scenarios.Workload{Route: install}, []trace.Footprint{first}, []trace.Footprint{second}, verdict.NamePattern))
}

// texts returns the disturbances that run by default.
func texts(cases []disturbances.Case) (all []string) {
	for _, c := range cases {
		for _, d := range c.Disturbances {
			if !c.Spare {
				all = append(all, d.Text())
			}
		}
	}
	return all
}

var _ = Describe("Generated disturbances", func() {
	It("name what both runs wrote, by verb, object and occurrence", func() {
		writes := func(hash string, statuses int) trace.Footprint {
			status := trace.Access{Operation: trace.UpdateStatus, Object: object("Widget", "w")}
			created := []trace.Access{{Operation: trace.CreateObject, Object: object("Secret", "w-"+hash)}}
			return trace.Footprint{Accesses: append(created, slices.Repeat([]trace.Access{status}, statuses)...)}
		}
		Expect(texts(generate(trace.Crashes, writes("0a1b2c", 3), writes("9f8e7d", 2)))).To(Equal([]string{
			`the operator will be killed before it creates the Secret "w-*"`,
			`the operator will be killed after it creates the Secret "w-*"`,
			`the operator will be killed after it updates the status of the Widget "w"`,
			`the operator will be killed after it updates the status of the Widget "w" for the 2nd time`,
		}))
	})

	It("leave Jobs, random values and the API server's defaults alone", func() {
		made := func(id string) trace.Footprint {
			return trace.Footprint{Made: []trace.Child{child("Job", "j"), child("ConfigMap", "c", "data.id", id, "data.mode", "x"), child("Service", "s", "spec.type", "ClusterIP")}}
		}
		Expect(texts(generate(trace.Drift, made("1"), made("2")))).To(ConsistOf(
			`someone deletes the ConfigMap "c"`, `someone deletes the Service "s"`, `someone sets "data.mode" of the ConfigMap "c" to "settle-drift"`))
	})

	It("scale only what the operator has handed to an autoscaler", func() {
		made := trace.Footprint{Made: []trace.Child{
			child("Deployment", "fixed", "spec.replicas", "1"), child("Deployment", "scaled", "spec.replicas", "1"),
			child("HorizontalPodAutoscaler", "h", "spec.scaleTargetRef.name", "scaled"),
		}}
		scaling := slices.DeleteFunc(texts(generate(trace.Peers, made, made)), func(text string) bool { return !strings.Contains(text, "replicas") })
		Expect(scaling).To(ConsistOf(`a peer sets "spec.replicas" of the Deployment "scaled" to "2" and insists`))
	})

	It("hold back only watches that the operator has", func() {
		f := trace.Footprint{
			Accesses:  []trace.Access{{Operation: trace.CreateObject, Object: object("Ingress", "i")}, {Operation: trace.CreateObject, Object: object("Role", "r")}},
			Informers: []trace.Access{{Operation: trace.WatchObjects, Object: trace.Ref{Kind: "Ingress"}}},
		}
		Expect(texts(generate(trace.Lag, f, f))).To(ConsistOf("its watch on Ingresses will lag"))
	})

	It("reach every write in every way when none is spared, and keep rows of errors short", func() {
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			g := NewWithT(t)
			var f trace.Footprint
			for _, name := range rapid.SliceOfN(rapid.StringMatching(`[a-k]`), 1, 30).Draw(t, "names") {
				f.Accesses = append(f.Accesses, trace.Access{Operation: trace.UpdateObject, Object: object("Widget", name)})
			}
			for part, ways := range map[trace.Part]int{trace.Crashes: 2, trace.Errors: 3} {
				keys := map[string]bool{}
				for _, c := range generate(part, f, f) {
					g.Expect(part == trace.Crashes || len(c.Disturbances) <= 4).To(BeTrue())
					for i := range c.Disturbances {
						keys[c.Key(i)] = true
					}
				}
				g.Expect(keys).To(HaveLen(ways * len(f.Accesses)))
			}
		})
	})
})
