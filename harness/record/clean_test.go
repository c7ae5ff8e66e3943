package record_test

import (
	"reflect"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/reports"
)

// everyString calls visit with each string in a value and the types and fields on the way to it.
// It gives empty pointers, lists and maps a member first.
func everyString(v reflect.Value, way []string, visit func(v reflect.Value, way []string)) {
	const deepest = 16 // Some types hold themselves.
	if len(way) > deepest {
		return
	}
	if v.Type().PkgPath() != "" {
		way = append(way, v.Type().String())
	}
	switch v.Kind() { //nolint:exhaustive // The other kinds hold no text.
	case reflect.String:
		visit(v, way)
	case reflect.Pointer:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		everyString(v.Elem(), way, visit)
	case reflect.Slice:
		if v.IsNil() {
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		}
		everyString(v.Index(0), way, visit)
	case reflect.Array:
		everyString(v.Index(0), way, visit)
	case reflect.Map:
		key, item := reflect.Zero(v.Type().Key()), reflect.New(v.Type().Elem()).Elem()
		if v.IsNil() {
			v.Set(reflect.MakeMap(v.Type()))
		} else {
			item.Set(v.MapIndex(key))
		}
		everyString(item, way, visit)
		v.SetMapIndex(key, item)
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				everyString(value, append(way, v.Type().String()+"."+field.Name), visit)
			}
		}
	}
}

var _ = Describe("Clean", func() {
	var secrets *Secrets
	BeforeEach(func() {
		secrets = NewSecrets()
		secrets.Learn(telltale)
	})

	It("scrubs every string of an event and a report that is not declared a name, and changes only a copy", func() {
		var outputs struct {
			Event  trace.Event
			Report reports.Report
		}
		everyString(reflect.ValueOf(&outputs).Elem(), nil, func(v reflect.Value, _ []string) { v.SetString(telltale) })
		clean, declared, unused := Clean(secrets, outputs), Declarations(), Declarations()
		everyString(reflect.ValueOf(&clean).Elem(), nil, func(v reflect.Value, way []string) {
			isName := false
			for _, declaration := range way {
				isName = isName || declared[declaration]
				delete(unused, declaration)
			}
			if isName {
				Expect(v.String()).To(Equal(telltale), "%v", way)
			} else {
				Expect(v.String()).To(ContainSubstring("REDACTED"), "%v", way)
			}
		})
		Expect(unused).To(BeEmpty(), "declarations of types or fields that do not exist")
		everyString(reflect.ValueOf(&outputs).Elem(), nil, func(v reflect.Value, way []string) { Expect(v.String()).To(Equal(telltale), "%v", way) })
	})

	It("covers a type that it has never heard of", func() {
		type message string
		type novel struct {
			Typed  message
			Bytes  []byte
			Nested map[string][]*message
			Any    any
			Array  [1]string
		}
		value := novel{telltale, []byte(telltale), map[string][]*message{telltale: {new(message(telltale))}}, []string{telltale}, [1]string{telltale}}
		Expect(asJSON(Clean(secrets, value))).NotTo(Or(ContainSubstring(telltale), ContainSubstring(base64Of(telltale))))
	})

	It("keeps the user's words in steps and titles, and gives a title no digest", func() {
		secrets.LearnSecret([]byte(`{"stringData":{"password":"install","flavor":"vanilla"}}`))
		scenario := verdict.Scenario{
			Scenario: trace.Scenario{Name: "vanilla with " + telltale},
			Result:   trace.Result{Lines: []trace.Line{{Text: `I install "vanilla" with "install"`}}},
		}
		clean := Clean(secrets, scenario)
		Expect(clean.Name).To(Equal("vanilla with REDACTED"))
		Expect(clean.Lines[0].Text).To(Equal(`I install "vanilla" with "` + secrets.Mask("install") + `"`))
	})
})
