package watch

import (
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"

	"github.com/settle-harness/settle/harness/trace"
)

// writerOf works out who made a change from the object's managedFields, and returns digests of
// the entries for next time.
//
// Whoever changes a value comes to own it, so the writer owns a changed field; among several, an
// entry that moved and then the latest wins. A change that only removes fields leaves no owner,
// and is put down to an entry only if that entry moved and is the latest.
func writerOf(managedFields gjson.Result, before []uint64, fields []trace.Field) (writer string, digests []uint64) {
	type candidate struct {
		manager, time string
		owns, moved   bool
	}
	var best candidate
	latest := ""
	rank := func(c candidate) (n int) {
		if c.owns {
			n += 2
		}
		if c.moved {
			n++
		}
		return n
	}
	entries := managedFields.Array()
	for _, entry := range entries {
		digest := xxhash.Sum64String(entry.Raw)
		digests = append(digests, digest)
		c := candidate{manager: entry.Get("manager").Str, time: entry.Get("time").Str, moved: true}
		for _, old := range before {
			c.moved = c.moved && old != digest
		}
		c.owns = len(entries) == 1 && before == nil || ownsAny(entry.Get("fieldsV1"), fields)
		if latest = max(latest, c.time); rank(c) > rank(best) || rank(c) == rank(best) && c.time >= best.time {
			best = c
		}
	}
	if !best.owns && (!best.moved || best.time != latest) {
		return "", digests
	}
	return strings.Clone(best.manager), digests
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
