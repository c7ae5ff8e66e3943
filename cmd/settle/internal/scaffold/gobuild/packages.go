package gobuild

import (
	"bytes"
	"go/parser"
	"go/token"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/settle-harness/settle/cmd/settle/internal/scaffold/survey"
)

// goPackage is a folder of Go files.
type goPackage struct {
	dir, importPath string
	// module is the folder of its go.mod.
	module  string
	isMain  bool
	files   []string
	imports []string
}

// packages holds a project's, by their import paths.
type packages struct {
	project *survey.Project
	byPath  map[string]*goPackage
	mains   []*goPackage
}

var (
	moduleLine = regexp.MustCompile(`(?m)^module\s+"?([^\s"]+)`)
	ignored    = regexp.MustCompile(`(?m)^//go:build (ignore|tools)\b`)
)

// ModulePath returns the path that the text of a go.mod declares, or "".
func ModulePath(goMod []byte) string {
	if match := moduleLine.FindSubmatch(goMod); match != nil {
		return string(match[1])
	}
	return ""
}

// moduleOf returns the nearest folder with a go.mod at or above a folder, or else the project's.
func moduleOf(p *survey.Project, dir string) string {
	for dir != "." && !p.Has(path.Join(dir, "go.mod")) {
		dir = path.Dir(dir)
	}
	return dir
}

func readPackages(p *survey.Project) *packages {
	all, byDir := &packages{project: p, byPath: map[string]*goPackage{}}, map[string]*goPackage{}
	for _, name := range p.Files {
		if !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") || strings.HasPrefix(path.Base(name), ".") {
			continue
		}
		text := p.Text(name)
		source, err := parser.ParseFile(token.NewFileSet(), name, text, parser.ImportsOnly)
		if err != nil || ignored.Match(text[:source.Package]) {
			continue
		}
		dir := path.Dir(name)
		pkg := byDir[dir]
		if pkg == nil {
			pkg = &goPackage{dir: dir, module: moduleOf(p, dir), isMain: source.Name.Name == "main"}
			pkg.importPath = path.Join(ModulePath(p.Text(path.Join(pkg.module, "go.mod"))), pkg.inModule())
			byDir[dir], all.byPath[pkg.importPath] = pkg, pkg
			if pkg.isMain {
				all.mains = append(all.mains, pkg)
			}
		}
		pkg.files = append(pkg.files, name)
		for _, spec := range source.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value) // The parser has checked it.
			pkg.imports = append(pkg.imports, imported)
		}
	}
	return all
}

// inModule returns the argument that names the package in its module's folder.
func (pkg *goPackage) inModule() string {
	if pkg.dir == pkg.module {
		return "."
	}
	return "./" + strings.TrimPrefix(pkg.dir, pkg.module+"/")
}

// reached returns a package and those of the project that it imports, however indirectly.
func (all *packages) reached(main *goPackage) []*goPackage {
	reached := []*goPackage{main}
	for i := 0; i < len(reached); i++ {
		for _, imported := range reached[i].imports {
			if next := all.byPath[imported]; next != nil && !slices.Contains(reached, next) {
				reached = append(reached, next)
			}
		}
	}
	return reached
}

// source returns the text of a program's own packages.
func (all *packages) source(main *goPackage) []byte {
	var text bytes.Buffer
	for _, pkg := range all.reached(main) {
		for _, name := range pkg.files {
			text.Write(all.project.Text(name))
		}
	}
	return text.Bytes()
}

// controllers counts a program's packages that import what controllers are made of.
func (all *packages) controllers(main *goPackage) (count int) {
	parts := []string{"sigs.k8s.io/controller-runtime", "sigs.k8s.io/controller-runtime/pkg/manager", "k8s.io/client-go/util/workqueue", "k8s.io/client-go/tools/cache"}
	for _, pkg := range all.reached(main) {
		if slices.ContainsFunc(pkg.imports, func(imported string) bool { return slices.Contains(parts, imported) }) {
			count++
		}
	}
	return count
}
