package profile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Error is one mistake in a profile.
type Error struct {
	File string
	// Line counts from 1.
	Line int
	// Field is a path such as components.cache.requires[0], or empty for the file as a whole.
	Field string
	Err   error
}

// Error returns "file:line: field: cause".
func (e *Error) Error() string {
	if e.Field == "" {
		return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err)
	}
	return fmt.Sprintf("%s:%d: %s: %v", e.File, e.Line, e.Field, e.Err)
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// field is the path of a value in the file.
type field string

func (f field) child(name string) field {
	if f == "" {
		return field(name)
	}
	return f + "." + field(name)
}

func (f field) item(index int) field { return field(fmt.Sprintf("%s[%d]", f, index)) }

func (f field) parent() field { return f[:max(strings.LastIndexAny(string(f), ".["), 0)] }

// position is where a field was written. Order tells apart fields on one line.
type position struct{ line, order int }

// source remembers where each field was written, and collects the mistakes.
type source struct {
	file      string
	positions map[field]position
	mistakes  []*Error
}

func (s *source) mark(at field, line int) {
	s.positions[at] = position{line: line, order: len(s.positions)}
}

func (s *source) has(at field) bool {
	_, written := s.positions[at]
	return written
}

// line returns the line of a field or, if it was left out, of what should hold it.
func (s *source) line(at field) int {
	for at != "" && !s.has(at) {
		at = at.parent()
	}
	return s.positions[at].line
}

// origin returns "file:line: field".
func (s *source) origin(at field) string {
	return fmt.Sprintf("%s:%d: %s", s.file, s.line(at), at)
}

// failf records a mistake at a field.
func (s *source) failf(at field, format string, args ...any) {
	s.failAtf(s.line(at), at, format, args...)
}

func (s *source) failAtf(line int, at field, format string, args ...any) {
	if len(s.mistakes) < maxErrors {
		s.mistakes = append(s.mistakes, &Error{File: s.file, Line: max(line, 1), Field: string(at), Err: fmt.Errorf(format, args...)})
	}
}

func (s *source) err() error {
	slices.SortStableFunc(s.mistakes, func(a, b *Error) int { return cmp.Compare(a.Line, b.Line) })
	errs := make([]error, len(s.mistakes))
	for i, mistake := range s.mistakes {
		errs[i] = mistake
	}
	return errors.Join(errs...)
}

// keysInOrder returns the keys of the mapping at a field, as the file orders them.
func keysInOrder[V any](s *source, at field, mapping map[string]V) []string {
	keys := make([]string, 0, len(mapping))
	order := make(map[string]int, len(mapping))
	for key := range mapping {
		keys = append(keys, key)
		order[key] = s.positions[at.child(key)].order
	}
	slices.SortFunc(keys, func(a, b string) int { return cmp.Compare(order[a], order[b]) })
	return keys
}

// suggest names the known word that is nearest to an unknown one or, if none is near, all of them.
func suggest(word string, known []string) string {
	word = strings.ToLower(fmt.Sprintf("%.80s", word))
	distance := func(candidate string) int { return levenshtein.ComputeDistance(word, strings.ToLower(candidate)) }
	nearest := slices.MinFunc(known, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
	if distance(nearest) <= max(2, len(nearest)/3) {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "choose from " + strings.Join(known, ", ")
}
