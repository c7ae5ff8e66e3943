package trace

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// Path names a field of an object, as in spec.containers[main].image or metadata.labels[a.io/b].
type Path string

// orderSuffix ends the path of the pseudo-field that changes when a list is only reordered.
const orderSuffix = " (order)"

// ItemKeys returns the members that identify the items of a list, in order of preference.
func ItemKeys() []string { return []string{"name", "type", "mountPath", "metadata.name"} }

// Child returns the path of a map's member. The zero Path is the object itself.
func (p Path) Child(key string) Path {
	switch {
	case key == "" || strings.ContainsAny(key, "./[] "):
		return p.Item(key)
	case p == "":
		return Path(strings.Clone(key))
	}
	return p + "." + Path(key)
}

// Item returns the path of a list's item.
func (p Path) Item(name string) Path { return p + "[" + Path(name) + "]" }

// Order returns the path of the pseudo-field that holds the order of the list at p.
func (p Path) Order() Path { return p + orderSuffix }

// IsOrder reports whether p was made by [Path.Order].
func (p Path) IsOrder() bool { return strings.HasSuffix(string(p), orderSuffix) }

// WithoutOrder undoes [Path.Order], and returns any other path as it is.
func (p Path) WithoutOrder() Path { return Path(strings.TrimSuffix(string(p), orderSuffix)) }

// Under reports whether p is parent or lies below it.
func (p Path) Under(parent Path) bool {
	rest, ok := strings.CutPrefix(string(p), string(parent))
	return ok && (rest == "" || strings.ContainsRune(".[ ", rune(rest[0])))
}

// Segments returns the keys and item names along the path.
func (p Path) Segments() (segments []string) {
	for path := string(p); path != ""; {
		var segment string
		if rest, bracketed := strings.CutPrefix(path, "["); bracketed {
			segment, path, _ = strings.Cut(rest, "]")
		} else if end := strings.IndexAny(path, ".["); end >= 0 {
			segment, path = path[:end], path[end:]
		} else {
			segment, path = path, ""
		}
		segments, path = append(segments, segment), strings.TrimPrefix(path, ".")
	}
	return segments
}

// Lookup returns the JSON at the path in an object, or "" if there is none. A list's item is
// chosen by one of [ItemKeys], or else by its index.
func (p Path) Lookup(object []byte) string {
	value := gjson.ParseBytes(object)
	for _, segment := range p.Segments() {
		if !value.IsArray() {
			value = value.Get(gjson.Escape(segment))
			continue
		}
		items := value.Array()
		i := indexOf(items, segment)
		if i < 0 {
			return ""
		}
		value = items[i]
	}
	if value.Type == gjson.Null {
		return ""
	}
	return value.Raw
}

// indexOf returns the index of the item that a segment chooses, or -1.
func indexOf(items []gjson.Result, segment string) int {
	i := slices.IndexFunc(items, func(item gjson.Result) bool {
		return slices.ContainsFunc(ItemKeys(), func(key string) bool { return item.Get(key).Str == segment })
	})
	if index, err := strconv.Atoi(segment); i < 0 && err == nil && index >= 0 && index < len(items) {
		return index
	}
	return i
}

// With returns an object with a JSON value at the path, or without the field if the value is "". Maps on the way
// are made, and a list's item that is not there is appended.
func (p Path) With(object []byte, value string) []byte {
	return []byte(with(gjson.ParseBytes(object), p.Segments(), value))
}

func with(node gjson.Result, segments []string, value string) string {
	switch {
	case len(segments) == 0:
		return value
	case value == "" && !node.IsObject() && !node.IsArray():
		return node.Raw
	}
	var keys, parts []string
	var members []gjson.Result
	if node.IsObject() || node.IsArray() {
		node.ForEach(func(key, member gjson.Result) bool {
			keys, members = append(keys, key.Str), append(members, member)
			return true
		})
	}
	at := slices.Index(keys, segments[0])
	if node.IsArray() {
		at = indexOf(members, segments[0])
	}
	if at < 0 {
		at, keys, members = len(members), append(keys, segments[0]), append(members, gjson.Result{})
	}
	members[at].Raw = with(members[at], segments[1:], value)
	for i, member := range members {
		switch {
		case member.Raw == "":
		case node.IsArray():
			parts = append(parts, member.Raw)
		default:
			parts = append(parts, string(gjson.AppendJSONString(nil, keys[i]))+":"+member.Raw)
		}
	}
	if node.IsArray() {
		return "[" + strings.Join(parts, ",") + "]"
	}
	return "{" + strings.Join(parts, ",") + "}"
}
