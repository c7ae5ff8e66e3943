// Package wildcard matches the patterns of a profile, in which * stands for any text.
package wildcard

import "strings"

// Match reports whether a pattern matches all of a text.
func Match(pattern, text string) bool {
	parts := strings.Split(pattern, "*")
	text, ok := strings.CutPrefix(text, parts[0])
	if !ok || len(parts) == 1 {
		return ok && text == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		if _, text, ok = strings.Cut(text, part); !ok {
			return false
		}
	}
	return strings.HasSuffix(text, parts[len(parts)-1])
}

// MatchName reports whether a pattern matches an object's namespace/name or, if it has no slash, its name.
func MatchName(pattern, namespace, name string) bool {
	if strings.Contains(pattern, "/") {
		name = namespace + "/" + name
	}
	return Match(pattern, name)
}
