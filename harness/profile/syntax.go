package profile

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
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
			s.syntaxError(data, err)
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

var (
	yamlError       = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	bracketVariable = regexp.MustCompile(`(?m)^[^#\n]*?[\[{,]\s*[^\s"'\[\]{},#][^"'\[\]{},#\n]*\$\{|^[^#\n]*?[\[,]\s*\$\{`)
	unknownAnchor   = regexp.MustCompile(`unknown anchor '(.*)'`)
)

// pastedColon comes with text that is copied from a web page.
const pastedColon = ":\u00a0"

func (s *source) syntaxError(data []byte, err error) {
	match := yamlError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(match[1])
	lineAt := func(offset int) int { return 1 + bytes.Count(data[:max(offset, 0)], []byte("\n")) }
	cause := match[2]
	anchor, variable := unknownAnchor.FindStringSubmatch(cause), bracketVariable.FindIndex(data)
	switch {
	case anchor != nil:
		line = lineAt(bytes.Index(data, []byte("*"+anchor[1])))
		cause = "no such anchor; put quotes around a value that starts with *"
	case variable != nil && strings.Contains(cause, "expected ','"):
		line = lineAt(variable[1])
		cause += "; inside [ ] or { }, put quotes around a value that holds ${...}"
	case bytes.HasPrefix(data, []byte("```")):
		cause += "; remove the ``` lines around the profile"
	case bytes.Contains(data, []byte(pastedColon)):
		line = lineAt(bytes.Index(data, []byte(pastedColon)))
		cause += "; a colon is followed by a no-break space, so type that space again"
	case strings.Contains(cause, "alphabetic or numeric"):
		cause += "; put quotes around a value that starts with * or &"
	case strings.Contains(cause, "cannot start any token") && bytes.Contains(data, []byte("\n\t")):
		cause += "; indent with spaces, not tabs"
	}
	s.failAtf(line, "", "invalid YAML: %s", cause)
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
		if mapping = unalias(mapping); mapping.Kind != yaml.MappingNode {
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
