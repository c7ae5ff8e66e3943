package steps

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/lithammer/dedent"
	"sigs.k8s.io/yaml"

	"github.com/settle-harness/settle/harness/manifest"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
)

func applyText(c call) (action, error) {
	objects, err := manifest.Parse("the doc string", []byte(c.DocString))
	if err != nil {
		return nil, err
	}
	return apply(c, objects)
}

func applyFile(c call) (action, error) {
	path, err := profile.Expand(c.args[0], os.LookupEnv)
	if err != nil {
		return nil, err
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(c.dir, path)
	}
	objects, err := manifest.Load(path)
	if err != nil {
		return nil, err
	}
	return apply(c, objects)
}

func apply(c call, objects []profile.Object) (action, error) {
	if len(objects) == 0 {
		return nil, errors.New("there is no object to apply")
	}
	text := c.Text
	if c.DocString != "" {
		text = fmt.Sprintf("I apply the %s %q", objects[0].GetKind(), objects[0].GetName())
	}
	for _, object := range objects {
		if encoded, err := object.MarshalJSON(); err == nil && object.GetKind() == "Secret" {
			c.secrets.LearnSecret(encoded)
		}
	}
	return func(ctx context.Context, b *binding) error { return b.harness.Apply(ctx, text, objects...) }, nil
}

var secondDocument = regexp.MustCompile(`(?ms)^[^#\s-].*^---\s*$.*^[^#\s]`)

func patch(c call) (action, error) {
	body, err := yaml.YAMLToJSONStrict([]byte(c.DocString))
	if err == nil && secondDocument.MatchString(c.DocString) {
		err = errors.New("a merge patch is one document")
	}
	if err == nil && body[0] != '{' {
		err = errors.New("a merge patch is a mapping")
	}
	if err != nil {
		return nil, fmt.Errorf("the doc string: %w", err)
	}
	if c.args[0] == "Secret" {
		c.secrets.LearnSecret(body)
	}
	return func(ctx context.Context, b *binding) error { return b.harness.Patch(ctx, c.args[0], c.args[1], body) }, nil
}

// Relocate returns a step of a feature in one folder as it must read in another.
func Relocate(line trace.Line, from, to string) trace.Line {
	path, ok := strings.CutPrefix(line.Text, `I apply "`)
	if !ok || strings.HasPrefix(path, "${") || filepath.IsAbs(path) {
		return line
	}
	source, sourceErr := filepath.Abs(from)
	target, targetErr := filepath.Abs(to)
	if way, err := filepath.Rel(target, source); errors.Join(err, sourceErr, targetErr) == nil {
		line.Text = `I apply "` + filepath.Join(strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", "$$").Replace(way), path)
	}
	return line
}

// withoutSecrets returns a step's doc string with every confidential value masked, however short.
func withoutSecrets(line trace.Line, secrets *record.Secrets) string {
	line.DocString = dedent.Dedent(line.DocString)
	var documents []map[string]any
	if objects, err := manifest.Parse("", []byte(line.DocString)); err == nil {
		for _, object := range objects {
			documents = append(documents, object.Object)
		}
	} else if body := map[string]any{}; yaml.Unmarshal([]byte(line.DocString), &body) == nil {
		documents = append(documents, body)
	}
	masked := false
	var texts []string
	for _, document := range documents {
		var ref trace.Ref
		if document["kind"] == "Secret" || strings.HasPrefix(line.Text, "I patch the Secret ") {
			ref.Kind = "Secret"
		}
		masked = secrets.MaskObject(ref, document) || masked
		text, _ := yaml.Marshal(document) // It was read from YAML.
		texts = append(texts, string(text))
	}
	if !masked {
		return line.DocString
	}
	return strings.TrimSpace(strings.Join(texts, "---\n"))
}
