package gobuild

import (
	"bytes"
	"context"
	"go/ast"
	"go/parser"
	"go/token"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/settle-harness/settle/cmd/settle/internal/scaffold/survey"
)

// Kind is what the markers on a Go type say of its CRD.
type Kind struct {
	Name            string
	Cluster, Status bool
}

var clusterMarker = regexp.MustCompile(`\+genclient:nonNamespaced|\+kubebuilder:resource:.*scope="?Cluster`)

// Kinds returns those of an API whose Go types the program is built with. It runs go list.
func (p *Program) Kinds(ctx context.Context, api schema.GroupVersion) (kinds []Kind) {
	if p == nil {
		return nil
	}
	if p.folders == nil {
		cmd := exec.CommandContext(ctx, "go", "list", "-deps", "-f", "{{.Dir}}", p.Package) //nolint:gosec // The user was told.
		cmd.Dir, cmd.WaitDelay = p.project.Path(p.Module), time.Second
		output, _ := cmd.Output() // Without an answer, the caller goes by the kind's name.
		p.folders = strings.Split(string(output), "\n")
	}
	for _, folder := range p.folders {
		if filepath.Base(folder) == api.Version {
			kinds = append(kinds, kindsIn(folder, api.Group)...)
		}
	}
	return kinds
}

// kindsIn reads a package, if it is that of the group.
func kindsIn(folder, group string) (kinds []Kind) {
	names, _ := filepath.Glob(filepath.Join(folder, "*.go"))
	names = slices.DeleteFunc(names, func(name string) bool { return strings.Contains(filepath.Base(name), "generated") })
	declares := regexp.MustCompile(`(?i)group(name)?\s*[:=]\s*"?` + regexp.QuoteMeta(group) + `["\s]`)
	if !slices.ContainsFunc(names, func(name string) bool { return declares.Match(survey.Text(name)) }) {
		return nil
	}
	for _, name := range names {
		text := survey.Text(name)
		file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.SkipObjectResolution)
		if err != nil {
			continue
		}
		// Markers may stand anywhere between a type and the declaration before it.
		previous := file.Name.End()
		for _, declaration := range file.Decls {
			markers, body := text[previous-1:declaration.Pos()-1], text[declaration.Pos()-1:declaration.End()-1]
			previous = declaration.End()
			general, ok := declaration.(*ast.GenDecl)
			if !ok || general.Tok != token.TYPE || len(general.Specs) != 1 || !bytes.Contains(body, []byte(".TypeMeta")) || !bytes.Contains(body, []byte(".ObjectMeta")) {
				continue
			}
			if spec, ok := general.Specs[0].(*ast.TypeSpec); ok {
				kinds = append(kinds, Kind{Name: spec.Name.Name, Cluster: clusterMarker.Match(markers), Status: bytes.Contains(markers, []byte("subresource:status"))})
			}
		}
	}
	return kinds
}
