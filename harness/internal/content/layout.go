package content

import (
	"encoding/base64"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/settle-harness/settle/harness/trace"
)

const (
	// maxParts bounds the size of a layout. The last part of a longer value holds all the rest.
	maxParts = 2000
	// partDigest is the length of a part's digest.
	partDigest = 8
)

var (
	// ordered matches the names of lists in which the order decides what happens: Kubernetes' own, and
	// those that custom resources commonly give to chains and to rules of which the first match wins.
	ordered = regexp.MustCompile(`(?i)(args|arguments|command|entrypoint|initContainers|relabelings|relabelConfigs)$|` +
		`^(envFrom|nameservers|searches|ipFamilies|steps|stages|pipeline|middlewares|filters|processors|patches|routes|http)$`)
	// pemBlock matches a key or a certificate, which is one part however many lines it has.
	pemBlock = regexp.MustCompile(`(?s)-----BEGIN .*?-----END `)
)

// Layouts returns those that differ between two versions of an object.
func Layouts(before, after Content) (changed []trace.Layout) {
	old, now := before.layouts(), after.layouts()
	for path := range old {
		if now[path] == "" {
			now[path] = ""
		}
	}
	for _, path := range slices.Sorted(maps.Keys(now)) {
		if now[path] != old[path] {
			changed = append(changed, trace.Layout{Path: path, Digests: now[path]})
		}
	}
	return changed
}

func (c Content) layouts() map[trace.Path]string {
	all := map[trace.Path]string{}
	for _, l := range c {
		if l.parts != "" {
			all[l.path.WithoutOrder()] = l.parts
		}
	}
	return all
}

// textParts returns the layout of a text: its lines or, for JSON on one line, its members.
func (f *flattener) textParts(path trace.Path, value gjson.Result) string {
	text := value.Str
	isEncoded := f.ref.Is("", "Secret") && path.Under("data")
	if isEncoded {
		decoded, _ := base64.StdEncoding.DecodeString(text) // The API server refuses anything else.
		text = string(decoded)
	}
	separator := "\n"
	switch inner := strings.TrimSpace(text); {
	case !utf8.ValidString(text):
		return ""
	case strings.Contains(inner, separator):
		text = pemBlock.ReplaceAllStringFunc(text, func(block string) string { return strings.ReplaceAll(block, "\n", " ") })
	case strings.HasPrefix(inner, "{") && gjson.Valid(inner):
		separator = ","
	default:
		return ""
	}
	return f.digests(strings.SplitN(text, separator, maxParts))
}

// listParts returns the layout of a list, given what identifies each item, if its order has meaning.
func (f *flattener) listParts(path trace.Path, list gjson.Result, items []string) string {
	segments := path.Segments()
	name := segments[len(segments)-1]
	// A variable can refer only to those before it, and mutating webhooks are called in turn.
	chained := name == "env" && strings.Contains(list.Raw, "$(") || name == "webhooks" && f.ref.Kind == "MutatingWebhookConfiguration"
	if path.Under("status") || !chained && !ordered.MatchString(name) {
		return ""
	}
	return f.digests(items)
}

func (f *flattener) digests(parts []string) string {
	if len(parts) < 2 {
		return ""
	}
	digests := make([]string, len(parts))
	for i, part := range parts {
		digests[i] = f.secrets.Digest(trace.Timeless(part))[:partDigest]
	}
	return strings.Join(digests, " ")
}
