package profile

import (
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// decoder fills a document from YAML nodes. Unlike the YAML library's own, it
// expands variables and keeps each field's path and line for later checks.
type decoder struct {
	*source
	variables expander
	// expanded counts the bytes of all strings so far.
	expanded int
}

func (d *decoder) decode(at field, node *yaml.Node, out reflect.Value) {
	switch target := out.Addr().Interface().(type) {
	case *patch:
		*target = d.patch(at, node)
		return
	case *time.Time:
		d.scalar(at, node, out)
		return
	case *list:
		if node.Kind == yaml.ScalarNode {
			node = &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{node}}
		}
	}
	switch out.Kind() {
	case reflect.Pointer:
		out.Set(reflect.New(out.Type().Elem()))
		d.decode(at, node, out.Elem())
	case reflect.Struct:
		d.structure(at, node, out)
	case reflect.Map:
		d.mapping(at, node, out)
	case reflect.Slice:
		d.sequence(at, node, out)
	default:
		d.scalar(at, node, out)
	}
}

var shapes = map[yaml.Kind]string{
	yaml.MappingNode:  "a mapping (key: value)",
	yaml.SequenceNode: "a list ([a, b])",
	yaml.ScalarNode:   "a single value",
}

func (d *decoder) expect(at field, node *yaml.Node, kind yaml.Kind) bool {
	switch {
	case node.Kind != kind:
		d.failf(at, "expected %s, found %s", shapes[kind], shapes[node.Kind])
	case !strings.HasPrefix(node.ShortTag(), "!!"):
		d.failf(at, "YAML reads %.40s as a tag; put quotes around a value that starts with !", node.Tag)
	default:
		return true
	}
	return false
}

func (d *decoder) structure(at field, node *yaml.Node, out reflect.Value) {
	if !d.expect(at, node, yaml.MappingNode) {
		return
	}
	fields := slices.DeleteFunc(reflect.VisibleFields(out.Type()), func(f reflect.StructField) bool { return f.Anonymous })
	names := make([]string, len(fields))
	for i, known := range fields {
		names[i] = known.Tag.Get("json")
	}
	before := len(d.mistakes)
	for _, entry := range d.entries(at, node) {
		child := at.child(entry.key.Value)
		index := slices.Index(names, entry.key.Value)
		switch {
		case index < 0:
			d.failAtf(entry.key.Line, child, "unknown field; %s", suggest(entry.key.Value, names))
		case !isNull(entry.value):
			d.mark(child, entry.key.Line)
			d.decode(child, entry.value, out.FieldByIndex(fields[index].Index))
		}
	}
	// A field that is misspelt or malformed need not be reported as missing too.
	if len(d.mistakes) == before {
		for i, known := range fields {
			d.constrain(at.child(names[i]), known.Tag.Get("jsonschema"), out.FieldByIndex(known.Index))
		}
	}
}

// constrain enforces the required and enum rules of a field's tag.
func (d *decoder) constrain(at field, rules string, value reflect.Value) {
	var choices []string
	for rule := range strings.SplitSeq(rules, ",") {
		if choice, ok := strings.CutPrefix(rule, "enum="); ok {
			choices = append(choices, choice)
		}
	}
	empty := value.IsZero() || value.Kind() == reflect.Slice && value.Len() == 0
	switch required := strings.HasPrefix(rules, "required"); {
	case empty && required && len(choices) == 1:
		d.failf(at, "missing; set it to %s", choices[0])
	case empty && required:
		d.failf(at, "missing or empty")
	case !empty && choices != nil && !slices.Contains(choices, value.String()):
		d.failf(at, "unknown value %.80q; %s", value.String(), suggest(value.String(), choices))
	}
}

func (d *decoder) mapping(at field, node *yaml.Node, out reflect.Value) {
	if !d.expect(at, node, yaml.MappingNode) {
		return
	}
	out.Set(reflect.MakeMap(out.Type()))
	for _, entry := range d.entries(at, node) {
		child, value := at.child(entry.key.Value), reflect.New(out.Type().Elem()).Elem()
		d.mark(child, entry.key.Line)
		if !isNull(entry.value) {
			d.decode(child, entry.value, value)
		}
		out.SetMapIndex(reflect.ValueOf(entry.key.Value), value)
	}
}

func (d *decoder) sequence(at field, node *yaml.Node, out reflect.Value) {
	if !d.expect(at, node, yaml.SequenceNode) {
		return
	}
	out.Set(reflect.MakeSlice(out.Type(), len(node.Content), len(node.Content)))
	for i, item := range node.Content {
		d.mark(at.item(i), item.Line)
		item = unalias(item)
		if isNull(item) {
			d.failf(at.item(i), "the item is empty; remove it, or put quotes around it")
			continue
		}
		d.decode(at.item(i), item, out.Index(i))
	}
}

func (d *decoder) scalar(at field, node *yaml.Node, out reflect.Value) {
	if !d.expect(at, node, yaml.ScalarNode) {
		return
	}
	if out.Type() == reflect.TypeFor[expression]() {
		out.SetString(node.Value)
		return
	}
	text, ok := d.expand(at, node.Value, out.Type() == reflect.TypeFor[template]())
	if !ok {
		return
	}
	var err error
	var wanted string
	switch target := out.Addr().Interface().(type) {
	case *time.Duration:
		wanted = "a duration with a unit, such as 90s or 2m"
		*target, err = time.ParseDuration(text)
	case *time.Time:
		wanted = "a date in the form YYYY-MM-DD"
		*target, err = time.Parse(time.DateOnly, strings.TrimSuffix(text, "T00:00:00Z"))
	case *int:
		wanted = "a whole number"
		*target, err = strconv.Atoi(text)
	case *float64:
		wanted = "a number such as 0.5"
		*target, err = strconv.ParseFloat(text, 64)
		if math.IsNaN(*target) || math.IsInf(*target, 0) {
			err = strconv.ErrRange
		}
	case *bool:
		wanted = "true or false"
		err = (&yaml.Node{Kind: yaml.ScalarNode, Value: text}).Decode(target)
	default:
		out.SetString(text)
	}
	if err != nil {
		d.failf(at, "%.80q is not %s", text, wanted)
	}
}

func (d *decoder) expand(at field, text string, again bool) (string, bool) {
	if d.expanded > MaxSize {
		return "", false
	}
	variables := d.variables
	variables.again = again
	text, err := variables.expand(text, 0)
	if err != nil {
		d.failf(at, "%w", err)
		return "", false
	}
	d.expanded += len(text)
	if d.expanded > MaxSize {
		d.failf(at, "variables expand beyond the limit of %d MiB", MaxSize>>20)
		return "", false
	}
	return text, true
}

func (d *decoder) patch(at field, node *yaml.Node) patch {
	if !d.expect(at, node, yaml.MappingNode) {
		return nil
	}
	data, err := json.Marshal(d.jsonValue(at, node))
	if err != nil {
		d.failf(at, "not valid as JSON: %w", err)
	}
	return data
}

// jsonValue reads free-form content as kubectl would.
func (d *decoder) jsonValue(at field, node *yaml.Node) any {
	if !d.expect(at, node, node.Kind) {
		return nil
	}
	switch {
	case node.Kind == yaml.MappingNode:
		fields := map[string]any{}
		for _, entry := range d.entries(at, node) {
			d.mark(at.child(entry.key.Value), entry.key.Line)
			fields[entry.key.Value] = d.jsonValue(at.child(entry.key.Value), entry.value)
		}
		return fields
	case node.Kind == yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			d.mark(at.item(i), item.Line)
			items[i] = d.jsonValue(at.item(i), unalias(item))
		}
		return items
	case slices.Contains([]string{"!!null", "!!bool", "!!int", "!!float"}, node.ShortTag()):
		var value any
		if node.Decode(&value) != nil {
			d.failf(at, "not a valid %s", node.ShortTag())
		}
		return value
	}
	// Decoding into a bool also takes YAML 1.1's yes, no, on and off.
	var flag bool
	if node.Style == 0 && node.Decode(&flag) == nil {
		return flag
	}
	text, _ := d.expand(at, node.Value, false)
	return text
}
