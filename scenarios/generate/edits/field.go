package edits

import (
	"regexp"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/settle-harness/settle/harness/trace"
)

type schema = apiextensionsv1.JSONSchemaProps

// field is one place in a resource.
type field struct {
	*schema

	path trace.Path
	// name holds the words of its key, and within those of all keys above it. An item has the name of its list.
	name, within []string
	// value is the sample's, or else the default.
	value gjson.Result
	// stated means that the sample has it.
	stated, required bool
	// with is what must be set for it to have a place, and needs what that names.
	with  []Change
	needs []Need
}

// child returns a member or an item. Where there is no schema, the sample's value stands in for one.
func (f field) child(path trace.Path, key string, s *schema, value gjson.Result) field {
	if s == nil || s.Type == "" && !s.XIntOrString && value.Exists() {
		s = &schema{Type: typeOf(value)}
	}
	c := field{schema: s, path: path, name: f.name, within: f.within, value: value, with: f.with, needs: f.needs}
	c.stated = f.stated && value.Exists() && value.Type != gjson.Null
	if key != "" {
		c.name, c.within, c.required = wordsOf(key), slices.Concat(f.within, f.name), slices.Contains(f.Required, key)
	}
	if !value.Exists() && s.Default != nil {
		c.value = gjson.ParseBytes(s.Default.Raw)
	}
	return c
}

func (f field) member(key string) field {
	var s *schema
	if property, ok := f.Properties[key]; ok {
		s = &property
	} else if f.AdditionalProperties != nil {
		s = f.AdditionalProperties.Schema
	}
	return f.child(f.path.Child(key), key, s, f.value.Get(gjson.Escape(key)))
}

func (f field) item(index string, value gjson.Result) field {
	var s *schema
	if f.Items != nil {
		s = f.Items.Schema
	}
	return f.child(f.path.Item(index), "", s, value)
}

func typeOf(value gjson.Result) string {
	switch {
	case value.IsObject():
		return "object"
	case value.IsArray():
		return "array"
	case value.IsBool():
		return "boolean"
	case value.Type == gjson.Number:
		return "number"
	}
	return "string"
}

// madeUp reports whether the field lies in a block or an item whose required values had to be guessed.
func (f field) madeUp() bool {
	return len(f.needs) > 0 || slices.ContainsFunc(f.with, func(c Change) bool { return strings.HasPrefix(c.Value, "[") || strings.Contains(c.Value, "settle-") })
}

// has reports whether the schema has all of these members.
func (f field) has(members ...string) bool {
	return !slices.ContainsFunc(members, func(name string) bool {
		_, ok := f.Properties[name]
		return !ok
	})
}

var word = regexp.MustCompile(`[A-Z]+s?\b|[A-Z]{2,}(?:[A-Z][a-z]+)?|[A-Z]?[a-z]+|[A-Z]`)

// wordsOf splits a key in camel case, or with separators, into words in lower case and the singular.
func wordsOf(key string) (words []string) {
	for _, w := range word.FindAllString(acronymEnd.ReplaceAllString(key, "$1 $2"), -1) {
		w = strings.ToLower(w)
		switch {
		case strings.HasSuffix(w, "sses"):
			w = strings.TrimSuffix(w, "es")
		case len(w) > 2 && !strings.HasSuffix(w, "ss") && w != "tls" && w != "dns":
			w = strings.TrimSuffix(w, "s")
		}
		words = append(words, w)
	}
	return words
}

var acronymEnd = regexp.MustCompile(`([A-Z])([A-Z][a-z]{2})`)

// endsIn reports whether the field's name ends in one of the phrases, which are separated by commas.
func (f field) endsIn(phrases string) bool {
	name := " " + strings.Join(f.name, " ")
	return anyOf(phrases, func(phrase string) bool { return strings.HasSuffix(name, " "+phrase) })
}

// mentions reports whether the field's name holds one of the phrases.
func (f field) mentions(phrases string) bool { return holds(f.name, phrases) }

// under reports whether the field's name, or one above it, holds one of the phrases.
func (f field) under(phrases string) bool { return f.mentions(phrases) || holds(f.within, phrases) }

func holds(words []string, phrases string) bool {
	text := " " + strings.Join(words, " ") + " "
	return anyOf(phrases, func(phrase string) bool { return strings.Contains(text, " "+phrase+" ") })
}

func anyOf(phrases string, test func(string) bool) bool {
	for phrase := range strings.SplitSeq(phrases, ", ") {
		if test(phrase) {
			return true
		}
	}
	return false
}

// marker returns a word that is the field's own, and the same in every run. It is valid as a name and as a label, and
// has vowels so that it is not taken for a generated one.
func (f field) marker() string {
	const consonants, vowels, syllables = "bdfgklmnprstvz", "aeiou", 4
	text, hash := []byte("settle-"), xxhash.Sum64String(string(f.path))
	for range syllables {
		text = append(text, consonants[hash%uint64(len(consonants))], vowels[hash>>8%uint64(len(vowels))])
		hash >>= 16
	}
	return string(text)
}
