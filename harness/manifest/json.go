package manifest

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strconv"
)

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// jsonAsYAML rewrites the escapes that JSON has and the YAML parser lacks (\/
// and surrogate pairs), keeping every line in place. Other input is returned as it is.
func jsonAsYAML(data []byte) []byte {
	if !bytes.ContainsRune(data, '\\') || !json.Valid(data) {
		return data
	}
	return jsonString.ReplaceAllFunc(data, func(quoted []byte) []byte {
		var text string
		if !bytes.ContainsRune(quoted, '\\') || json.Unmarshal(quoted, &text) != nil {
			return quoted
		}
		return strconv.AppendQuoteToASCII(nil, text)
	})
}
