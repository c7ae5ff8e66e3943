package shape

import (
	"encoding/base64"
	"regexp"
	"strings"

	"github.com/settle-harness/settle/harness/trace"
)

const (
	// maxSeparator bounds what lies between a key and its value, and maxJudged how much of a value is judged.
	maxSeparator = 64
	maxJudged    = 512
)

// What may lie between a key and its value.
var (
	assignment = regexp.MustCompile(`^["']?[ \t]*(?:=>|:=|[=:])[ \t]*`)
	// envEntry follows the name of {name: NAME, value: VALUE}, in JSON, YAML or Go's own format.
	envEntry    = regexp.MustCompile(`^["']?[,\s]\s*["']?[vV]alue["']?[:=] ?`)
	flagValue   = regexp.MustCompile(`^(?:["'], ?| +|\n\s*- )`)
	headerValue = regexp.MustCompile(`^["']?[ \t]*[:=][ \t]*\[?["']?(?i:bearer|basic|token|apikey|digest|negotiate) `)
	nextSetting = regexp.MustCompile(`^[;,&](?:$|[\s"']|[\w .-]{1,40}[=:])`)
)

// findAssigned finds the values that follow a credential's name or the scheme of an Authorization header.
func findAssigned(text string, found func(start, end int)) {
	for i := 0; i < len(text); i++ {
		start := i
		i = runEnd(text, start, alphanumeric|joiner)
		if i == start || i == len(text) {
			continue
		}
		value, ok := valueAfter(text, start, i)
		if !ok || !value.isCredential() {
			continue
		}
		i = value.end(len(text))
		found(value.start, i)
	}
}

// assigned is a value that follows a key in a text.
type assigned struct {
	text  string
	start int
	key   Key
	// closer is the quote or bracket that ends the value, if any.
	closer byte
	// toLineEnd means that the value may hold spaces, as it may in YAML and INI.
	toLineEnd bool
	// inSentence means that the key may be the last word of a clause, as in "read the password: no such file".
	inSentence bool
}

// valueAfter returns the value that the word text[start:end] is the key of.
func valueAfter(text string, start, end int) (assigned, bool) {
	word, rest := text[start:end], text[end:min(len(text), end+maxSeparator)]
	if rest[0] == ' ' && word[0] != '-' && !continuesKey(rest) {
		return assigned{text: text, start: end + 1, key: Token}, isScheme(word, text[end+1:])
	}
	value := assigned{text: text, key: KeyOf(word)}
	if value.key < Ambiguous {
		return value, false
	}
	before := text[max(0, start-maxSeparator):start]
	separator := headerValue.FindString(rest)
	if separator != "" {
		value.start, value.key = end+len(separator), Password
		return value, true
	}
	separator = assignment.FindString(rest)
	switch {
	case separator == ":" && strings.HasSuffix(before, "/"):
		return value, false // It is an image's tag, a port, or a URL's userinfo.
	case separator != "":
		indent := strings.TrimRight(before, " \t-")
		startsLine := indent == "" || strings.HasSuffix(indent, "\n")
		value.toLineEnd = startsLine && strings.HasSuffix(separator, " ") && value.key == Password
		value.inSentence = !startsLine && separator == ": "
	case rest[0] == '>' && strings.HasSuffix(before, "<"):
		separator, value.closer = ">", '<'
	case word[0] == '-':
		separator, value.inSentence = flagValue.FindString(rest), true
		if strings.HasPrefix(strings.TrimLeft(rest[len(separator):], `"'`), "-") {
			return value, false
		}
	default:
		separator = envEntry.FindString(rest)
	}
	value.start = end + len(separator)
	if value.closer == 0 && value.start < len(text) && isQuote(text[value.start]) {
		value.start, value.closer, value.inSentence = value.start+1, text[value.start], false
	}
	return value, separator != ""
}

func isQuote(b byte) bool { return b == '"' || b == '\'' }

// continuesKey reports whether the spaces that rest starts with lead to a value.
func continuesKey(rest string) bool {
	rest = strings.TrimLeft(rest, " ")
	return rest != "" && (rest[0] == '=' || rest[0] == ':' || strings.HasPrefix(rest, "Value:"))
}

// isScheme reports whether a word is the scheme of an Authorization header, and rest starts with its credential.
func isScheme(word, rest string) bool {
	switch word {
	case "Bearer", "bearer":
		token := rest[:runEnd(rest, 0, alphanumeric|joiner)]
		return len(token) >= 8 && !IsWord(strings.TrimRight(token, "."))
	case "Basic", "basic":
		pair, err := base64.StdEncoding.DecodeString(rest[:runEnd(rest, 0, alphanumeric|padding)])
		return err == nil && len(pair) > 3 && strings.Contains(string(pair), ":")
	}
	return false
}

func (a assigned) isCredential() bool {
	end := a.end(min(len(a.text), a.start+maxJudged))
	value := a.text[a.start:end]
	switch {
	case value == "", a.closer == 0 && strings.ContainsAny(value[:1], "{[|>"), strings.HasPrefix(value, "map["), strings.HasPrefix(value, "&{"):
		return false
	case a.closer != 0 && strings.ContainsAny(value[:1], ",}]") && len(value) <= 2:
		return false // The quote closed the text around the key.
	case a.inSentence && IsWord(strings.TrimRight(value, ".:")):
		goesOn := end+1 < len(a.text) && a.text[end] == ' ' && a.text[end+1] != '-'
		return a.key == Password && !goesOn && a.key.Holds(value)
	}
	return a.key.Holds(value)
}

// end returns where the value ends, at limit at the latest.
func (a assigned) end(limit int) int {
	i := a.start
	for ; i < limit && !a.endsAt(i); i++ {
		if a.text[i] == '\\' {
			i++
		}
	}
	i = min(i, limit)
	if a.closer != 0 {
		return i
	}
	return a.start + len(strings.TrimRight(a.text[a.start:i], " )]}"))
}

func (a assigned) endsAt(i int) bool {
	b, rest := a.text[i], a.text[i:min(len(a.text), i+maxSeparator)]
	switch {
	case b == '\n', b == '\r', strings.HasPrefix(rest, trace.Ellipsis):
		return true
	case a.closer != 0:
		return b == a.closer || b == '"' && i == len(a.text)-1
	case isQuote(b):
		return len(rest) == 1 || strings.ContainsAny(rest[1:2], " ,:}])\n\"'")
	case b == ' ', b == '\t':
		return !a.toLineEnd
	case b == ';', b == ',', b == '&':
		return nextSetting.MatchString(rest)
	}
	return b == '\\'
}
