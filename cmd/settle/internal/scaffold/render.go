package scaffold

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"go.yaml.in/yaml/v3"

	"github.com/settle-harness/settle/harness/manifest/release"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/internal/lists"
	"github.com/settle-harness/settle/reports"
)

const writtenSamples = "features/samples"

//go:embed profile.yaml.tmpl
var profileTemplate string

var (
	plain    = regexp.MustCompile(`^(-{1,2}|\.{0,2}/)?[A-Za-z][\w./=-]*$`)
	keywords = []string{"null", "true", "false", "yes", "no", "on", "off", "y", "n"}
	plainKey = regexp.MustCompile(`"([A-Za-z]\w{3,})":`)
)

// quote writes a string so that YAML reads it back, also inside brackets.
func quote(text string) string {
	if plain.MatchString(text) && !slices.Contains(keywords, strings.ToLower(text)) {
		return text
	}
	return strconv.Quote(text)
}

func list(items []string) string {
	var quoted []string
	for _, item := range items {
		quoted = append(quoted, quote(item))
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

var layout = template.Must(template.New(profileFile).Funcs(template.FuncMap{
	"quote": quote, "list": list, "comment": comment,
	"text":  func(text string) string { return quote(profile.Escape(text)) },
	"paths": func(paths []string) string { return list(escapeAll(paths)) },
	"patch": func(patch json.RawMessage) string {
		return plainKey.ReplaceAllString(profile.Escape(string(patch)), "$1: ")
	},
}).Parse(profileTemplate))

// comment keeps a text to one line of a readable length.
func comment(text string) string {
	return reports.Text(fmt.Sprintf("%.300s", strings.Join(strings.Fields(text), " ")))
}

// rendering is a draft with a folder for the samples that need a file.
type rendering struct {
	*draft

	samplesDir string
	// Build replaces the draft's.
	Build   []string
	samples []file
}

// NeedsTarget reports whether the component's resource is not simply the first object of its manifest.
func (c *component) NeedsTarget() bool {
	return c.Switch != nil || c.Sample.Accompanied || len(c.reads) > 0
}

// Manifest returns the paths of a component's objects, and notes the files that must be written for them.
func (r *rendering) Manifest(c *component) (paths []string, err error) {
	for _, part := range append(slices.Clone(c.reads), c) {
		own := part.Sample.Files
		if objects := part.Sample.Unfiled; len(objects) > 0 {
			name := path.Join(r.samplesDir, strings.TrimSuffix(cmp.Or(part.id, part.Name), ".0")+".yaml")
			if err := r.addSample(name, part, objects); err != nil {
				return nil, err
			}
			// The resource itself comes last.
			if slices.Contains(objects, part.Sample.Object) {
				own = append(slices.Clone(own), name)
			} else {
				own = append([]string{name}, own...)
			}
		}
		paths = append(paths, own...)
	}
	return lists.Unique(paths), nil
}

func (r *rendering) addSample(name string, c *component, objects []release.Object) error {
	if slices.ContainsFunc(r.samples, func(f file) bool { return f.path == name }) {
		return nil
	}
	content := bytes.NewBufferString("# From " + comment(c.Sample.Origin) + ".\n")
	encoder := yaml.NewEncoder(content)
	encoder.SetIndent(2)
	for _, object := range objects {
		if c.Namespace != "" && slices.Contains(r.Objects, c) { // Only a component's manifest can be moved by the profile.
			object = object.DeepCopy()
			object.SetNamespace(c.Namespace)
		}
		if err := encoder.Encode(object.Object); err != nil {
			return fmt.Errorf("writing %s: %w", name, err)
		}
	}
	if err := encoder.Close(); err != nil {
		return fmt.Errorf("writing %s: %w", name, err)
	}
	r.samples = append(r.samples, file{name, content.Bytes()})
	return nil
}

// render returns the text of the profile, and leaves in samples the files that it names.
func (r *rendering) render() ([]byte, error) {
	var text bytes.Buffer
	err := layout.Execute(&text, r)
	return text.Bytes(), err
}

// files returns all that is to be written, with the profile last.
func (d *draft) files() ([]file, error) {
	r := &rendering{draft: d, samplesDir: writtenSamples, Build: d.Build()}
	text, err := r.render()
	return append(r.samples, file{"features/" + d.Name + ".feature", []byte(d.firstFeature().String())}, file{profileFile, text}), err
}
