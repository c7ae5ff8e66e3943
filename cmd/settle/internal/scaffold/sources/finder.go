// Package sources finds what a project ships to install its operator.
package sources

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/settle-harness/settle/cmd/settle/internal/scaffold/survey"
)

// mostRead bounds the candidates that are rendered, since one may take seconds.
const mostRead = 12

// deepestStandIn bounds the folders above a source that takes the place of an unreadable one. What lies deeper
// tends to be something else that the operator installs.
const deepestStandIn = 2

// Finder yields a project's sources, the best first. It reads no more of them than it must.
type Finder struct {
	project     *survey.Project
	valuesFiles []string
	// named means that the user has named the only candidate.
	named   bool
	pending []candidate
	loaded  []*Source
	// failure is that of the likeliest candidate that could not be read.
	failure error
}

// NewFinder looks at the given paths or, without any, at the whole project.
func NewFinder(p *survey.Project, from, valuesFiles []string) *Finder {
	f := &Finder{project: p, valuesFiles: valuesFiles, named: len(from) > 0, pending: []candidate{{paths: from}}}
	if !f.named {
		f.pending = candidates(p)
		f.pending = f.pending[:min(len(f.pending), mostRead)]
	}
	return f
}

// Next returns the best source that it has not returned yet, or nil. It fails if the project's own way
// to install cannot be read, and nothing else will do.
func (f *Finder) Next() (*Source, error) {
	for len(f.pending) > 0 && !slices.ContainsFunc(f.loaded, func(s *Source) bool { return s.flaws == 0 }) {
		c := f.pending[0]
		f.pending = f.pending[1:]
		source, err := load(f.project, c.paths, f.valuesFiles)
		switch {
		case err != nil && f.named:
			return nil, err
		case err != nil && c.rank >= rankKustomization:
			f.failure = cmp.Or(f.failure, f.explain(c, err))
		case err == nil && f.failure != nil && strings.Count(c.paths[0], "/") > deepestStandIn:
		case err == nil && (f.named || source.seemsOperator):
			f.loaded = append(f.loaded, source)
		}
	}
	slices.SortStableFunc(f.loaded, func(a, b *Source) int { return a.flaws - b.flaws })
	if len(f.loaded) == 0 || f.failure != nil && f.loaded[0].flaws >= grave {
		return nil, f.failure
	}
	best := f.loaded[0]
	f.loaded = f.loaded[1:]
	return best, nil
}

// Unreadable says why a likelier source than those returned could not be read, or is nil.
func (f *Finder) Unreadable() error { return f.failure }

func (f *Finder) explain(c candidate, err error) error {
	advice := "name what installs the operator with --from"
	if text := err.Error(); strings.Contains(text, "no such file") || strings.Contains(text, "unable to find one of") {
		advice = "if files are yet to be generated, run `make manifests` or whatever `make deploy` runs first; or " + advice
	}
	return fmt.Errorf("%s cannot be read: %w\n%s", c.paths[0], err, advice)
}

// CRDs returns the paths of the best set of plain CRDs, for a project with nothing that installs its operator.
func CRDs(p *survey.Project) []string {
	for _, set := range findCRDs(p, func(string) bool { return true }) {
		if !set.isChart {
			return set.paths
		}
	}
	return nil
}

// CRDFile returns a file anywhere in the project that holds just the CRD of another project's kind, or "".
func CRDFile(p *survey.Project, group, kind string) string {
	for _, m := range p.Manifests {
		inGroup := slices.ContainsFunc(m.Names, func(name string) bool { return crdName.MatchString(name) && strings.HasSuffix(name, "s."+group) })
		if m.Chart == "" && count(m.Kinds, "CustomResourceDefinition") == 1 && m.Holds(kind) && inGroup && !m.Holds(workloadKinds...) {
			return m.Path
		}
	}
	return ""
}
