package profile

import (
	"bytes"
	"errors"
	"io"

	"go.yaml.in/yaml/v3"

	"github.com/settle-harness/settle/harness/internal/yamlerr"
)

// root parses the file's only document. It returns nil after recording a mistake.
func (s *source) root(data []byte) *yaml.Node {
	if len(data) > MaxSize {
		s.failf("", "larger than the limit of %d MiB", MaxSize>>20)
		return nil
	}
	var root *yaml.Node
	for documents := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var next yaml.Node
		err := documents.Decode(&next)
		switch {
		case errors.Is(err, io.EOF) && root == nil:
			s.failf("", "the file is empty; settle init writes a profile to start from")
			return nil
		case errors.Is(err, io.EOF):
			if budget := (budget{values: MaxValues, bytes: MaxSize}); !budget.covers(s, root, 0) {
				return nil
			}
			return root
		case err != nil:
			line, cause := yamlerr.Explain(data, err)
			s.failAtf(line, "", "%s", cause)
			return nil
		case len(next.Content) == 0 || isNull(next.Content[0]):
		case root != nil:
			s.failAtf(next.Content[0].Line, "", "a second document starts here; a profile is one document")
			return nil
		default:
			root = next.Content[0]
		}
	}
}

// budget is what is left of the limits while a document is walked with its aliases expanded.
type budget struct{ values, bytes int }

func (b *budget) covers(s *source, node *yaml.Node, depth int) bool {
	b.values--
	b.bytes -= len(node.Value)
	switch {
	case depth > MaxDepth:
		s.failAtf(node.Line, "", "nested deeper than the limit of %d levels", MaxDepth)
		return false
	case b.values < 0 || b.bytes < 0:
		s.failAtf(node.Line, "", "beyond the limit of %d values or %d MiB, with aliases expanded", MaxValues, MaxSize>>20)
		return false
	case node.Kind == yaml.AliasNode:
		return b.covers(s, node.Alias, depth+1)
	}
	for _, child := range node.Content {
		if !b.covers(s, child, depth+1) {
			return false
		}
	}
	return true
}

type entry struct{ key, value *yaml.Node }

// entries returns a mapping's entries, followed by those that it inherits through <<.
func (s *source) entries(at field, mapping *yaml.Node) []entry {
	var own, inherited []entry
	lines := map[string]int{}
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		key, value := unalias(mapping.Content[i]), unalias(mapping.Content[i+1])
		first, repeated := lines[key.Value]
		switch {
		case key.Kind != yaml.ScalarNode:
			s.failAtf(key.Line, at, "a key must be a string; is this a template that was not rendered?")
		case key.ShortTag() == "!!merge":
			inherited = append(inherited, s.merged(at, value)...)
		case mapping.Style&yaml.FlowStyle != 0 && isNull(value) && value.Value == "":
			s.failAtf(key.Line, at, "a key has no value; inside { }, put a space after each colon and quotes around a value with a comma")
		case repeated:
			s.failAtf(key.Line, at.child(key.Value), "duplicate key, first set on line %d", first)
		default:
			lines[key.Value] = key.Line
			own = append(own, entry{key, value})
		}
	}
	for _, candidate := range inherited {
		if _, set := lines[candidate.key.Value]; !set {
			lines[candidate.key.Value] = candidate.key.Line
			own = append(own, candidate)
		}
	}
	return own
}

func (s *source) merged(at field, value *yaml.Node) []entry {
	mappings := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		mappings = value.Content
	}
	var all []entry
	for _, mapping := range mappings {
		mapping = unalias(mapping)
		if mapping.Kind != yaml.MappingNode {
			s.failAtf(mapping.Line, at, "<< takes a mapping or a list of mappings")
			continue
		}
		all = append(all, s.entries(at, mapping)...)
	}
	return all
}

func unalias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null"
}
