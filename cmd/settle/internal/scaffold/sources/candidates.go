package sources

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/settle-harness/settle/cmd/settle/internal/scaffold/survey"
	"github.com/settle-harness/settle/harness/manifest/release"
)

// candidate is something that may install the operator. It has not been read yet.
type candidate struct {
	paths []string
	rank  int
}

var (
	workloadKinds = []string{"Deployment", "StatefulSet"}
	bindingKinds  = []string{"RoleBinding", "ClusterRoleBinding"}
	// supportKinds are what a Deployment that has a file to itself needs from the files beside it.
	supportKinds = slices.Concat(bindingKinds, []string{
		"Namespace", "ServiceAccount", "Role", "ClusterRole", "Service", "ConfigMap", "Certificate", "Issuer", release.MutatingKind, release.ValidatingKind,
	})
)

// The ranks of the forms, before their paths are weighed.
const (
	rankDeployed      = 110
	rankDefault       = 100
	rankChart         = 80
	rankFile          = 70
	rankKustomization = 65
	rankFiles         = 55
	rankBundle        = 50
)

// candidates returns the most likely first.
func candidates(p *survey.Project) []candidate {
	all := slices.Concat(kustomizations(p), plainManifests(p))
	var charts []string
	for _, m := range p.Manifests {
		switch {
		case m.Chart != "" && m.Holds(workloadKinds...) && !slices.Contains(charts, m.Chart):
			charts, all = append(charts, m.Chart), append(all, candidate{[]string{m.Chart}, rankChart})
		case m.Chart == "" && m.Holds(release.CSVKind) && path.Base(path.Dir(m.Path)) != "bases":
			all = append(all, candidate{[]string{path.Dir(m.Path)}, rankBundle})
		}
	}
	for _, archive := range p.Named(regexp.MustCompile(`\.tgz$`)) {
		if path.Dir(archive) == "." {
			all = append(all, candidate{[]string{archive}, rankBundle})
		}
	}
	for i, c := range all {
		all[i].rank += weigh(c.paths[0])
	}
	// Among equals, the later name is the later version.
	slices.SortStableFunc(all, func(a, b candidate) int { return cmp.Or(b.rank-a.rank, strings.Compare(b.paths[0], a.paths[0])) })
	return all
}

var versioned = regexp.MustCompile(`\d+\.\d+`)

func weigh(name string) int {
	weight := 4*survey.Mentions(name, "default", "install", "installation", "operator", "controller", "base") - strings.Count(name, "/")
	weight -= 25 * survey.Mentions(name, "dev", "debug", "local", "kind", "sample", "samples", "example", "examples", "docs", "demo", "openshift", "ocp", "olm", "ui")
	if versioned.MatchString(name) {
		weight -= 25
	}
	if survey.ForDevelopers(name) || strings.HasSuffix(name, "config/manifests") {
		weight -= 60
	}
	return weight
}

// deployRecipe captures the kustomization that "make deploy" builds.
var deployRecipe = regexp.MustCompile(`(?m)^deploy:.*\n(?:\t.*\n)*?\t.*(?i:kustomize)[)}]? build (?:\./)?([\w./-]+)\s`)

func kustomizations(p *survey.Project) (all []candidate) {
	deployed := deployRecipe.FindSubmatch(p.Text("Makefile"))
	for _, k := range p.Kustomizations() {
		isDefault := strings.HasSuffix(k.Dir, "config/default")
		held := survey.Manifest{Kinds: k.Kinds}
		switch {
		case deployed != nil && path.Clean(string(deployed[1])) == k.Dir && held.Holds(workloadKinds...):
			all = append(all, candidate{[]string{k.Dir}, rankDeployed})
		case isDefault:
			all = append(all, candidate{[]string{k.Dir}, rankDefault})
		case !k.Incomplete && held.Holds(workloadKinds...) && held.Holds(bindingKinds...):
			all = append(all, candidate{[]string{k.Dir}, rankKustomization})
		}
	}
	return all
}

// plainManifests returns each file with a workload: alone if it has bindings too, and else with what supports it.
func plainManifests(p *survey.Project) (all []candidate) {
	folders := byFolder(p.Manifests)
	for _, m := range p.Manifests {
		if m.Chart != "" || !m.Holds(workloadKinds...) || m.Holds(release.CSVKind) {
			continue
		}
		if m.Holds(bindingKinds...) {
			all = append(all, candidate{[]string{m.Path}, rankFile + 4*min(1, count(m.Kinds, release.CRDKind))})
			continue
		}
		together := slices.DeleteFunc(slices.Clone(folders[path.Dir(m.Path)]), func(other survey.Manifest) bool {
			return other.Path != m.Path && (other.Holds(workloadKinds...) || !slices.Contains(supportKinds, other.Kinds[0]))
		})
		c := candidate{shortest(p, together, folders), rankFiles}
		if !slices.ContainsFunc(together, func(other survey.Manifest) bool { return other.Holds(bindingKinds...) }) {
			c = candidate{[]string{m.Path}, 0}
		}
		all = append(all, c)
	}
	return all
}

func count(items []string, item string) int {
	return len(slices.DeleteFunc(slices.Clone(items), func(other string) bool { return other != item }))
}

func byFolder(manifests []survey.Manifest) map[string][]survey.Manifest {
	folders := map[string][]survey.Manifest{}
	for _, m := range manifests {
		folders[path.Dir(m.Path)] = append(folders[path.Dir(m.Path)], m)
	}
	return folders
}

var dataFile = regexp.MustCompile(`(?i)\.(ya?ml|json)$|^Kustomization$`)

// shortest names files of one folder: by the folder if that reads as the same, so that new files count too.
func shortest(p *survey.Project, files []survey.Manifest, folders map[string][]survey.Manifest) (paths []string) {
	dir := path.Dir(files[0].Path)
	for _, m := range files {
		paths = append(paths, m.Path)
	}
	inFolder := slices.DeleteFunc(p.Named(dataFile), func(name string) bool { return path.Dir(name) != dir })
	if dir != "." && len(files) == len(folders[dir]) && len(files) == len(inFolder) {
		return []string{dir}
	}
	return paths
}
