// Package gobuild works out how a project builds its operator, from its Dockerfiles, Makefiles, and ko and GoReleaser settings.
package gobuild

import (
	"bytes"
	"cmp"
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/settle-harness/settle/cmd/settle/internal/scaffold/survey"
	"github.com/settle-harness/settle/internal/lists"
)

// Wanted is what is known of the program from its manifests. Any field may be empty.
type Wanted struct {
	// Container is the container's name, Program its command, and Image its image.
	Container, Program, Image string
	// Near is the path of the manifests.
	Near string
}

var versionTag = regexp.MustCompile(`:(v?\d+\.\d+[\w.-]*)(@|$)`)

// Program is the operator's main package, and the way to build it.
type Program struct {
	// Module is the folder of its go.mod, and Package its path from there.
	Module, Package string
	// Image is nil if no Dockerfile seems to be the operator's.
	Image *Image

	project *survey.Project
	recipes []recipe
	source  []byte
	// folders are those of all the packages that it is built from, once they have been asked for.
	folders []string
}

var (
	dockerfileName = regexp.MustCompile(`(?i)(docker|container)file($|\.[\w-]+$)`)
	makefileName   = regexp.MustCompile(`^(GNUm|M|m)akefile$`)
	releaserName   = regexp.MustCompile(`^\.?(ko|goreleaser)\.ya?ml$`)
)

// Find returns the likeliest main package, or nil if the project has none. It runs nothing.
func Find(p *survey.Project, wanted Wanted) *Program {
	all := readPackages(p)
	mains := slices.DeleteFunc(slices.Clone(all.mains), func(pkg *goPackage) bool {
		return survey.ForDevelopers(pkg.dir) || survey.Mentions(pkg.dir, "example", "examples", "docs") > 0
	})
	if len(mains) == 0 {
		return nil
	}
	s := &search{Wanted: wanted, packages: all}
	s.read(p)
	scores := map[*goPackage]int{}
	for _, pkg := range mains {
		scores[pkg] = s.score(pkg)
	}
	best := slices.MaxFunc(mains, func(a, b *goPackage) int { return scores[a] - scores[b] })
	return &Program{Module: best.module, Package: best.inModule(), Image: s.imageOf(best), project: p, recipes: s.recipesOf(best), source: all.source(best)}
}

type search struct {
	Wanted

	packages *packages
	// recipes are in the order in which their linker flags are trusted.
	recipes []recipe
	// dockerfiles are in the order of their likelihood.
	dockerfiles []*dockerfile
}

func (s *search) read(p *survey.Project) {
	for _, name := range slices.DeleteFunc(p.Named(makefileName), survey.ForDevelopers) {
		s.recipes = append(s.recipes, makeRecipes(p, name)...)
	}
	names := slices.DeleteFunc(p.Named(dockerfileName), func(name string) bool {
		return survey.ForDevelopers(name) || survey.Mentions(name, "bundle", "catalog", "dev", "devel", "debug", "development", "example", "examples") > 0
	})
	slices.SortStableFunc(names, func(a, b string) int { return len(survey.Words(a)) - len(survey.Words(b)) })
	for _, name := range names {
		d := readDockerfile(p, name, moduleOf(p, path.Dir(name)))
		s.dockerfiles, s.recipes = append(s.dockerfiles, d), append(s.recipes, d.recipes...)
	}
	var version string
	if tag := versionTag.FindStringSubmatch(s.Image); tag != nil {
		version = tag[1]
	}
	for _, name := range p.Named(releaserName) {
		s.recipes = append(s.recipes, releaserRecipes(p, name, version)...)
	}
}

func (r recipe) builds(pkg *goPackage) bool {
	return r.dir == pkg.dir || strings.HasSuffix("/"+r.dir, "/"+pkg.importPath)
}

// recipesOf returns a package's own recipes, and then those that build whatever they are given.
func (s *search) recipesOf(pkg *goPackage) []recipe {
	var own, general []recipe
	for _, r := range s.recipes {
		if r.builds(pkg) {
			own = append(own, r)
		} else if path.Dir(r.origin) == pkg.module && (strings.HasSuffix(r.dir, "...") || strings.Contains(r.dir, unknown)) {
			general = append(general, r)
		}
	}
	return append(own, general...)
}

// names returns what the package's program is called.
func (s *search) names(pkg *goPackage) []string {
	names := []string{path.Base(pkg.importPath)}
	for _, r := range s.recipes {
		if r.builds(pkg) && r.output != "" {
			names = append(names, r.output)
		}
	}
	return names
}

func (i *Image) program() string { return path.Base(cmp.Or(slices.Concat(i.Entrypoint, i.Cmd)...)) }

// imageOf returns the image that starts a package's program, or else the last one of a Dockerfile that seems to be its own.
func (s *search) imageOf(pkg *goPackage) *Image {
	names := append(s.names(pkg), path.Base(s.Program))
	for _, d := range s.dockerfiles {
		builds := slices.ContainsFunc(d.recipes, func(r recipe) bool { return r.builds(pkg) })
		if d.context != pkg.module || !builds && len(d.recipes) > 0 {
			continue
		}
		for _, image := range slices.Backward(d.images) {
			if slices.Contains(names, image.program()) && image.program() != "." {
				return image
			}
		}
		if len(d.images) > 0 && (builds || d.name == path.Join(pkg.module, "Dockerfile")) {
			return d.last
		}
	}
	return nil
}

func (s *search) score(pkg *goPackage) int {
	points := func(n int, holds bool) int {
		if holds {
			return n
		}
		return 0
	}
	names, image := s.names(pkg), s.imageOf(pkg)
	started := slices.Contains(names, path.Base(s.Program))
	if s.Program == "" && image != nil {
		started = path.Dir(image.Dockerfile) != pkg.dir && slices.Contains(names, image.program())
	}
	apart := pkg.module != "." && !strings.HasPrefix(s.Near, pkg.module+"/")
	imageName, _, _ := strings.Cut(path.Base(s.Image), ":")
	inModule := pkg.inModule()
	return points(200, s.Image == "ko://"+pkg.importPath) +
		points(30, started) +
		points(25, slices.Contains(names, imageName) || slices.Contains(names, s.Container)) +
		points(10, len(names) > 1) +
		points(40, pkg.module != "." && !apart) - points(40, apart) +
		points(20, inModule == "." || inModule == "./cmd" || survey.Mentions(path.Base(pkg.dir), "operator", "manager", "controller") > 0) -
		30*survey.Mentions(pkg.dir, "webhook", "webhooks", "kubectl", "cli", "agent", "sidecar", "plugin", "reloader", "codegen") +
		points(40, s.packages.controllers(pkg) > 0) + min(s.packages.controllers(pkg), 15)
}

// AskMake replaces what was read of the Makefile by what make itself says, where that could tell
// more. It runs the Makefile's $(shell) commands.
func (p *Program) AskMake(ctx context.Context) {
	i := slices.IndexFunc(p.recipes, func(r recipe) bool { return r.line != "" && strings.Contains(r.ldflags, unknown) })
	if i < 0 {
		return
	}
	if answered := askMake(ctx, p.project, p.recipes[i]); len(answered) > 0 {
		p.recipes[i] = answered[0]
	}
}

// Build is a go build command.
type Build struct {
	// Flags are those that change what the program does.
	Flags []string
	// Origins are the files that they come from, and Unset the variables of the linker whose values could not be told.
	Origins, Unset []string
}

// Build takes each linker variable from the first recipe that tells its value.
func (p *Program) Build() (b Build) {
	var set []string
	ldflags, tags := "-s -w", ""
	for _, r := range p.recipes {
		for _, pair := range r.variables() {
			name, setting := pair[0], pair[0]+"="+pair[1]
			switch {
			case slices.Contains(set, name), strings.Contains(name, unknown):
			case strings.Contains(setting, unknown):
				b.Unset = append(b.Unset, name)
			case pair[1] != "" && !strings.Contains(setting, "'"):
				if strings.Contains(setting, " ") {
					setting = "'" + setting + "'"
				}
				set, ldflags, b.Origins = append(set, name), ldflags+" -X "+setting, append(b.Origins, r.origin)
			}
		}
		if known := strings.Trim(strings.ReplaceAll(r.tags, unknown, ""), ", "); tags == "" && known != "" {
			tags, b.Origins = known, append(b.Origins, r.origin)
		}
	}
	b.Flags, b.Origins, b.Unset = []string{"-ldflags", ldflags}, lists.Unique(b.Origins), lists.Unique(lists.Without(b.Unset, set))
	if tags != "" {
		b.Flags = append(b.Flags, "-tags", tags)
	}
	return b
}

// Says reports whether the program's own source holds a text.
func (p *Program) Says(text string) bool { return p != nil && bytes.Contains(p.source, []byte(text)) }
