package shape

import (
	"regexp"
	"strings"
)

// class is a set of kinds of byte.
type class uint8

const (
	lower class = 1 << iota
	upper
	digit
	// joiner joins the words of a name.
	joiner
	// padding is what else a provider's token may hold.
	padding

	letter       = lower | upper
	alphanumeric = letter | digit
)

var classes = func() (all [256]class) {
	for c, members := range map[class]string{
		lower: "abcdefghijklmnopqrstuvwxyz", upper: "ABCDEFGHIJKLMNOPQRSTUVWXYZ", digit: "0123456789", joiner: "-_.", padding: "/+=~:",
	} {
		for _, b := range []byte(members) {
			all[b] = c
		}
	}
	return all
}()

func is(b byte, c class) bool { return classes[b]&c != 0 }

// runEnd returns where the run of bytes of a class that starts at i ends.
func runEnd(text string, i int, c class) int {
	for i < len(text) && is(text[i], c) {
		i++
	}
	return i
}

func only(text string, c class) bool { return text != "" && runEnd(text, 0, c) == len(text) }

// IsAlphanumeric reports whether a byte is an ASCII letter or digit.
func IsAlphanumeric(b byte) bool { return is(b, alphanumeric) }

// IsWord reports whether a value could be a word of a sentence.
func IsWord(value string) bool { return only(value, letter) && len(value) < 16 && !IsGenerated(value) }

// IsNumber reports whether a value is all digits.
func IsNumber(value string) bool { return only(value, digit) }

const constant = `(?i:true|false|yes|no|on|off|null|nil|none|enabled|disabled|required|optional)`

var (
	placeholder = regexp.MustCompile(`^(?:` + constant + `|\*+|x{3,}|<[\w -]*>|\[?(?i:redacted)\]?|(?:REDACTED[0-9a-f]{0,12})+|` +
		`\$\{[\w.:-]+\}?|\$\(\w+\)?|\$[A-Z_]+|\{\{.*|%[sqv])?$`)
	filePath = regexp.MustCompile(`^(?:\.{0,2}|~)/(?:[a-z]{2,}|Users)(?:/|$)`)
	setting  = regexp.MustCompile(`^(?:` + constant + `|\d{4}-\d\d-\d\d(?:[T ][\d:.]+(?:Z|[+-][\d:]+)?)?|v?\d+(?:\.\d+)+(?::\d+)?|` +
		`(?:[a-z0-9-]+\.)+(?:svc|local|internal|com|net|org|io|dev|cloud)(?::\d+)?|localhost(?::\d+)?|\d+(?:m?s|m|h|[KMGT]i))$`)
	switchValue = regexp.MustCompile(`^` + constant + `$`)
	objectName  = regexp.MustCompile(`^[a-z0-9]+(?:[./:-]+[a-z0-9]+)+$`)
)

// IsPlaceholder reports whether a value stands where a credential might, but is none: a switch, a
// variable, a mask or the path of a file.
func IsPlaceholder(value string) bool {
	return placeholder.MatchString(value) || filePath.MatchString(value)
}

// IsSwitch reports whether a value is true, off, none or the like.
func IsSwitch(value string) bool { return switchValue.MatchString(value) }

// IsSetting reports whether a value is a switch, a time, a quantity, a version, a host or a path.
func IsSetting(value string) bool { return setting.MatchString(value) || filePath.MatchString(value) }

// IsGenerated reports whether a value mixes letters, digits and signs as names and words do not.
func IsGenerated(value string) bool {
	if strings.ContainsAny(value, " \t\n") {
		return false
	}
	for start := 0; start < len(value); start++ {
		end := runEnd(value, start, alphanumeric)
		if isJumbled(value[start:end]) {
			return true
		}
		start = end
	}
	return len(value) >= 8 && strings.ContainsAny(value, "!#^") && strings.ContainsAny(value, "0123456789")
}

// isJumbled judges one run of letters and digits.
func isJumbled(run string) bool {
	var seen class
	digitEdges, capitals := 0, 0
	for i := range len(run) {
		seen |= classes[run[i]]
		switch {
		case i == 0:
		case is(run[i], digit) != is(run[i-1], digit):
			digitEdges++
		case is(run[i], upper) && is(run[i-1], lower):
			capitals++
		}
	}
	switch {
	case len(run) >= 6 && digitEdges >= 4, len(run) >= 8 && seen == alphanumeric:
		return true
	case len(run) >= 20 && digitEdges > 0:
		return true
	}
	return len(run) >= 12 && capitals*5 >= len(run)
}

// Holds reports whether a value under a key of that kind is a credential.
func (k Key) Holds(value string) bool {
	switch k {
	case Password:
		return !IsPlaceholder(value)
	case Token:
		isCount := IsNumber(value) && len(value) < 4
		return !isCount && !IsPlaceholder(value)
	case Ambiguous:
		return IsGenerated(value) && !objectName.MatchString(value) && !IsPlaceholder(value)
	case Unknown, Descriptive:
	}
	return false
}
