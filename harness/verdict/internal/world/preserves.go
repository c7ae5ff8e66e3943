package world

import (
	"slices"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Preserves reports whether a value still says what an earlier one did. An operator that updates an object
// through its Go type drops empty values, respells quantities, durations and times, and adds defaults.
func Preserves(earlier, now string) bool {
	if earlier == now {
		return true
	}
	isCutList := !gjson.Valid(earlier) || now != "" && !gjson.Valid(now)
	if isCutList {
		return now != "" // Nothing tells an item that was added from one that was lost.
	}
	return preserves(gjson.Parse(earlier), gjson.Parse(now))
}

func preserves(earlier, now gjson.Result) bool {
	switch {
	case earlier.IsArray():
		return !slices.ContainsFunc(earlier.Array(), func(item gjson.Result) bool {
			return !slices.ContainsFunc(now.Array(), func(other gjson.Result) bool { return preserves(item, other) })
		})
	case earlier.IsObject():
		members := now.Map()
		for key, member := range earlier.Map() {
			if !preserves(member, members[key]) {
				return false
			}
		}
		return true
	case !now.Exists():
		return slices.Contains([]string{`""`, "0", "false", "null"}, earlier.Raw)
	}
	return earlier.Raw == `""` || sameScalar(earlier.String(), now.String())
}

func sameScalar(a, b string) bool {
	parseTime := func(text string) (time.Time, error) { return time.Parse(time.RFC3339, text) }
	return a == b || sameAs(a, b, resource.ParseQuantity, resource.Quantity.Equal) || sameAs(a, b, parseTime, time.Time.Equal) ||
		sameAs(a, b, time.ParseDuration, func(a, b time.Duration) bool { return a == b })
}

func sameAs[T any](a, b string, parse func(string) (T, error), equal func(a, b T) bool) bool {
	x, errA := parse(a)
	y, errB := parse(b)
	return errA == nil && errB == nil && equal(x, y)
}
