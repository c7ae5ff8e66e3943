package steps

import (
	"strings"

	"github.com/lithammer/dedent"
	"github.com/tidwall/gjson"
	"sigs.k8s.io/yaml"

	"github.com/settle-harness/settle/harness/manifest"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
)

// withoutSecrets returns a step's doc string with every credential masked, however short.
func withoutSecrets(line trace.Line, secrets *record.Secrets) string {
	text, masked := dedent.Dedent(line.DocString), false
	var documents []string
	for _, document := range documentsIn(text) {
		ref := trace.Ref{Kind: document.Get("kind").Str}
		if strings.HasPrefix(line.Text, "I patch the Secret ") {
			ref.Kind = "Secret"
		}
		clean := secrets.MaskField(ref, "", document)
		encoded, _ := yaml.JSONToYAML([]byte(clean)) // It was read from YAML.
		documents, masked = append(documents, string(encoded)), masked || clean != document.Raw
	}
	if !masked {
		return text
	}
	return strings.TrimSpace(strings.Join(documents, "---\n"))
}

// documentsIn returns the manifests or the patch in a doc string, or none if it holds something else.
func documentsIn(text string) (documents []gjson.Result) {
	objects, err := manifest.Parse("", []byte(text))
	if err != nil {
		patch, _ := mergePatch(text) // The step has reported its error.
		return []gjson.Result{gjson.ParseBytes(patch)}
	}
	for _, object := range objects {
		encoded, _ := object.MarshalJSON() // It was read from YAML.
		documents = append(documents, gjson.ParseBytes(encoded))
	}
	return documents
}
