package manifest

import (
	"bytes"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// MaxDepth is the deepest nesting of mappings and sequences that is parsed.
	MaxDepth = 200

	// MaxAliasedBytes bounds the content that the aliases of one file expand to.
	MaxAliasedBytes = 16 << 20

	// nodeCost is what a node counts towards MaxAliasedBytes on top of its text.
	nodeCost = 64
)

// measure holds a node to the limits on nesting and aliases.
func (p *parser) measure(node *yaml.Node, depth int, aliased bool) error {
	if depth > MaxDepth {
		return p.errorAt(node, "nested deeper than the limit of %d levels", MaxDepth)
	}
	if aliased {
		p.aliasBudget -= nodeCost + len(node.Value)
		if p.aliasBudget < 0 {
			return p.errorAt(node, "aliases expand beyond the limit of %d MiB", MaxAliasedBytes>>20)
		}
	}
	if node.Kind == yaml.AliasNode {
		return p.measure(node.Alias, depth+1, true)
	}
	if p.inlinePatches && strings.Contains(node.Value, "*") {
		patch := parser{name: p.name + ": an inline patch", aliasBudget: p.aliasBudget}
		if err := patch.measureText([]byte(node.Value)); err != nil {
			return err
		}
		p.aliasBudget = patch.aliasBudget
	}
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 && child.Kind == yaml.ScalarNode {
			continue // A key counts with its value.
		}
		if err := p.measure(child, depth+1, aliased); err != nil {
			return err
		}
	}
	return nil
}

// measureText measures the aliases of text that kustomize is about to read, as far as it is YAML: a
// generator's file need not be, and kustomize reports the others.
func (p *parser) measureText(data []byte) (err error) {
	if !bytes.Contains(data, []byte("&")) {
		return nil
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for document := (yaml.Node{}); err == nil && decoder.Decode(&document) == nil; {
		err = p.measure(&document, -1, false)
	}
	return err
}
