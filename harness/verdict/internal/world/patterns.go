package world

import (
	"regexp"
	"slices"
	"strings"

	"github.com/settle-harness/settle/harness/trace"
)

// This file compares two names, or two paths, word by word.

// minHash is the length below which a word is not taken for a hash on its looks.
const minHash = 5

var (
	wordOrSeparator = regexp.MustCompile(`[[:alnum:]*]+|[^[:alnum:]*]`)
	hexadecimal     = regexp.MustCompile(`^[0-9a-f]{6,}$`)
	// versioned matches words such as redis7 and v1beta1.
	versioned = regexp.MustCompile(`^([a-z]{3,}\d{0,3}|v\d+[a-z]+\d+)$`)
)

// contrast is how two texts differ.
type contrast struct {
	// pattern matches both, with a [Wildcard] for each stretch that differs.
	pattern   string
	stretches [][2]string
}

func contrastOf(a, b string) (c contrast) {
	as, bs := wordOrSeparator.FindAllString(a, -1), wordOrSeparator.FindAllString(b, -1)
	// A hash of one length may hold separators, and as many in both by chance.
	shifted := len(a) == len(b) && !slices.EqualFunc(as, bs, func(a, b string) bool { return len(a) == len(b) })
	if len(as) != len(bs) || shifted {
		as, bs = joinMiddles(as, bs)
	}
	var pattern strings.Builder
	for i, word := range as {
		if word != bs[i] {
			c.stretches, word = append(c.stretches, [2]string{word, bs[i]}), Wildcard
		}
		pattern.WriteString(word)
	}
	c.pattern = pattern.String()
	return c
}

// joinMiddles returns each list of words as three: the common start, the rest, and the common end.
func joinMiddles(a, b []string) (_, _ []string) {
	start, end, shorter := 0, 0, min(len(a), len(b))
	for start < shorter && a[start] == b[start] {
		start++
	}
	for start+end < shorter && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	join := func(words []string) []string {
		middle := len(words) - end
		return []string{strings.Join(words[:start], ""), strings.Join(words[start:middle], ""), strings.Join(words[middle:], "")}
	}
	return join(a), join(b)
}

// shared counts the characters that both texts have.
func (c contrast) shared() int { return len(c.pattern) - len(c.stretches) }

func (c contrast) every(holds func(a, b string) bool) bool {
	return !slices.ContainsFunc(c.stretches, func(s [2]string) bool { return !holds(s[0], s[1]) })
}

// hashes reports whether two different words look like outputs of one hash function. Words of
// letters alone never do: only two runs of one route can tell pgsql and mssql from random ones.
func hashes(a, b string) bool {
	switch shorter := min(len(a), len(b)); {
	case hexadecimal.MatchString(a) && hexadecimal.MatchString(b):
		return true
	case shorter < minHash, max(len(a), len(b)) > shorter+1, !hasDigit(a + b), versioned.MatchString(a) && versioned.MatchString(b):
		return false
	default:
		same := 0
		for i := range shorter {
			if a[i] == b[i] {
				same++
			}
		}
		return 3*same <= shorter
	}
}

func hasDigit(text string) bool { return strings.ContainsAny(text, "0123456789") }

// fullName returns the namespace and the name as one text, since either may be generated.
func fullName(ref trace.Ref) string { return ref.Namespace + "/" + ref.Name }

func withFullName(ref trace.Ref, name string) trace.Ref {
	namespace, bare, found := strings.Cut(name, "/")
	if !found {
		namespace, bare = Wildcard, name
	}
	ref.Namespace, ref.Name = namespace, bare
	return ref
}

func sameKind(a, b trace.Ref) bool { return a.Is(b.Group, b.Kind) }

// lookGenerated reports whether two names of one kind differ only in what looks like a hash.
func lookGenerated(a, b trace.Ref) bool {
	if !sameKind(a, b) || a.IsCRD() {
		return false
	}
	c := contrastOf(fullName(a), fullName(b))
	if Stable(a) == Stable(b) && !c.every(func(a, b string) bool { return !hasDigit(a + b) }) {
		return true
	}
	return c.every(hashes)
}

// matches reports whether a text fits a pattern in which [Wildcard] stands for anything.
func matches(pattern, text string) bool {
	fixed := strings.Split(pattern, Wildcard)
	rest, ok := strings.CutPrefix(text, fixed[0])
	if !ok || len(fixed) == 1 {
		return ok && rest == ""
	}
	for _, part := range fixed[1 : len(fixed)-1] {
		_, rest, ok = strings.Cut(rest, part)
		if !ok {
			return false
		}
	}
	return strings.HasSuffix(rest, fixed[len(fixed)-1])
}

// NamePattern returns "namespace/name" with a [Wildcard] wherever two objects of one kind differ, if they look like
// one object under generated names.
func NamePattern(a, b trace.Ref) (pattern string, same bool) {
	c := contrastOf(fullName(a), fullName(b))
	oneWord := len(c.stretches) == 1 && len(c.stretches[0][0]) == len(c.stretches[0][1]) && len(c.stretches[0][0]) >= minHash
	return c.pattern, sameKind(a, b) && (a == b || oneWord || lookGenerated(a, b))
}
