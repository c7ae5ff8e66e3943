package manifest

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strconv"
)

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// jsonAsYAML requotes the strings that are valid JSON but not valid YAML: those
// with \/, surrogate pairs or unescaped control characters. Every line stays in
// place, and input that is not JSON is returned as it is.
func jsonAsYAML(data []byte) []byte {
	if !json.Valid(data) || !bytes.ContainsFunc(data, needsQuoting) {
		return data
	}
	return jsonString.ReplaceAllFunc(data, func(quoted []byte) []byte {
		var text string
		if !bytes.ContainsFunc(quoted, needsQuoting) || json.Unmarshal(quoted, &text) != nil {
			return quoted
		}
		return strconv.AppendQuoteToASCII(nil, text)
	})
}

func needsQuoting(r rune) bool { return r == '\\' || r > '~' }
