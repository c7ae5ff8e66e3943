package record

import (
	"hash/maphash"
	"strings"

	"github.com/settle-harness/settle/harness/record/internal/search"
	"github.com/settle-harness/settle/harness/record/internal/shape"
)

// maxForm is the length of the pieces in which a long value is searched for.
const maxForm = 4096

// form is one way in which a known value may be written.
type form struct {
	// value is set for the value as it is, and alphabet for an encoding of it.
	value    string
	alphabet search.Alphabet
	// certain means that its key or its shape shows it to be a credential. Any other was merely in a Secret.
	certain bool
}

// publicity says how openly a word is used.
type publicity int

const (
	// inManifest is a word among the values of the user's objects.
	inManifest publicity = iota + 1
	// inName is a name or a part of one. The outputs show it anyway, and a mask would only point to it.
	inName
)

func (s *Secrets) isPublic(f form) bool {
	switch {
	case f.alphabet != "":
		return false
	case f.certain:
		return s.public[f.value] == inName
	}
	return s.public[f.value] != 0 || s.public[strings.ToLower(f.value)] != 0
}

// lesson is what one input teaches.
type lesson struct {
	// values says whether each is certain.
	values map[string]bool
	words  map[string]publicity
}

func (l *lesson) certain(value string) { l.values[value] = true }

func (l *lesson) possible(value string) {
	if !l.values[value] {
		l.values[value] = false
	}
}

// input identifies something to learn from: how it is read, under which name, and its text.
type input struct{ reader, name, text string }

// study learns from an input, unless it has done so before.
func (s *Secrets) study(in input, read func(*lesson)) {
	id := maphash.Comparable(s.seed, in)
	s.mu.RLock()
	done := s.studied[id]
	s.mu.RUnlock()
	if done {
		return
	}
	l := lesson{values: map[string]bool{}, words: map[string]publicity{}}
	read(&l)

	s.learning.Lock()
	defer s.learning.Unlock()
	changed := s.absorb(l)
	for j := range s.journals {
		j.revise(changed)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.studied[id] = true
}

// absorb returns the texts that are now scrubbed otherwise than before.
func (s *Secrets) absorb(l lesson) (changed []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for word, level := range l.words {
		f, known := s.forms.Get(word)
		wasMasked := known && !s.isPublic(f)
		s.public[strings.Clone(word)] = max(level, s.public[word])
		if wasMasked && s.isPublic(f) {
			changed = append(changed, word)
		}
	}
	for value, certain := range l.values {
		for text, f := range formsOf(strings.Clone(strings.TrimSpace(value)), certain) {
			old, known := s.forms.Get(text)
			if known && (old.certain || !f.certain) {
				continue
			}
			s.forms.Put(text, f)
			if !s.isPublic(f) {
				changed = append(changed, text)
			}
		}
	}
	return changed
}

// formsOf returns the texts to search for. Escaping needs none, since the search undoes it.
func formsOf(value string, certain bool) map[string]form {
	if len(value) < MinSecret {
		return nil
	}
	forms := map[string]form{}
	for text, alphabet := range search.Encodings(value) {
		forms[text] = form{alphabet: alphabet}
	}
	for end := len(value); end > 0; end -= maxForm {
		start := max(0, end-maxForm)
		piece := value[start:min(len(value), start+maxForm)]
		forms[piece] = form{value: piece, certain: certain}
		forms[strings.ReplaceAll(piece, " ", "+")] = forms[piece] // As in a URL's query.
	}
	return forms
}

// Publish declares names: of kinds, groups, namespaces, objects, components, keys or images. A value
// that equals one, or a word in one, is masked only in its Secret and under a credential's name.
func (s *Secrets) Publish(names ...string) {
	for _, name := range names {
		s.study(input{reader: "name", text: name}, func(l *lesson) {
			l.words[name] = inName
			for _, word := range strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune("-_./: ", r) }) {
				if shape.IsWord(word) {
					l.words[word], l.words[strings.ToLower(word)] = inName, inName
				}
			}
		})
	}
}
