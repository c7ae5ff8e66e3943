package verdict

import (
	"slices"
	"strings"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/world"
	"github.com/settle-harness/settle/internal/lists"
)

// fewPatterns is how many objects or fields get an accept entry each. More share their entries.
const fewPatterns = 3

// Entries returns the narrowest accept entries that together mask the finding and its Others in any
// run. They have no reason.
func (f Finding) Entries() (entries []trace.Accept) {
	members := Ungroup([]Finding{f})
	for _, object := range objectPatterns(members) {
		for _, field := range fieldPatterns(essential(f.Fields)) {
			entries = append(entries, trace.Accept{Class: f.Class, Object: object, Field: field, Error: stableText(f.Cause)})
		}
	}
	return entries
}

// objectPatterns names each object or, for many of one kind and namespace, the start of their names.
func objectPatterns(findings []Finding) (patterns []string) {
	var kinds []trace.Ref
	names := map[trace.Ref][]string{}
	for _, f := range findings {
		kind := trace.Ref{Kind: f.Object.Kind, Namespace: f.Object.Namespace}
		kinds, names[kind] = append(kinds, kind), append(names[kind], stableName(f.Object).Name)
	}
	for _, kind := range lists.Unique(kinds) {
		all := lists.Unique(names[kind])
		if stem := sharedStem(all); len(all) > fewPatterns && stem != "" {
			all = []string{stem + world.Wildcard}
		}
		for _, name := range all {
			kind.Name = name
			patterns = append(patterns, kind.String())
		}
	}
	return patterns
}

// sharedStem returns the whole words with which all names begin.
func sharedStem(names []string) string {
	stem := names[0]
	for stem != "" {
		stem = stem[:strings.LastIndexAny(stem[:len(stem)-1], "-.:")+1]
		if !slices.ContainsFunc(names, func(name string) bool { return !strings.HasPrefix(name, stem) }) {
			break
		}
	}
	return stem
}

// fieldPatterns names each field or, for many under one parent, that parent. With no fields it
// returns the empty pattern.
func fieldPatterns(fields []FieldValues) (patterns []string) {
	if len(fields) == 0 {
		return []string{""}
	}
	parent := func(path trace.Path) trace.Path {
		segments := path.WithoutOrder().Segments()
		if len(segments) <= 2 {
			return path
		}
		if top := trace.Path("").Child(segments[0]).Child(segments[1]); path.Under(top) {
			return top
		}
		return path
	}
	siblings := map[trace.Path]int{}
	for _, field := range fields {
		siblings[parent(field.Path)]++
	}
	for _, field := range fields {
		path := field.Path
		if siblings[parent(path)] > fewPatterns {
			path = parent(path)
		}
		patterns = append(patterns, stablePath(path))
	}
	return lists.Unique(patterns)
}
