package manifest

import (
	"math"

	"go.yaml.in/yaml/v3"
)

// check finds what the decoder would pass over, or would refuse with no line or by quoting a value.
// It does not follow aliases: their anchors are checked where they stand.
func (p *parser) check(node *yaml.Node) error {
	switch node.Kind { //nolint:exhaustive // The other kinds only hold nodes.
	case yaml.ScalarNode:
		return p.checkScalar(node)
	case yaml.MappingNode:
		if err := p.checkKeys(node); err != nil {
			return err
		}
	}
	for _, child := range node.Content {
		if err := p.check(child); err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) checkKeys(mapping *yaml.Node) error {
	seen := make(map[string]bool, len(mapping.Content)/2)
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		at := mapping.Content[i]
		switch key := unalias(at); {
		case key.Kind != yaml.ScalarNode:
			return p.errorAt(at, "a key must be a string; is this a template that was not rendered?")
		case key.Tag == "!!null":
			return p.errorAt(at, "a key must be a string; put quotes around it")
		case key.Tag == "!!merge":
			if !mergeable(mapping.Content[i+1]) {
				return p.errorAt(at, "<< takes a mapping or a list of mappings")
			}
		case seen[key.Value]:
			return p.errorAt(at, "duplicate key %.80q", key.Value)
		default:
			seen[key.Value] = true
		}
	}
	return nil
}

func mergeable(value *yaml.Node) bool {
	sources := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		sources = value.Content
	}
	for _, source := range sources {
		if unalias(source).Kind != yaml.MappingNode {
			return false
		}
	}
	return true
}

func (p *parser) checkScalar(node *yaml.Node) error {
	if node.Style&yaml.TaggedStyle == 0 && node.Tag != "!!float" {
		return nil
	}
	var value any
	if node.Decode(&value) != nil {
		return p.errorAt(node, "the value is not a valid %s", node.ShortTag())
	}
	if number, ok := value.(float64); ok && (math.IsInf(number, 0) || math.IsNaN(number)) {
		return p.errorAt(node, "a number must be finite")
	}
	return nil
}

func unalias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}
