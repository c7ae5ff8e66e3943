package samples

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"
)

// longestPlaceholder bounds the strings that are made up.
const longestPlaceholder = 256

// completion adds to a sample the fields that its schema requires.
type completion struct {
	// filled are the paths that got a placeholder; unknown are those for which none is sure to pass.
	filled, unknown []string
}

func (c *completion) complete(path string, value any, schema *apiextensionsv1.JSONSchemaProps) {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			if schema.Items != nil && schema.Items.Schema != nil {
				c.complete(fmt.Sprintf("%s[%d]", path, i), item, schema.Items.Schema)
			}
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
			property, at := schema.Properties[name], strings.TrimPrefix(path+"."+name, ".")
			// The API server drops a null, as in a fresh sample's "spec:", before it validates.
			if value[name] == nil && property.Default == nil && slices.Contains(schema.Required, name) {
				if made, ok := placeholder(&property); ok {
					value[name], c.filled = made, append(c.filled, at)
				} else {
					c.unknown = append(c.unknown, at)
				}
			}
			c.complete(at, value[name], &property)
		}
	}
}

// placeholder returns the plainest value that the schema allows.
func placeholder(schema *apiextensionsv1.JSONSchemaProps) (value any, ok bool) {
	switch {
	case schema.Example != nil:
		err := json.Unmarshal(schema.Example.Raw, &value)
		return value, err == nil
	case len(schema.Enum) > 0:
		err := json.Unmarshal(schema.Enum[0].Raw, &value)
		return value, err == nil
	case schema.XIntOrString:
		return int64(1), true
	}
	switch schema.Type {
	case "object":
		return map[string]any{}, ptr.Deref(schema.MinProperties, 0) == 0
	case "array":
		return []any{}, ptr.Deref(schema.MinItems, 0) == 0
	case "boolean":
		return false, true
	case "integer", "number":
		number := math.Ceil(min(max(1, ptr.Deref(schema.Minimum, 1)), ptr.Deref(schema.Maximum, math.MaxInt32)))
		return int64(number), !schema.ExclusiveMinimum && !schema.ExclusiveMaximum && schema.MultipleOf == nil
	case "string":
		const word = "example"
		length := min(max(int64(len(word)), ptr.Deref(schema.MinLength, 0)), ptr.Deref(schema.MaxLength, math.MaxInt64))
		if length < 0 || length > longestPlaceholder || schema.Pattern != "" || schema.Format != "" {
			return nil, false
		}
		return strings.Repeat(word, longestPlaceholder)[:length], true
	}
	return nil, false
}
