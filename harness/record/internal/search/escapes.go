package search

import (
	"html"
	"sort"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// maxEscapes is how many layers of escaping are undone.
const maxEscapes = 4

// escaping is one way to escape. Decode reads the escape that its text starts with, and returns a length of 0 if it is none.
type escaping struct {
	mark   byte
	decode func(text string) (decoded string, length int)
}

var escapings = []escaping{{'\\', decodeBackslash}, {'%', decodePercent}, {'&', decodeEntity}}

// Reading is a text with none, some or all of its escaping undone.
type Reading struct {
	Text string

	source *Reading
	// shifts holds where each escape ends, here and in the source.
	shifts []shift
}

type shift struct{ here, source int }

// Origin returns the place in the original text that a place in this reading comes from.
func (r *Reading) Origin(at int) int {
	for ; r.source != nil; r = r.source {
		passed := sort.Search(len(r.shifts), func(i int) bool { return r.shifts[i].here > at })
		if passed > 0 {
			at += r.shifts[passed-1].source - r.shifts[passed-1].here
		}
	}
	return at
}

// Readings calls visit with the text, and with what it reads as once the escapes of JSON, Go, URLs
// and HTML are undone, in any order.
func Readings(text string, visit func(*Reading)) { (&Reading{Text: text}).descend(maxEscapes, visit) }

func (r *Reading) descend(layers int, visit func(*Reading)) {
	visit(r)
	if layers == 0 {
		return
	}
	for _, e := range escapings {
		next := r.unescape(e)
		if next != nil {
			next.descend(layers-1, visit)
		}
	}
}

// unescape returns nil if there is no such escape.
func (r *Reading) unescape(e escaping) *Reading {
	var text strings.Builder
	var shifts []shift
	copied := 0
	for at := 0; ; {
		skipped := strings.IndexByte(r.Text[at:], e.mark)
		if skipped < 0 {
			break
		}
		at += skipped
		decoded, length := e.decode(r.Text[at:])
		if length == 0 {
			at++
			continue
		}
		if copied == 0 {
			text.Grow(len(r.Text))
		}
		text.WriteString(r.Text[copied:at])
		text.WriteString(decoded)
		at += length
		copied, shifts = at, append(shifts, shift{here: text.Len(), source: at})
	}
	if shifts == nil {
		return nil
	}
	text.WriteString(r.Text[copied:])
	return &Reading{Text: text.String(), source: r, shifts: shifts}
}

func decodeBackslash(text string) (string, int) {
	if len(text) > 1 && strings.ContainsAny(text[1:2], `"'/\`) {
		return text[1:2], 2
	}
	if len(text) >= 12 && text[1] == 'u' && text[6:8] == `\u` {
		high, _ := strconv.ParseUint(text[2:6], 16, 16) // What is no number is no surrogate either.
		low, _ := strconv.ParseUint(text[8:12], 16, 16)
		pair := utf16.DecodeRune(rune(high), rune(low))
		if pair != utf8.RuneError {
			return string(pair), 12
		}
	}
	char, multibyte, rest, err := strconv.UnquoteChar(text, '"')
	switch {
	case err != nil:
		return "", 0
	case multibyte:
		return string(char), len(text) - len(rest)
	}
	return string([]byte{byte(char)}), len(text) - len(rest)
}

func decodePercent(text string) (string, int) {
	if len(text) < 3 {
		return "", 0
	}
	b, err := strconv.ParseUint(text[1:3], 16, 8)
	if err != nil {
		return "", 0
	}
	return string([]byte{byte(b)}), 3
}

func decodeEntity(text string) (string, int) {
	entity := text[:strings.IndexByte(text[:min(len(text), 10)], ';')+1]
	decoded := html.UnescapeString(entity)
	if decoded == entity || utf8.RuneCountInString(decoded) != 1 {
		return "", 0
	}
	return decoded, len(entity)
}
