package record

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// Segments splits a path such as spec.containers[main].image or metadata.labels[a.io/b].
func Segments(path string) (segments []string) {
	for path != "" {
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

// Lookup returns the JSON at a path of an object, or "" if there is none. The item of a list is
// chosen by its name, type or mount path, or else by its index.
func Lookup(object []byte, path string) string {
	value := gjson.ParseBytes(object)
	for _, segment := range Segments(path) {
		if !value.IsArray() {
			value = value.Get(gjson.Escape(segment))
			continue
		}
		items := value.Array()
		i := slices.IndexFunc(items, func(item gjson.Result) bool {
			return slices.ContainsFunc(itemKeys, func(key string) bool { return item.Get(key).Str == segment })
		})
		if index, err := strconv.Atoi(segment); i < 0 && err == nil {
			i = index
		}
		if i < 0 || i >= len(items) {
			return ""
		}
		value = items[i]
	}
	if value.Type == gjson.Null {
		return ""
	}
	return value.Raw
}
