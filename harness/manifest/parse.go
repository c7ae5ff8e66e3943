package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/settle-harness/settle/harness/internal/yamlerr"
)

// Parse decodes a stream of YAML documents, or JSON, into objects. It skips
// empty documents and replaces a List by its items. Name is used in errors.
func Parse(name string, data []byte) ([]*unstructured.Unstructured, error) {
	entries, err := parse(name, data)
	return objectsOf(entries), err
}

func parse(name string, data []byte) ([]Entry, error) {
	if len(data) > MaxFileSize {
		return nil, tooLarge(name)
	}
	parser := parser{name: name, aliasBudget: MaxAliasedBytes}
	decoder := yaml.NewDecoder(bytes.NewReader(jsonAsYAML(data)))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return parser.objects, nil
		}
		if err != nil {
			return nil, syntaxError(name, data, err)
		}
		for _, root := range document.Content {
			if err := parser.measure(root, 0, false); err != nil {
				return nil, err
			}
			value, err := parser.value(root)
			if err != nil {
				return nil, err
			}
			if err := parser.add(root, value); err != nil {
				return nil, err
			}
		}
	}
}

type parser struct {
	name        string
	aliasBudget int
	// inlinePatches means that a string may be YAML itself, as in a kustomization.
	inlinePatches bool
	objects       []Entry
}

func (p *parser) errorAt(node *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", p.name, node.Line, fmt.Sprintf(format, args...))
}

// add keeps the objects in value, which was decoded from node.
func (p *parser) add(node *yaml.Node, value any) error {
	if value == nil {
		return nil
	}
	content, ok := value.(map[string]any)
	if !ok {
		return p.errorAt(node, "expected an object with apiVersion, kind and metadata")
	}
	object := &unstructured.Unstructured{Object: content}
	if items, ok := content["items"].([]any); ok && strings.HasSuffix(object.GetKind(), "List") {
		for i, item := range items {
			if err := p.add(itemNode(node, i), item); err != nil {
				return err
			}
		}
		return nil
	}

	_, versionErr := schema.ParseGroupVersion(object.GetAPIVersion())
	switch {
	case object.GetKind() == "List" && content["items"] == nil:
		return nil
	case object.GetAPIVersion() == "":
		return p.errorAt(node, "apiVersion is missing or is not a string")
	case versionErr != nil:
		return p.errorAt(node, "apiVersion is neither VERSION nor GROUP/VERSION")
	case object.GetKind() == "":
		return p.errorAt(node, "kind is missing or is not a string")
	case object.GetName() == "" && object.GetGenerateName() == "":
		return p.errorAt(node, "metadata.name is missing or is not a string")
	}
	p.objects = append(p.objects, Entry{Object: object, Origin: Origin{Path: p.name, Line: node.Line}})
	return nil
}

// itemNode returns the node of a list's item, or the list itself when the items come from an alias.
func itemNode(list *yaml.Node, index int) *yaml.Node {
	for i := 0; i+1 < len(list.Content); i += 2 {
		if items := list.Content[i+1]; list.Content[i].Value == "items" && index < len(items.Content) {
			return items.Content[index]
		}
	}
	return list
}

func syntaxError(name string, data []byte, err error) error {
	line, cause := yamlerr.Explain(data, err)
	if line > 0 {
		name += ":" + strconv.Itoa(line)
	}
	return fmt.Errorf("%s: %s", name, cause)
}
