package record

import (
	"fmt"
	"strings"

	"github.com/settle-harness/settle/harness/trace"
)

// credentialNames are the endings of field names that hold credentials.
var credentialNames = []string{
	"last-applied-configuration", "password", "passwd", "token", "apikey", "api_key", "secret_key", "access_key",
	"client_secret", "clientsecret",
}

// Confidential reports whether a field's value must stay out of every output: the data of a Secret,
// what is named like a credential, a private key, or kubectl's copy of a whole object.
func Confidential(object trace.Ref, path trace.Path, value string) bool {
	if object.Is("", "Secret") && (path.Under("data") || path.Under("stringData")) {
		return true
	}
	if value == "true" || value == "false" {
		return false
	}
	name := strings.TrimSuffix(strings.TrimSuffix(string(path), ".value"), "]")
	name = strings.ToLower(name[max(0, len(name)-len("last-applied-configuration")):])
	items := "" // A list whose items have no names is one value, with their members' names inside.
	if strings.HasPrefix(value, "[{") {
		items = strings.ToLower(value)
	}
	for _, ending := range credentialNames {
		if strings.HasSuffix(name, ending) || items != "" && strings.Contains(items, ending+`":`) {
			return true
		}
	}
	return strings.Contains(value, "PRIVATE KEY-----")
}

// MaskObject replaces the confidential values of a decoded object in place, and reports whether it had any.
func (s *Secrets) MaskObject(ref trace.Ref, object map[string]any) (masked bool) {
	var visit func(path trace.Path, value any) any
	visit = func(path trace.Path, value any) any {
		switch value := value.(type) {
		case map[string]any:
			for key, member := range value {
				value[key] = visit(path.Child(key), member)
			}
		case []any:
			for i, item := range value {
				fields, _ := item.(map[string]any)
				value[i] = visit(path.Item(fmt.Sprint(fields["name"])), item)
			}
		case nil:
		default:
			if text := fmt.Sprint(value); Confidential(ref, path, text) {
				masked = true
				return s.Mask(text)
			}
		}
		return value
	}
	visit("", object)
	return masked
}

// Conceal returns a check with its values masked if they are secret. The comparison comes out as it did.
func (s *Secrets) Conceal(object trace.Ref, check trace.FieldCheck) trace.FieldCheck {
	if !Confidential(object, check.Path, check.Got) && s.Scrub(check.Got) == check.Got {
		return check
	}
	mask := func(text string) string {
		if text == "" {
			return ""
		}
		return s.Mask(text)
	}
	if check.Got != "" && check.Got != `""` {
		got := trace.Show(check.Got)
		before, after, found := strings.Cut(got, check.Want)
		switch {
		case check.Got == check.Want:
			got = mask(check.Want)
		case found:
			got = mask(before) + mask(check.Want) + mask(after)
		default:
			got = mask(got)
		}
		check.Got = `"` + got + `"`
	}
	check.Want = mask(check.Want)
	return check
}
