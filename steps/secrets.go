package steps

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/settle-harness/settle/harness/explore"

	"github.com/lithammer/dedent"
	"sigs.k8s.io/yaml"

	"github.com/settle-harness/settle/harness/manifest"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
)

// Portable returns the function with which [explore.Reproductions.Save] makes a case fit to be stored in a
// folder: its files are still found from there, and it holds no secret.
func Portable(secrets *record.Secrets) func(explore.Case, string) explore.Case {
	return func(c explore.Case, dir string) explore.Case {
		result := trace.Result{Lines: c.Lines}
		secrets.ScrubResult(&result)
		for i, line := range result.Lines {
			result.Lines[i] = Relocate(line, filepath.Dir(c.File), dir)
		}
		c.Name, c.Lines = secrets.Scrub(c.Name), result.Lines
		return c
	}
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
