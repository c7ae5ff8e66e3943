package survey

import (
	"os"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"
)

// IsKustomization reports whether a file is one.
func IsKustomization(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(name))
}

// Kustomization is a folder that kustomize can be asked to build.
type Kustomization struct {
	Dir string
	// Files are those that it names, however indirectly, and Kinds what they seem to hold.
	Files, Kinds []string
	// Incomplete means that something which it names is not there.
	Incomplete bool
	remote     bool
}

// Kustomizations returns those that need no download, and are no mere components.
func (p *Project) Kustomizations() (all []Kustomization) {
	kinds := map[string][]string{}
	for _, m := range p.Manifests {
		kinds[m.Path] = m.Kinds
	}
	for _, name := range p.Files {
		if !IsKustomization(name) {
			continue
		}
		k := Kustomization{Dir: path.Dir(name)}
		if kind := p.follow(k.Dir, &k, kinds, map[string]bool{}); kind != types.ComponentKind && !k.remote {
			all = append(all, k)
		}
	}
	return all
}

// follow adds what a folder's kustomization names, and returns its kind.
func (p *Project) follow(dir string, k *Kustomization, kinds map[string][]string, seen map[string]bool) string {
	var file struct {
		Kind                         string
		Resources, Bases, Components []string
	}
	names := konfig.RecognizedKustomizationFileNames()
	i := slices.IndexFunc(names, func(name string) bool { return p.Has(path.Join(dir, name)) })
	if i < 0 || yaml.Unmarshal(p.Text(path.Join(dir, names[i])), &file) != nil {
		k.Incomplete = true
		return ""
	}
	seen[dir] = true
	for _, resource := range slices.Concat(file.Resources, file.Bases, file.Components) {
		next := path.Join(dir, resource)
		switch info, err := os.Stat(p.Path(next)); {
		case err != nil && (strings.Contains(resource, ":") || strings.Contains(resource, ".com/")):
			k.remote = true
		case err != nil:
			k.Incomplete = true
		case !info.IsDir():
			k.Files, k.Kinds = append(k.Files, next), append(k.Kinds, kinds[next]...)
		case !seen[next]:
			p.follow(next, k, kinds, seen)
		}
	}
	return file.Kind
}
