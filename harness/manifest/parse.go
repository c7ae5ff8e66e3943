package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	sigsyaml "sigs.k8s.io/yaml"

	"github.com/settle-harness/settle/harness/internal/yamlerr"
)

// Parse decodes a stream of YAML documents, or JSON, into objects. It skips
// empty documents and replaces a List by its items. An object that was saved from a cluster
// loses what the cluster added to it. Name is used in errors.
func Parse(name string, data []byte) ([]*unstructured.Unstructured, error) {
	entries, err := parse(name, data)
	return objectsOf(entries), err
}

func parse(name string, data []byte) ([]Entry, error) {
	if len(data) > MaxFileSize {
		return nil, tooLarge(name)
	}
	data = jsonAsYAML(data)
	parser := parser{name: name, aliasBudget: MaxAliasedBytes}
	documents, err := parser.split(data)
	if err != nil {
		return nil, err
	}
	values, err := mapConcurrently(documents, parser.decode)
	if err != nil {
		return nil, err
	}
	for i, value := range values {
		if err := parser.add(documents[i].root, value); err != nil {
			return nil, err
		}
	}
	return cleanExports(parser.objects), nil
}

// document is one YAML document that is within the limits.
type document struct {
	root *yaml.Node
	// text starts with the document, and goes on to the end of the file.
	text []byte
}

// split checks the documents of a file, and expands no alias to do so.
func (p *parser) split(data []byte) ([]document, error) {
	var documents []document
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	text, line := data, 1
	for {
		var node yaml.Node
		err := decoder.Decode(&node)
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			return nil, syntaxError(p.name, data, err)
		}
		root := node.Content[0]
		if err := p.measure(root, 0, false); err != nil {
			return nil, err
		}
		if err := p.check(root); err != nil {
			return nil, err
		}
		for ; line < node.Line; line++ {
			text = afterLine(text)
		}
		documents = append(documents, document{root: root, text: text})
	}
}

// afterLine drops the first line, which ends at any of YAML's line breaks.
func afterLine(text []byte) []byte {
	end := bytes.IndexAny(text, "\n\r\u0085\u2028\u2029")
	if end < 0 {
		return nil
	}
	if rest, ok := bytes.CutPrefix(text[end:], []byte("\r\n")); ok {
		return rest
	}
	_, size := utf8.DecodeRune(text[end:])
	return text[end+size:]
}

// decode reads a document as kubectl does.
func (p *parser) decode(d document) (value any, err error) {
	encoded, err := sigsyaml.YAMLToJSON(d.text)
	if err == nil {
		err = json.Unmarshal(encoded, &value)
	}
	if err != nil { // The library's error may quote a value.
		return nil, p.errorAt(d.root, "Kubernetes cannot read this document: it has too many aliases, an alias of another document's anchor, or a key that is no string")
	}
	return value, nil
}

// mapConcurrently returns the results in the order of the inputs, or the first input's error that has one.
func mapConcurrently[In, Out any](inputs []In, convert func(In) (Out, error)) ([]Out, error) {
	results, errs := make([]Out, len(inputs)), make([]error, len(inputs))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, input := range inputs {
		group.Go(func() error {
			results[i], errs[i] = convert(input)
			return nil
		})
	}
	_ = group.Wait()
	return results, cmp.Or(errs...)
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
