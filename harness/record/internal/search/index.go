// Package search finds known values in text, however they are escaped or encoded.
package search

import (
	"slices"
	"strings"

	"github.com/settle-harness/settle/harness/trace"
)

// MinLength is the length of the shortest text that can be searched for.
const MinLength = 4

// Index is a set of texts, each with a value of its own. It can grow between searches. The zero value is empty.
type Index[T any] struct {
	// byHead holds the entries by their first bytes, sorted. heads spares most lookups in it.
	byHead map[uint32][]entry[T]
	heads  bitset
}

type entry[T any] struct {
	text  string
	value T
}

func head(text string) uint32 {
	return uint32(text[0]) | uint32(text[1])<<8 | uint32(text[2])<<16 | uint32(text[3])<<24
}

func locate[T any](entries []entry[T], text string) (int, bool) {
	return slices.BinarySearchFunc(entries, text, func(e entry[T], text string) int { return strings.Compare(e.text, text) })
}

// Get returns the value of a text.
func (x *Index[T]) Get(text string) (value T, found bool) {
	if len(text) < MinLength {
		return value, false
	}
	entries := x.byHead[head(text)]
	at, found := locate(entries, text)
	if found {
		value = entries[at].value
	}
	return value, found
}

// Put adds a text of at least [MinLength] bytes, or replaces its value.
func (x *Index[T]) Put(text string, value T) {
	if x.byHead == nil {
		x.byHead = map[uint32][]entry[T]{}
	}
	entries := x.byHead[head(text)]
	at, found := locate(entries, text)
	if found {
		entries[at].value = value
		return
	}
	x.byHead[head(text)] = slices.Insert(entries, at, entry[T]{strings.Clone(text), value})
	x.heads.add(uint64(head(text)))
}

// Find offers the entries at each place in the text to accept, the longest first, until it takes one.
// The start of an entry counts too where [trace.Ellipsis] follows it.
func (x *Index[T]) Find(text string, accept func(start, end int, value T) bool) {
	if x.byHead == nil {
		return
	}
	cut := strings.Index(text, trace.Ellipsis)
	for i := 0; i+MinLength <= len(text); i++ {
		if i == cut {
			cut = nextCut(text, i+1)
		}
		if !x.heads.has(uint64(head(text[i:]))) {
			continue
		}
		entries := x.byHead[head(text[i:])]
		if cut >= i+MinLength {
			at, _ := locate(entries, text[i:cut])
			if at < len(entries) && strings.HasPrefix(entries[at].text, text[i:cut]) && accept(i, cut, entries[at].value) {
				continue
			}
		}
		offerPrefixes(entries, text[i:], func(e entry[T]) bool { return accept(i, i+len(e.text), e.value) })
	}
}

func nextCut(text string, from int) int {
	i := strings.Index(text[from:], trace.Ellipsis)
	if i < 0 {
		return i
	}
	return from + i
}

// offerPrefixes offers the entries that the text starts with, the longest first.
func offerPrefixes[T any](entries []entry[T], text string, accept func(entry[T]) bool) {
	for {
		at, found := locate(entries, text)
		if !found {
			at--
		}
		if at < 0 {
			return
		}
		nearest := entries[at]
		shared := sharedLength(text, nearest.text)
		if shared == len(nearest.text) && accept(nearest) {
			return
		}
		entries, text = entries[:at], text[:shared]
	}
}

func sharedLength(a, b string) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}
