// Package content turns the JSON of an object into the fields that a trace holds.
package content

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"

	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
)

// Content is an object's fields, sorted by path.
type Content []leaf

// Has reports whether there is a field at the path.
func (c Content) Has(path trace.Path) bool {
	return slices.ContainsFunc(c, func(l leaf) bool { return l.path == path })
}

// leaf is one field of an object.
type leaf struct {
	path  trace.Path
	value string
	// schema is the JSON of a CRD's schema, whose value is only a digest.
	schema string
	// parts is as in [trace.Layout]. The leaf of a list's order holds that of the list.
	parts string
}

// flattener turns the JSON of an object into leaves.
type flattener struct {
	secrets *record.Secrets
	ref     trace.Ref
	leaves  []leaf
}

// Of returns an object's content. Identity and bookkeeping are left out.
func Of(ref trace.Ref, object gjson.Result, secrets *record.Secrets) Content {
	secrets.Publish(ref.Group, ref.Kind, ref.Namespace, ref.Name)
	f := flattener{secrets: secrets, ref: ref}
	object.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "apiVersion", "kind":
		case "metadata":
			f.metadata(value)
		default:
			f.walk(trace.Path(strings.Clone(key.Str)), value)
		}
		return true
	})
	return f.sorted()
}

func (f *flattener) sorted() []leaf {
	slices.SortFunc(f.leaves, func(a, b leaf) int { return cmp.Compare(a.path, b.path) })
	return slices.Clip(f.leaves)
}

func (f *flattener) metadata(metadata gjson.Result) {
	metadata.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "name", "namespace", "uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink":
		case "ownerReferences":
			for _, owner := range value.Array() {
				path := trace.Path("metadata.ownerReferences").Item(owner.Get("kind").Str + "/" + owner.Get("name").Str).Child("controller")
				f.add(path, fmt.Sprint(owner.Get("controller").Bool()))
			}
		default:
			f.walk(trace.Path("metadata").Child(key.Str), value)
		}
		return true
	})
}

func (f *flattener) walk(path trace.Path, value gjson.Result) {
	switch {
	case f.ref.IsCRD() && path.Under("spec.versions") && strings.HasSuffix(string(path), "].schema"):
		digest := fmt.Sprintf(`"schema %016x"`, xxhash.Sum64String(value.Raw))
		f.leaves = append(f.leaves, leaf{path: path, value: digest, schema: strings.Clone(value.Raw)})
	case value.IsObject():
		before := len(f.leaves)
		value.ForEach(func(key, member gjson.Result) bool {
			f.walk(path.Child(key.Str), member)
			return true
		})
		if len(f.leaves) == before && path != "status" {
			f.add(path, "{}")
		}
	case value.IsArray():
		f.list(path, value)
	case value.Type != gjson.Null:
		f.leaves = append(f.leaves, leaf{path: path, value: brief(f.secrets.MaskField(f.ref, path, value)), parts: f.textParts(path, value)})
	}
}

// list gives each item a path of its own if the items have names, and is one leaf otherwise.
// Either way the order is a leaf apart, so that a mere reordering shows as such.
func (f *flattener) list(path trace.Path, list gjson.Result) {
	items := list.Array()
	names := itemNames(items)
	named := names != nil
	if !named {
		// A flag and its value can be told only while they are in their order.
		items = gjson.Parse(f.secrets.MaskField(f.ref, path, list)).Array()
	}
	for i, item := range items {
		if named {
			f.walk(path.Item(names[i]), item)
		} else {
			names = append(names, item.Raw)
		}
	}
	if len(items) > 1 {
		order := f.secrets.Digest(strings.Join(names, ","))
		f.leaves = append(f.leaves, leaf{path: path.Order(), value: `"` + order + `"`, parts: f.listParts(path, list, names)})
	}
	if !named {
		slices.Sort(names)
		f.add(path, "["+strings.Join(names, ",")+"]")
	}
}

func itemNames(items []gjson.Result) []string {
	if len(items) == 0 || !items[0].IsObject() {
		return nil
	}
	for _, key := range trace.ItemKeys() {
		names, seen := make([]string, 0, len(items)), make(map[string]bool, len(items))
		for _, item := range items {
			name := item.Get(key).Str
			if name == "" || seen[name] {
				break
			}
			names, seen[name] = append(names, name), true
		}
		if len(names) == len(items) {
			return names
		}
	}
	return nil
}

func (f *flattener) add(path trace.Path, value string) {
	f.leaves = append(f.leaves, leaf{path: path, value: brief(value)})
}

// brief returns a copy of a value. Of a long one it keeps the start, and a digest of the whole.
func brief(value string) string {
	if len(value) <= trace.MaxValue {
		return strings.Clone(value)
	}
	cut, digest := trace.MaxValue/2, xxhash.Sum64String(value)
	for cut < len(value) && !utf8.RuneStart(value[cut]) {
		cut--
	}
	head := strings.TrimRight(value[:cut], `\`)
	escape := strings.LastIndex(head, `\u`)
	if escape >= 0 && escape > len(head)-len(`\u0000`) {
		head = strings.TrimRight(head[:escape], `\`)
	}
	if value[0] == '"' {
		return fmt.Sprintf(`%s%s%012x"`, head, trace.Ellipsis, digest>>16)
	}
	return fmt.Sprintf("%s%s%012x", head, trace.Ellipsis, digest>>16)
}
