package record

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"

	"github.com/settle-harness/settle/harness/trace"
)

const (
	// maxValue is the length beyond which a value is cut and given a digest.
	maxValue = 240
	// ellipsis follows the part of a long value that is kept.
	ellipsis = "… "
)

// leaf is one field of an object.
type leaf struct {
	path, value string
	// schema is the JSON of a CRD's schema, whose value is only a digest.
	schema string
}

// flattener turns the JSON of an object into leaves.
type flattener struct {
	secrets *Secrets
	ref     trace.Ref
	leaves  []leaf
}

// flatten returns an object's content, sorted by path. Identity and bookkeeping are left out.
func flatten(ref trace.Ref, object gjson.Result, secrets *Secrets) []leaf {
	f := flattener{secrets: secrets, ref: ref}
	object.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "apiVersion", "kind":
		case "metadata":
			f.metadata(value)
		default:
			f.walk(strings.Clone(key.Str), value)
		}
		return true
	})
	return f.sorted()
}

func (f *flattener) sorted() []leaf {
	slices.SortFunc(f.leaves, func(a, b leaf) int { return strings.Compare(a.path, b.path) })
	return slices.Clip(f.leaves)
}

func (f *flattener) metadata(metadata gjson.Result) {
	metadata.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "name", "namespace", "uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink":
		case "ownerReferences":
			for _, owner := range value.Array() {
				path := "metadata.ownerReferences[" + owner.Get("kind").Str + "/" + owner.Get("name").Str + "].controller"
				f.add(path, fmt.Sprint(owner.Get("controller").Bool()))
			}
		default:
			f.walk("metadata."+key.Str, value)
		}
		return true
	})
}

func child(path, key string) string {
	if key == "" || strings.ContainsAny(key, "./[] ") {
		return path + "[" + key + "]"
	}
	return path + "." + key
}

func (f *flattener) walk(path string, value gjson.Result) {
	switch {
	case f.ref.IsCRD() && strings.HasPrefix(path, "spec.versions[") && strings.HasSuffix(path, "].schema"):
		digest := fmt.Sprintf(`"schema %016x"`, xxhash.Sum64String(value.Raw))
		f.leaves = append(f.leaves, leaf{path: path, value: digest, schema: strings.Clone(value.Raw)})
	case value.IsObject():
		before := len(f.leaves)
		value.ForEach(func(key, member gjson.Result) bool {
			f.walk(child(path, key.Str), member)
			return true
		})
		if len(f.leaves) == before && path != "status" {
			f.add(path, "{}")
		}
	case value.IsArray():
		f.list(path, value.Array())
	case value.Type != gjson.Null:
		f.add(path, value.Raw)
	}
}

// list gives each item a path of its own if the items have names, and is one leaf otherwise.
// Either way the order is a leaf apart, so that a mere reordering shows as such.
func (f *flattener) list(path string, items []gjson.Result) {
	names := itemNames(items)
	named := names != nil
	for i, item := range items {
		if named {
			f.walk(path+"["+names[i]+"]", item)
		} else {
			names = append(names, item.Raw)
		}
	}
	if len(items) > 1 {
		order := f.secrets.digest(strings.Join(names, ","))
		f.leaves = append(f.leaves, leaf{path: path + trace.OrderSuffix, value: `"` + order + `"`})
	}
	if !named {
		slices.Sort(names)
		f.add(path, "["+strings.Join(names, ",")+"]")
	}
}

// itemKeys are the members that identify the items of a list, by preference.
var itemKeys = []string{"name", "type", "mountPath"}

func itemNames(items []gjson.Result) []string {
	if len(items) == 0 || !items[0].IsObject() {
		return nil
	}
	for _, key := range itemKeys {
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

func (f *flattener) add(path, value string) {
	switch {
	case Confidential(f.ref, path, value):
		value = `"` + f.secrets.Mask(value) + `"`
	case len(value) > maxValue:
		value = shorten(f.secrets.Scrub(value), xxhash.Sum64String(value))
	default:
		value = strings.Clone(value)
	}
	f.leaves = append(f.leaves, leaf{path: path, value: value})
}

func shorten(value string, digest uint64) string {
	cut := min(len(value), maxValue/2)
	for cut < len(value) && !utf8.RuneStart(value[cut]) {
		cut--
	}
	head := strings.TrimRight(value[:cut], `\`)
	if i := strings.LastIndex(head, `\u`); i >= 0 && i > len(head)-len(`\u0000`) {
		head = strings.TrimRight(head[:i], `\`)
	}
	if value[0] == '"' {
		return fmt.Sprintf(`%s%s%012x"`, head, ellipsis, digest>>16)
	}
	return fmt.Sprintf("%s%s%012x", head, ellipsis, digest>>16)
}
