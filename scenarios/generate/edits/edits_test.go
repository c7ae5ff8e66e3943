package edits_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/internal/testenv"
	"github.com/settle-harness/settle/scenarios"
	"github.com/settle-harness/settle/scenarios/generate/edits"
)

func TestEdits(t *testing.T) { testenv.Run(t, "edits") }

func asJSON(text string) []byte {
	data, err := yaml.YAMLToJSON([]byte(text))
	Expect(err).NotTo(HaveOccurred())
	return data
}

// resource has the given members in its schema, and a spec.
func resource(properties, spec string) *scenarios.Resource {
	return &scenarios.Resource{
		Schema: asJSON("{type: object, properties: {spec: {type: object, properties: {" + properties + "}}}}"),
		Sample: asJSON("{spec: {" + spec + "}}"),
	}
}

func generate(r *scenarios.Resource) edits.Plan {
	plan, err := edits.Generate(r)
	Expect(err).NotTo(HaveOccurred())
	return plan
}

var marker = regexp.MustCompile(`settle-[a-z]{8}`)

// specs returns the spec after each edit, with @ for any marker.
func specs(r *scenarios.Resource) (all []string) {
	for _, e := range generate(r).Edits {
		if !e.Failing {
			all = append(all, marker.ReplaceAllString(gjson.GetBytes(edits.Batch{e}.After(r.Sample), "spec").Raw, "@"))
		}
	}
	return all
}

const text = "{type: string}"

var _ = Describe("Generate", func() {
	DescribeTable("edits",
		func(properties, spec string, want ...string) {
			Expect(specs(resource(properties, spec))).To(ConsistOf(want))
		},
		Entry("each other enum value, but none that pauses", "a: {type: string, enum: [p, q, Paused, r], default: p}", "", `{"a":"q"}`, `{"a":"r"}`),
		Entry("a switch, and removes it", "a: {type: boolean}", "a: true", `{"a":false}`, `{}`),
		Entry("a number within its bounds", "a: {type: integer, minimum: 10, maximum: 20, default: 20}", "", `{"a":19}`),
		Entry("replicas up and down", "replicas: {type: integer, default: 1}", "replicas: 3", `{"replicas":5}`, `{"replicas":2}`),
		Entry("a volume only up", "storage: "+text, "storage: 10Gi", `{"storage":"20Gi"}`),
		Entry("an image, with its tag", "image: {type: string, default: 'a.io/b:3.8'}", "", `{"image":"registry.example/@:3.8"}`),
		Entry("a string by its pattern", `a: {type: string, pattern: '^x-\d{3}$'}`, "", `{"a":"x-111"}`),
		Entry("a map's keys", "labels: {type: object, additionalProperties: "+text+"}", "labels: {k: v}",
			`{"labels":{"k":"@"}}`, `{"labels":{}}`, `{"labels":{"k":"v","@":"@"}}`, `{}`),
		Entry("a list's items", "a: {type: array, items: "+text+"}", "a: [p, q]", `{"a":["p","q","@"]}`, `{"a":["p"]}`, `{"a":["@","q"]}`, `{}`),
		Entry("a block with what it requires", "a: {type: object, required: [b], properties: {b: {type: integer}, c: {type: boolean}}}", "",
			`{"a":{"b":2}}`, `{"a":{"b":2,"c":true}}`),
		Entry("a block that is switched on for it", "a: {type: object, properties: {enabled: {type: boolean}, c: {type: integer}}}", "",
			`{"a":{"enabled":true}}`, `{"a":{"enabled":true,"c":2}}`),
		Entry("a type of Kubernetes' own once", "a: {type: array, items: {type: object, properties: {key: "+text+", operator: "+text+", effect: "+text+", tolerationSeconds: {type: integer}}}}", "",
			`{"a":[{"effect":"NoSchedule","key":"@","operator":"Exists"}]}`),
		Entry("no address, credential, version, pause or fixed field",
			"baseURL: "+text+", password: "+text+", version: "+text+", paused: {type: boolean}, a: {type: integer, description: It is immutable.}", ""),
	)

	It("plans the same in every run", func() {
		r := resource("a: {type: object, properties: {maxSkew: {type: integer}, topologyKey: "+text+", whenUnsatisfiable: "+text+"}}", "")
		first := generate(r)
		for range 50 {
			Expect(generate(r)).To(Equal(first))
		}
	})

	It("goes by the sample where there is no schema", func() {
		Expect(specs(&scenarios.Resource{Sample: asJSON("spec: {a: {b: 4}}")})).To(ContainElements(`{"a":{"b":5}}`, `{"a":{}}`, `{}`))
	})

	It("asks for the objects that a value names, and tries one image with failing Pods", func() {
		all := generate(resource("tls: {type: object, properties: {secretName: "+text+"}}, image: "+text+", sidecarImage: "+text, "")).Edits
		Expect(edits.Batch(all).Needs()).To(ConsistOf(HaveField("Kind", "Secret")))
		Expect(slices.DeleteFunc(all, func(e edits.Edit) bool { return !e.Failing })).To(ConsistOf(HaveField("Field", trace.Path("spec.image"))))
	})

	It("takes the profile's values, and leaves its paths out", func() {
		r := resource("version: "+text+", a: {type: object, properties: {b: {type: boolean}}}", "a: {b: true}")
		r.Values, r.Skipped = map[trace.Path][]string{"spec.version": {"3.10", "4"}}, []string{"spec.a.b"}
		Expect(specs(r)).To(ConsistOf(`{"a":{"b":true},"version":"3.10"}`, `{"a":{"b":true},"version":"4"}`))
		Expect(generate(r).Fields).To(ConsistOf(trace.Path("spec.version")))
	})

	It("plans a schema of 10,000 fields", func() {
		var blocks, fields []string
		for i := range 100 {
			fields = append(fields, fmt.Sprintf(`"f%d":{"type":"%s"}`, i, []string{"string", "integer", "boolean"}[i%3]))
		}
		for i := range 100 {
			blocks = append(blocks, fmt.Sprintf(`"b%d":{"type":"object","properties":{%s}}`, i, strings.Join(fields, ",")))
		}
		plan := generate(&scenarios.Resource{
			Sample: []byte(`{"spec":{}}`), Schema: []byte(`{"properties":{"spec":{"type":"object","properties":{` + strings.Join(blocks, ",") + `}}}}`),
		})
		Expect(plan.Fields).To(HaveLen(10_000))
		Expect(edits.Pack(plan.Edits)).To(HaveLen(417))
	})
})

// schemas draws the members of a schema.
func schemas(t *rapid.T, depth int) string {
	var members []string
	for _, name := range rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"a", "name", "enabled", "labels", "replicas", "secretName"}), 1, 4, rapid.ID).Draw(t, "names") {
		kinds := []string{text, "{type: boolean}", "{type: integer}", "{type: string, enum: [p, q]}", "{type: object, additionalProperties: " + text + "}"}
		if depth > 0 {
			block := "{type: object, properties: {" + schemas(t, depth-1) + "}}"
			kinds = append(kinds, block, block, "{type: array, items: "+block+"}")
		}
		members = append(members, name+": "+rapid.SampledFrom(kinds).Draw(t, "kind"))
	}
	return strings.Join(members, ", ")
}

var _ = Describe("A batch", func() {
	It("holds each edit once, makes them all, and is told by the changes between its ends", func() {
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			r := resource(schemas(t, 2), "")
			all := generate(r).Edits
			batches := edits.Pack(all)
			Expect(slices.Concat(batches...)).To(HaveLen(len(all)))
			for _, b := range append(batches, edits.Pack(edits.Batch(all).Next())...) {
				before, after := b.Before(r.Sample), b.After(r.Sample)
				for _, e := range b {
					Expect(e.Path.Lookup(after)).To(Equal(e.Value))
				}
				for _, c := range edits.Between(before, after) {
					before = c.Path.With(before, c.Value)
				}
				Expect(before).To(MatchJSON(after))
			}
		})
	})

	It("finds the edits that a problem points to", func() {
		b := edits.Batch(generate(resource("greeting: "+text+", maxUnavailableServers: {type: integer}, sizing: {type: boolean}", "")).Edits)
		fields := func(suspects, _ edits.Batch) (paths []trace.Path) {
			for _, e := range suspects {
				paths = append(paths, e.Field)
			}
			return paths
		}
		Expect(fields(b.Marked("data.x is " + b[0].Marker))).To(ConsistOf(trace.Path("spec.greeting")))
		Expect(fields(b.Named("spec.maxUnavailable differs, and so does resizing"))).To(ConsistOf(trace.Path("spec.maxUnavailableServers")))
	})
})

// FuzzGenerate checks that any schema and sample are planned, and that every edit leaves valid JSON.
func FuzzGenerate(f *testing.F) {
	f.Add(`{"a":{"type":"string","pattern":"`+strings.Repeat("(", 40)+"a"+strings.Repeat(")+", 40)+`"}}`, `{}`)
	f.Add(`{"a":{"type":"array","items":{"type":"object","required":["b"],"properties":{"b":{"type":"integer","minimum":3}}}}}`, `{"a":[{"b":4}]}`)
	f.Add(`{"a":{"type":"object","additionalProperties":{"type":"string","enum":["x","y"]}},"image":{"type":"string"}}`, `{"a":{"b.c":"x"},"image":"a:1"}`)
	f.Fuzz(func(t *testing.T, properties, spec string) {
		if !gjson.Valid(properties) || !gjson.Valid(spec) {
			return
		}
		r := &scenarios.Resource{
			Schema: []byte(`{"type":"object","properties":{"spec":{"type":"object","properties":` + properties + `}}}`),
			Sample: []byte(`{"spec":` + spec + `}`),
		}
		plan, _ := edits.Generate(r) // A schema that cannot be read has no edits.
		for _, e := range plan.Edits {
			if after := (edits.Batch{e}).After(r.Sample); !gjson.ValidBytes(after) {
				t.Errorf("the edit of %s leaves %s", e.Field, after)
			}
		}
	})
}
