package search

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"
)

// encodedHead is how much of a value is searched for in each encoding. [Alphabet.Widen] finds the rest.
const encodedHead = 48

// Alphabet is the bytes that an encoding writes.
type Alphabet string

const (
	base64Alphabet  Alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
	urlAlphabet     Alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
	hexAlphabet     Alphabet = "0123456789abcdefABCDEF"
	decimalAlphabet Alphabet = "0123456789, "
	literalAlphabet Alphabet = "0123456789abcdefx, "
)

// Widen returns the bounds of the encoded run that text[start:end] is part of.
func (a Alphabet) Widen(text string, start, end int) (int, int) {
	for start > 0 && a.has(text[start-1]) && (start < 2 || text[start-2] != '\\') {
		start--
	}
	for end < len(text) && a.has(text[end]) {
		end++
	}
	for end < len(text) && text[end] == '=' {
		end++
	}
	run := strings.TrimLeft(text[start:end], ", ")
	start = end - len(run)
	return start, start + len(strings.TrimRight(run, ", "))
}

func (a Alphabet) has(b byte) bool { return strings.IndexByte(string(a), b) >= 0 }

// Encodings returns what any text holds that has the value in base64, in hexadecimal or as a list
// of bytes, whatever was encoded before and after it. The value has at least [MinLength] bytes.
func Encodings(value string) map[string]Alphabet {
	data := []byte(value[:min(len(value), encodedHead)])
	decimal := strings.Trim(fmt.Sprintf("%d", data), "[]")
	literal := strings.TrimSuffix(strings.TrimPrefix(fmt.Sprintf("%#v", data), "[]byte{"), "}")
	encodings := map[string]Alphabet{
		hex.EncodeToString(data):                  hexAlphabet,
		strings.ToUpper(hex.EncodeToString(data)): hexAlphabet,
		fmt.Sprintf("% x", data):                  literalAlphabet,
		literal:                                   literalAlphabet,
		decimal:                                   decimalAlphabet,
		strings.ReplaceAll(decimal, " ", ","):     decimalAlphabet,
		strings.ReplaceAll(decimal, " ", ", "):    decimalAlphabet,
	}
	for offset := range 3 {
		// The characters at both ends depend on the neighbours too.
		shifted := append(make([]byte, offset), data...)
		first, last := (offset*8+5)/6, len(shifted)*8/6
		encodings[base64.URLEncoding.EncodeToString(shifted)[first:last]] = urlAlphabet
		encodings[base64.StdEncoding.EncodeToString(shifted)[first:last]] = base64Alphabet
	}
	return encodings
}
