package record

import (
	"reflect"
	"sync"

	"github.com/settle-harness/settle/harness/trace"
)

// Clean returns a value, such as an event, a verdict or a report, with every string in it scrubbed,
// however deep. It must come before any formatting, which may cut a credential beyond recognition.
//
// Only the types and fields that this package declares to be names are left as they are, so a new
// field is covered. Unexported fields are not. The value must have no cycle. It is not changed, and
// shares with the result the parts that held no credential.
func Clean[T any](s *Secrets, value T) T { return cleanWith(scrubber{Secrets: s}, value) }

func cleanWith[T any](c scrubber, value T) T {
	v := reflect.ValueOf(&value).Elem()
	clean, changed := c.value(v, planOf(v.Type()), asText)
	if changed {
		v.Set(clean)
	}
	return value
}

// plan is what has to be done for the values of one type.
type plan struct {
	role role
	// element is the plan for what a pointer, list or map holds.
	element *plan
	fields  []fieldPlan
}

type fieldPlan struct {
	index int
	role  role
	plan  *plan
}

var plans sync.Map

// planOf returns nil for a type with nothing to scrub.
func planOf(t reflect.Type) *plan {
	stored, found := plans.Load(t)
	if !found {
		stored, _ = plans.LoadOrStore(t, makePlan(t, map[reflect.Type]*plan{}))
	}
	p, _ := stored.(*plan)
	return p
}

func makePlan(t reflect.Type, begun map[reflect.Type]*plan) *plan {
	if begun[t] != nil {
		return begun[t]
	}
	p := &plan{role: roles[t.String()]}
	if p.role == asName {
		return nil
	}
	switch t.Kind() {
	case reflect.String, reflect.Interface:
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		begun[t] = p
		p.element = makePlan(t.Elem(), begun)
	case reflect.Struct:
		begun[t] = p
		for i := range t.NumField() {
			field := t.Field(i)
			f := fieldPlan{index: i, role: roles[t.String()+"."+field.Name]}
			if field.IsExported() && f.role != asName {
				f.plan = makePlan(field.Type, begun)
			}
			if f.plan != nil {
				p.fields = append(p.fields, f)
			}
		}
	default:
		return nil
	}
	return p
}

var checkType = reflect.TypeFor[trace.FieldCheck]()

// value returns a scrubbed copy, if there is anything to scrub.
func (c scrubber) value(v reflect.Value, p *plan, r role) (clean reflect.Value, changed bool) {
	if p == nil {
		return v, false
	}
	r = max(r, p.role)
	switch v.Kind() { //nolint:exhaustive // The other kinds have no plan.
	case reflect.String:
		return c.text(v, v.String(), r)
	case reflect.Pointer:
		if !v.IsNil() {
			clean, changed = c.value(v.Elem(), p.element, r)
		}
		if changed {
			clean = copyOf(clean).Addr()
		}
	case reflect.Interface:
		if !v.IsNil() {
			return c.value(v.Elem(), planOf(v.Elem().Type()), r)
		}
	case reflect.Slice, reflect.Array:
		return c.list(v, p, r)
	case reflect.Map:
		return c.mapping(v, p, r)
	case reflect.Struct:
		return c.structure(v, p, r)
	}
	return clean, changed
}

func copyOf(v reflect.Value) reflect.Value {
	clone := reflect.New(v.Type()).Elem()
	clone.Set(v)
	if v.Kind() == reflect.Slice {
		clone.Set(reflect.AppendSlice(reflect.Zero(v.Type()), v))
	}
	return clone
}

func (c scrubber) text(v reflect.Value, text string, r role) (reflect.Value, bool) {
	clean := c.as(r, text)
	if clean == text {
		return v, false
	}
	return reflect.ValueOf(clean).Convert(v.Type()), true
}

func (c scrubber) list(v reflect.Value, p *plan, r role) (clean reflect.Value, changed bool) {
	if v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8 {
		return c.text(v, string(v.Bytes()), r)
	}
	for i := range v.Len() {
		item, itemChanged := c.value(v.Index(i), p.element, r)
		if !itemChanged {
			continue
		}
		if !changed {
			clean, changed = copyOf(v), true
		}
		clean.Index(i).Set(item)
	}
	return clean, changed
}

func (c scrubber) mapping(v reflect.Value, p *plan, r role) (clean reflect.Value, changed bool) {
	clean = reflect.MakeMapWithSize(v.Type(), v.Len())
	scrubbed := func(part reflect.Value, p *plan) reflect.Value {
		result, partChanged := c.value(part, p, r)
		if !partChanged {
			return part
		}
		changed = true
		return result
	}
	for key, item := range v.Seq2() {
		clean.SetMapIndex(scrubbed(key, planOf(key.Type())), scrubbed(item, p.element))
	}
	return clean, changed
}

func (c scrubber) structure(v reflect.Value, p *plan, r role) (clean reflect.Value, changed bool) {
	if v.Type() == checkType {
		// Its two values must be masked together. Any others are then scrubbed like all fields.
		check, _ := reflect.TypeAssert[trace.FieldCheck](v)
		masked := c.check(check)
		v = copyOf(reflect.ValueOf(masked))
		clean, changed = v, masked.Want != check.Want || masked.Got != check.Got
	}
	for _, f := range p.fields {
		field, fieldChanged := c.value(v.Field(f.index), f.plan, max(r, f.role))
		if !fieldChanged {
			continue
		}
		if !changed {
			clean, changed = copyOf(v), true
		}
		clean.Field(f.index).Set(field)
	}
	return clean, changed
}
