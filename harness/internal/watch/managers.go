package watch

import (
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"

	"github.com/settle-harness/settle/harness/trace"
)

// managerEntry is what is kept of one entry of an object's managedFields.
type managerEntry struct {
	// when is a digest of who wrote and at what time, and whole one of all of the entry.
	when, whole uint64
}

// guess is who made a change, as far as the object's managedFields tell.
type guess struct {
	manager string
	// certain means that nobody else owns a field that got a value.
	certain bool
}

// writerOf works out who made a change from the object's managedFields, and returns the entries for next time.
//
// Whoever changes a value comes to own it, so the writer owns a changed field; among several, an
// entry that moved and then the latest wins. An update that only removes fields moves the entry of
// whoever lost them, and not the writer's. So a removal is put down only to an entry whose time moved
// too or, since times count seconds, to the latest one if it has lost nothing but its part of the status.
func writerOf(managedFields gjson.Result, before []managerEntry, fields []trace.Field) (writer guess, after []managerEntry) {
	type candidate struct {
		manager, time string
		// rank is 4 for owning a changed field, plus 2 for a new time, plus 1 for any difference.
		rank int
	}
	const moved, stamped, owning = 1, 2, 4
	var best candidate
	latest, owners := "", 0
	entries := managedFields.Array()
	for _, entry := range entries {
		c := candidate{manager: entry.Get("manager").Str, time: entry.Get("time").Str}
		who := c.manager + " " + entry.Get("operation").Str + " " + entry.Get("subresource").Str
		kept := managerEntry{when: xxhash.Sum64String(who + c.time), whole: xxhash.Sum64String(entry.Raw)}
		after = append(after, kept)
		if !slices.Contains(before, kept) {
			c.rank += moved
		}
		if !slices.ContainsFunc(before, func(old managerEntry) bool { return old.when == kept.when }) {
			c.rank += stamped
		}
		onlyEntry := len(entries) == 1 && before == nil
		if onlyEntry || ownsAny(entry.Get("fieldsV1"), fields) {
			c.rank += owning
			owners++
		}
		latest = max(latest, c.time)
		if c.rank > best.rank || c.rank == best.rank && c.time >= best.time {
			best = c
		}
	}
	beyondStatus := slices.ContainsFunc(fields, func(f trace.Field) bool { return !f.Path.Under("status") })
	trimmedStatus := best.rank == moved && best.time == latest && !beyondStatus
	if best.rank < stamped && !trimmedStatus {
		return guess{}, after
	}
	return guess{manager: strings.Clone(best.manager), certain: owners == 1}, after
}

// ownsAny reports whether a set of managed fields covers one of the fields that got a value. It
// follows a path as far as the first list.
func ownsAny(set gjson.Result, fields []trace.Field) bool {
	const enough = 8
	tried := 0
	for _, f := range fields {
		if f.To == "" {
			continue
		}
		if tried++; tried > enough {
			break
		}
		if owns(set, f.Path.WithoutOrder().Segments()) {
			return true
		}
	}
	return false
}

func owns(set gjson.Result, path []string) bool {
	for depth, segment := range path {
		next := set.Get("f:" + gjson.Escape(segment))
		if !next.Exists() {
			// An atomic list is owned whole. An empty set above a plain key is a map that has lost its keys.
			return depth > 0 && (set.Raw == "{}" && depth < len(path)-1 || strings.Contains(set.Raw[:min(len(set.Raw), len(`{".":{},"k:`))], `"k:`))
		}
		set = next
	}
	return true
}
