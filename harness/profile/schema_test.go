package profile

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"strings"
	"time"

	"github.com/invopop/jsonschema"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	validator "github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"

	"github.com/settle-harness/settle/harness/trace"
)

var update = flag.Bool("update", false, "write settle.schema.json from the types")

func anyOf(types ...string) *jsonschema.Schema {
	schema := &jsonschema.Schema{}
	for _, name := range types {
		schema.AnyOf = append(schema.AnyOf, &jsonschema.Schema{Type: name})
	}
	return schema
}

func schemaOfType(t reflect.Type) *jsonschema.Schema {
	variable := &jsonschema.Schema{Type: "string", Pattern: `\$\{`}
	switch t {
	case reflect.TypeFor[template]():
		return anyOf("string", "number", "boolean")
	case reflect.TypeFor[expression]():
		return anyOf("string", "boolean")
	case reflect.TypeFor[patch]():
		return &jsonschema.Schema{Type: "object"}
	case reflect.TypeFor[list]():
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "string"}, {Type: "array", Items: &jsonschema.Schema{Type: "string"}}}}
	case reflect.TypeFor[time.Duration]():
		return &jsonschema.Schema{Type: "string", Pattern: `^([0-9.]+(ns|us|µs|ms|s|m|h))+$|\$\{`}
	case reflect.TypeFor[time.Time]():
		return &jsonschema.Schema{Type: "string", Pattern: `^[0-9]{4}-[0-9]{2}-[0-9]{2}(T00:00:00Z)?$|\$\{`}
	case reflect.TypeFor[int]():
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "integer", Minimum: "1"}, variable}}
	case reflect.TypeFor[float64]():
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "number", ExclusiveMinimum: "0"}, variable}}
	case reflect.TypeFor[bool]():
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "boolean"}, variable}}
	}
	return nil
}

func schemaFromTypes() []byte {
	reflector := jsonschema.Reflector{
		Anonymous: true, DoNotReference: true, RequiredFromJSONSchemaTags: true, Mapper: schemaOfType,
		LookupComment: func(t reflect.Type, name string) string {
			if name == "" {
				return ""
			}
			field, _ := t.FieldByName(name)
			return field.Tag.Get("doc")
		},
	}
	schema := reflector.Reflect(&document{})
	schema.Title = "settle profile"
	class := schema.Properties.Value("accept").Items.Properties.Value("class")
	for _, name := range trace.Classes() {
		class.Enum = append(class.Enum, name)
	}
	operator, components := schema.Properties.Value("operator"), schema.Properties.Value("components")
	operator.OneOf = []*jsonschema.Schema{{Required: []string{"command"}}, {Required: []string{"deploy"}}}
	operator.Properties.Value("processes").AdditionalProperties.Required = []string{"command"}
	components.PropertyNames = &jsonschema.Schema{Pattern: validName.String()}
	components.MaxProperties = new(uint64(MaxComponents))
	components.AdditionalProperties.OneOf = []*jsonschema.Schema{{Required: []string{"manifest"}}, {Required: []string{"target", "install", "uninstall"}}}
	// A section whose entries are all commented out is null.
	for _, name := range []string{"setup", "components", "bounds", "accept"} {
		section := schema.Properties.Value(name)
		section.Extras, section.Type = map[string]any{"type": []string{section.Type, "null"}}, ""
	}
	data, err := json.MarshalIndent(schema, "", "  ")
	Expect(err).NotTo(HaveOccurred())
	return append(data, '\n')
}

func validate(text string) error {
	schema, err := validator.UnmarshalJSON(bytes.NewReader(schemaFromTypes()))
	Expect(err).NotTo(HaveOccurred())
	compiler := validator.NewCompiler()
	Expect(compiler.AddResource("settle.schema.json", schema)).To(Succeed())
	var value any
	Expect(yaml.Unmarshal([]byte(text), &value)).To(Succeed())
	return compiler.MustCompile("settle.schema.json").Validate(value)
}

var _ = Describe("Schema", func() {
	It("is in step with the types", func() {
		current := Schema()
		if *update {
			current = schemaFromTypes()
			Expect(os.WriteFile("settle.schema.json", current, 0o644)).To(Succeed())
		}
		Expect(string(current)).To(Equal(string(schemaFromTypes())), "run go generate ./harness/profile")
	})

	It("accepts what Load accepts", func() {
		full, err := os.ReadFile("testdata/settle.yaml")
		Expect(err).NotTo(HaveOccurred())
		Expect(validate(string(full))).To(Succeed())
		Expect(validate(minimal + "setup:\ncomponents:\n")).To(Succeed())
	})

	DescribeTable("refuses", func(text, cause string) {
		Expect(validate(minimal + text)).To(MatchError(ContainSubstring(cause)))
	},
		Entry("an unknown field", "bound: {}", "bound"),
		Entry("a duration without a unit", "bounds: {quietFor: 10}", "quietFor"),
		Entry("an unknown class", "accept: [{class: leek, object: x, reason: z}]", "class"),
		Entry("a component with no way in", "components: {a: {ready: x}}", "manifest"),
	)

	It("has every field described in the manual", func() {
		manual, err := os.ReadFile("../../docs/profile.md")
		Expect(err).NotTo(HaveOccurred())
		var check func(t reflect.Type)
		check = func(t reflect.Type) {
			switch kind := t.Kind(); {
			case kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map:
				check(t.Elem())
			case kind == reflect.Struct && t != reflect.TypeFor[time.Time]():
				for _, field := range reflect.VisibleFields(t) {
					name := field.Tag.Get("json")
					Expect(field.Anonymous || strings.Contains(string(manual), name+"`")).To(BeTrue(), "docs/profile.md lacks %s", name)
					check(field.Type)
				}
			}
		}
		check(reflect.TypeFor[document]())
	})
})
