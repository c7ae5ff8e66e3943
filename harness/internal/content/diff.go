package content

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
)

// maxInside is how many differences within a schema are kept.
const maxInside = 20

// Diff returns the fields that differ between two versions of an object.
func Diff(before, after Content) []trace.Field {
	fields := make([]trace.Field, 0, max(len(after)-len(before), 0))
	for len(before) > 0 || len(after) > 0 {
		switch {
		case len(after) == 0 || len(before) > 0 && before[0].path < after[0].path:
			fields = append(fields, trace.Field{Path: before[0].path, From: before[0].value})
			before = before[1:]
		case len(before) == 0 || after[0].path < before[0].path:
			fields = append(fields, trace.Field{Path: after[0].path, To: after[0].value})
			after = after[1:]
		default:
			if before[0].value != after[0].value {
				fields = append(fields, changedField(before[0], after[0]))
			}
			before, after = before[1:], after[1:]
		}
	}
	return withoutIncidentalOrder(fields)
}

func changedField(before, after leaf) trace.Field {
	field := trace.Field{Path: after.path, From: before.value, To: after.value}
	if before.schema != "" && after.schema != "" {
		inside := diffSchemas(nil, "", gjson.Parse(before.schema), gjson.Parse(after.schema))
		field.Inside, field.Differing = slices.Clone(inside[:min(len(inside), maxInside)]), len(inside)
	}
	return field
}

// diffSchemas appends the topmost differences between two schemas, so that a new property counts once.
func diffSchemas(found []trace.Field, path trace.Path, before, after gjson.Result) []trace.Field {
	if before.Raw == after.Raw {
		return found
	}
	if !before.IsObject() || !after.IsObject() {
		return append(found, trace.Field{Path: path, From: brief(before.Raw), To: brief(after.Raw)})
	}
	old := before.Map()
	after.ForEach(func(key, member gjson.Result) bool {
		found = diffSchemas(found, path.Child(key.Str), old[key.Str], member)
		delete(old, key.Str)
		return true
	})
	before.ForEach(func(key, member gjson.Result) bool {
		if _, left := old[key.Str]; left {
			found = diffSchemas(found, path.Child(key.Str), member, gjson.Result{})
		}
		return true
	})
	return found
}

// withoutIncidentalOrder drops the order of a list whose items changed too. The fields are sorted,
// and a list's order sorts after the list's own leaf and before those of its items.
func withoutIncidentalOrder(fields []trace.Field) []trace.Field {
	if !slices.ContainsFunc(fields, func(f trace.Field) bool { return f.Path.IsOrder() }) {
		return fields
	}
	kept := make([]trace.Field, 0, len(fields))
	for i, f := range fields {
		if f.Path.IsOrder() {
			list := f.Path.WithoutOrder()
			item, _ := slices.BinarySearchFunc(fields, list+"[", func(f trace.Field, path trace.Path) int { return cmp.Compare(f.Path, path) })
			if f.From == "" || f.To == "" || i > 0 && fields[i-1].Path == list ||
				item < len(fields) && strings.HasPrefix(string(fields[item].Path), string(list)+"[") {
				continue
			}
		}
		kept = append(kept, f)
	}
	return kept
}

// Fields returns the content of an object, given as JSON, as a trace would hold it.
func Fields(ref trace.Ref, object []byte, secrets *record.Secrets) []trace.Field {
	return Diff(nil, Of(ref, gjson.ParseBytes(object), secrets))
}
