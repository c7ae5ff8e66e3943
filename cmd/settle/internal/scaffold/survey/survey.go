// Package survey lists a project's files, and tells cheaply which kinds its manifests hold.
package survey

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/settle-harness/settle/harness/manifest"
)

// MaxFiles is the number of files in the largest project that is read.
const MaxFiles = 200_000

// Project is a folder with an operator's source, its manifests, or both. Paths are relative to it, with slashes.
type Project struct {
	Dir string
	// Files are in the order of their paths.
	Files     []string
	Manifests []Manifest
}

// Manifest is a YAML or JSON file that seems to hold objects.
type Manifest struct {
	Path string
	Size int
	// Kinds and Names include some that the objects only refer to.
	Kinds, Names []string
	// Chart is the folder of the chart whose template this is, or empty.
	Chart string
}

// Holds reports whether the file seems to hold an object of one of the kinds.
func (m Manifest) Holds(kinds ...string) bool {
	return slices.ContainsFunc(m.Kinds, func(kind string) bool { return slices.Contains(kinds, kind) })
}

var skipped = []string{"vendor", "node_modules", "third_party", "testdata", "settle-out"}

// Read walks a project. It leaves out hidden folders, and those with other people's code.
func Read(dir string) (*Project, error) {
	p := &Project{Dir: dir}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case name == ".":
			return err
		case err != nil, entry.IsDir() && (strings.HasPrefix(entry.Name(), ".") || slices.Contains(skipped, entry.Name())):
			return fs.SkipDir
		case len(p.Files) == MaxFiles:
			return fmt.Errorf("holds more than the limit of %d files; run settle init in the operator's own folder", MaxFiles)
		case !entry.IsDir():
			p.Files = append(p.Files, name)
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	slices.Sort(p.Files)
	for _, name := range p.Files {
		isData := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name)))
		if !isData || IsKustomization(name) || strings.HasPrefix(path.Base(name), ".") {
			continue
		}
		if m := scan(name, p.Text(name)); len(m.Kinds) > 0 {
			m.Chart = p.chartOf(name)
			p.Manifests = append(p.Manifests, m)
		}
	}
	return p, nil
}

var identifying = regexp.MustCompile(`\b(kind|name)"?\s*:\s*["']?([\w.-]+)`)

// scan reads only the outer lines, since nearly all of a CRD lies deeper.
func scan(name string, text []byte) Manifest {
	const deepest = 4
	m, margin := Manifest{Path: name, Size: len(text)}, deepest
	if strings.HasSuffix(name, ".json") {
		margin *= 3
	}
	for line := range bytes.Lines(text) {
		content := bytes.TrimLeft(line, " ")
		if len(line)-len(content) > margin || bytes.HasPrefix(content, []byte("#")) {
			continue
		}
		for _, match := range identifying.FindAllSubmatch(content, -1) {
			if string(match[1]) == "kind" {
				m.Kinds = append(m.Kinds, string(match[2]))
			} else {
				m.Names = append(m.Names, string(match[2]))
			}
		}
	}
	return m
}

func (p *Project) chartOf(name string) string {
	folder, _, isTemplate := strings.Cut("./"+name, "/templates/")
	if isTemplate && p.Has(path.Join(folder, "Chart.yaml")) {
		return path.Clean(folder)
	}
	return ""
}

// Has reports whether the project has a file.
func (p *Project) Has(name string) bool {
	_, found := slices.BinarySearch(p.Files, name)
	return found
}

// Path returns where a path of the project is on this machine.
func (p *Project) Path(name string) string { return filepath.Join(p.Dir, filepath.FromSlash(name)) }

// Text returns the content of a file, or nothing if it is no text.
func (p *Project) Text(name string) []byte { return Text(p.Path(name)) }

// Text returns the content of a regular file, or nothing if it is no text.
func Text(path string) []byte {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	text, _ := manifest.ReadFile(path)
	return text
}

// Named returns the files whose own name matches.
func (p *Project) Named(name *regexp.Regexp) []string {
	return slices.DeleteFunc(slices.Clone(p.Files), func(file string) bool { return !name.MatchString(path.Base(file)) })
}

var separators = regexp.MustCompile(`[^a-z0-9]+`)

// Words returns the parts of a path or a name, in lower case.
func Words(name string) []string {
	return strings.Fields(separators.ReplaceAllString(strings.ToLower(name), " "))
}

// Mentions counts those of the words that a path or a name has.
func Mentions(name string, words ...string) (count int) {
	for _, word := range slices.Compact(slices.Sorted(slices.Values(Words(name)))) {
		if slices.Contains(words, word) {
			count++
		}
	}
	return count
}

// ForDevelopers reports whether a path is that of a test or a tool, and not of something shipped.
func ForDevelopers(name string) bool {
	return Mentions(name, "test", "tests", "testing", "e2e", "hack", "tools", "scripts", "fixtures", "chainsaw", "kuttl", "benchmark", "ci") > 0
}
