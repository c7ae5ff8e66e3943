package edits

import (
	"maps"
	"slices"

	"github.com/tidwall/gjson"
)

// quote returns a string as JSON.
func quote(text string) string { return string(gjson.AppendJSONString(nil, text)) }

// keys returns those of several maps, in order.
func keys[V any](all ...map[string]V) (names []string) {
	for _, m := range all {
		names = slices.AppendSeq(names, maps.Keys(m))
	}
	slices.Sort(names)
	return slices.Compact(names)
}
