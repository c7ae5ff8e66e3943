package manifest

import (
	"math"

	"go.yaml.in/yaml/v3"
)

// value converts a node that is within the limits to the JSON types that unstructured objects hold.
func (p *parser) value(node *yaml.Node) (any, error) {
	switch node.Kind {
	case yaml.AliasNode:
		return p.value(node.Alias)
	case yaml.MappingNode:
		return p.mapping(node)
	case yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, child := range node.Content {
			var err error
			if items[i], err = p.value(child); err != nil {
				return nil, err
			}
		}
		return items, nil
	default:
		return p.scalar(node)
	}
}

func (p *parser) mapping(node *yaml.Node) (map[string]any, error) {
	fields := make(map[string]any, len(node.Content)/2)
	var inherited []any
	for i := 0; i+1 < len(node.Content); i += 2 {
		key := node.Content[i]
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		if key.Kind != yaml.ScalarNode {
			return nil, p.errorAt(key, "a key must be a string; is this a template that was not rendered?")
		}
		value, err := p.value(node.Content[i+1])
		if err != nil {
			return nil, err
		}
		if key.ShortTag() == "!!merge" {
			sources, several := value.([]any)
			if !several {
				sources = []any{value}
			}
			inherited = append(inherited, sources...)
			continue
		}
		if _, repeated := fields[key.Value]; repeated {
			return nil, p.errorAt(node.Content[i], "duplicate key %.80q", key.Value)
		}
		fields[key.Value] = value
	}

	for _, source := range inherited {
		defaults, ok := source.(map[string]any)
		if !ok {
			return nil, p.errorAt(node, "<< takes a mapping or a list of mappings")
		}
		for key, value := range defaults {
			if _, set := fields[key]; !set {
				fields[key] = value
			}
		}
	}
	return fields, nil
}

func (p *parser) scalar(node *yaml.Node) (any, error) {
	switch tag := node.ShortTag(); tag {
	case "!!null", "!!bool", "!!int", "!!float":
		var value any
		if node.Decode(&value) != nil {
			return nil, p.errorAt(node, "the value is not a valid %s", tag)
		}
		switch number := value.(type) {
		case int:
			return int64(number), nil
		case uint64:
			return float64(number), nil
		case float64:
			if math.IsInf(number, 0) || math.IsNaN(number) {
				return nil, p.errorAt(node, "a number must be finite")
			}
			if number == math.Trunc(number) && math.Abs(number) < 1<<53 {
				return int64(number), nil
			}
		}
		return value, nil
	}
	// kubectl reads YAML 1.1, which has more words for the booleans.
	if node.Style == 0 {
		switch node.Value {
		case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON":
			return true, nil
		case "n", "N", "no", "No", "NO", "off", "Off", "OFF":
			return false, nil
		}
	}
	return node.Value, nil
}
