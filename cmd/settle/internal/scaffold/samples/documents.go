package samples

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/client-go/kubernetes/scheme"

	"github.com/settle-harness/settle/cmd/settle/internal/scaffold/survey"
	"github.com/settle-harness/settle/harness/manifest"
	"github.com/settle-harness/settle/harness/manifest/release"
)

// document is a place where samples may be.
type document struct {
	origin string
	// usable means that a profile can name the origin as a manifest.
	usable  bool
	objects []release.Object
	rank    int
}

// The ranks of the places. Those below rankLastResort count only if there is nothing else.
const (
	rankShipped    = 200
	rankSamples    = 100
	rankSuggested  = 90
	rankExamples   = 85
	rankElsewhere  = 70
	rankLastResort = 50
	rankManual     = 40
	rankTests      = 30
	rankSchema     = 0
)

// mostRead bounds the files of one kind that are read, and the kustomizations that are built.
const mostRead = 80

func rankOf(name string) int {
	switch {
	case survey.ForDevelopers(path.Dir(name)):
		return rankTests
	case strings.Contains(name, "config/samples"):
		return rankSamples
	case survey.Mentions(name, "sample", "samples", "example", "examples", "deploy") > 0:
		return rankExamples
	}
	return rankElsewhere
}

// simplicity favours the paths that promise a first example.
func simplicity(name string) int {
	plain := survey.Mentions(name, "basic", "simple", "minimal", "hello", "quickstart", "started", "simplest")
	return 8*min(plain, 1) - 20*survey.Mentions(name, "openshift", "ocp", "invalid", "patch", "aws", "gcp", "azure", "external", "vault")
}

var usualWords = []string{
	"config", "sample", "samples", "example", "examples", "docs", "deploy", "manifests", "user", "guides", "cr", "yaml", "yml", "json", "resources",
	"basic", "simple", "minimal", "hello", "world", "quickstart", "getting", "started", "simplest", "default",
}

// topics counts the words of a path that tell of some special feature.
func topics(name string, object release.Object) (count int) {
	own := strings.ToLower(object.GetAPIVersion() + " " + object.GetKind() + "s")
	for _, word := range survey.Words(name) {
		if !slices.Contains(usualWords, word) && !strings.Contains(own, word) {
			count++
		}
	}
	return count
}

func isBuiltIn(object release.Object) bool {
	return scheme.Scheme.Recognizes(object.GroupVersionKind())
}

// reader reads each of a project's files once.
type reader struct {
	*survey.Project

	read map[string][]release.Object
}

// objects returns none for a file that is no manifest, such as a patch or a template.
func (r reader) objects(name string) []release.Object {
	if _, known := r.read[name]; !known {
		r.read[name], _ = manifest.Load(r.Path(name))
	}
	return r.read[name]
}

func installs(m survey.Manifest) bool {
	return m.Chart != "" || m.Holds(release.CRDKind, release.CSVKind)
}

// files returns the likeliest files of each kind.
func (r reader) files(kinds []string) (documents []document) {
	likeliest := slices.DeleteFunc(slices.Clone(r.Manifests), installs)
	rank := func(m survey.Manifest) int { return rankOf(m.Path) + simplicity(m.Path) }
	slices.SortStableFunc(likeliest, func(a, b survey.Manifest) int { return rank(b) - rank(a) })
	counts, listed := map[string]int{}, map[string]int{}
	for _, k := range r.Kustomizations() {
		for _, name := range k.Files {
			listed[name] = 4
		}
	}
	for _, m := range likeliest {
		i := slices.IndexFunc(kinds, func(kind string) bool { return m.Holds(kind) && counts[kind] < mostRead })
		if i >= 0 {
			counts[kinds[i]]++
			documents = append(documents, document{origin: m.Path, usable: true, objects: r.objects(m.Path), rank: rankOf(m.Path) + listed[m.Path]})
		}
	}
	return documents
}

// kustomizations returns those among the samples.
func (r reader) kustomizations(kinds []string) (documents []document) {
	for _, k := range r.Kustomizations() {
		held := survey.Manifest{Kinds: k.Kinds}
		if rank := rankOf(k.Dir + "/"); rank >= rankExamples && held.Holds(kinds...) && !installs(held) && !k.Incomplete && len(documents) < mostRead {
			documents = append(documents, document{origin: k.Dir, usable: true, objects: r.objects(k.Dir), rank: rank - 1})
		}
	}
	return documents
}

var (
	markdownName = regexp.MustCompile(`(?i)\.mdx?$`)
	yamlBlock    = regexp.MustCompile("(?ms)^```ya?ml[^\n]*\n(.*?)^```")
)

// manuals returns the YAML blocks of the project's Markdown.
func (r reader) manuals() (documents []document) {
	for _, name := range r.Named(markdownName) {
		for _, block := range yamlBlock.FindAllSubmatch(r.Text(name), -1) {
			objects, _ := manifest.Parse(name, block[1])
			documents = append(documents, document{origin: name, objects: objects, rank: rankManual - strings.Count(name, "/")})
		}
	}
	return documents
}

// companions returns those of the chosen files that have built-in objects which a sample may name.
func (r reader) companions(chosen func(survey.Manifest) bool) (documents []document) {
	for _, m := range r.Manifests {
		if !installs(m) && m.Holds("Secret", "ConfigMap", "ServiceAccount", "Service", "PersistentVolumeClaim", "PriorityClass") && chosen(m) {
			documents = append(documents, document{origin: m.Path, usable: true, objects: r.objects(m.Path)})
		}
	}
	return documents
}
