package scaffold

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/settle-harness/settle/cmd/settle/internal/scaffold/gobuild"
	"github.com/settle-harness/settle/cmd/settle/internal/scaffold/samples"
	"github.com/settle-harness/settle/cmd/settle/internal/scaffold/sources"
	"github.com/settle-harness/settle/cmd/settle/internal/scaffold/survey"
	"github.com/settle-harness/settle/harness/manifest"
	"github.com/settle-harness/settle/harness/manifest/release"
	"github.com/settle-harness/settle/harness/profile"
)

// draft is a profile in the making. Its exported fields are those of the template. The strings of Command,
// Args, Env, Metrics and Health may hold variables; all others are plain text.
type draft struct {
	Name string
	// Source is nil if nothing in the project installs the operator.
	Source *sources.Source
	Ignore []string

	Command, Args   []string
	Env, Copy       map[string]string
	Metrics, Health string
	// Admission is the path of webhook configurations, where there is no Source to have them.
	Admission string

	CRDs       []string
	Stubs      []stub
	Neighbours []profile.Neighbour
	// Objects are the top-level resources.
	Objects    []*component
	Components []*component
	Absent     []string

	project *survey.Project
	// program is nil without Go source, and builds is set if it is to be built.
	program *gobuild.Program
	builds  bool
	// choices holds the components to choose from: for each kind or switch, the best first.
	choices [][]*component
	// watched is the one namespace that the operator watches, or empty.
	watched string
	// proven means that a trial has chosen the components.
	proven bool
	mended []Decision
	needs  []string
}

type stub struct {
	Group, Version, Kind, Plural string
	Cluster, Status              bool
}

// drafter makes a draft from each of a project's sources.
type drafter struct {
	Options

	project *survey.Project
	sources *sources.Finder
}

func newDrafter(project *survey.Project, o Options) *drafter {
	return &drafter{Options: o, project: project, sources: sources.NewFinder(project, o.From, o.Values)}
}

// first returns the draft for the best source, or for bare CRDs. It is nil if there are neither.
func (r *drafter) first() (*draft, error) {
	source, err := r.sources.Next()
	switch {
	case err != nil:
		return nil, err
	case len(r.Values) > 0 && (source == nil || source.ValuesFiles == nil):
		return nil, errors.New("--values is for a Helm chart: name one with --from")
	case source != nil:
		return r.draft(source)
	}
	crds := sources.CRDs(r.project)
	if crds == nil {
		return nil, nil
	}
	d := r.begin(nil)
	d.CRDs = crds
	d.need("the operator's arguments, environment and permissions: nothing that installs it was found. If there is something, name it with --from")
	if generated := "config/webhook/manifests.yaml"; r.project.Has(generated) {
		d.Admission = generated
	}
	var given samples.Given
	for _, name := range crds {
		objects, err := manifest.Load(r.project.Path(name))
		if err != nil {
			return nil, err
		}
		given.CRDs = append(given.CRDs, slices.DeleteFunc(objects, func(o release.Object) bool { return o.GetKind() != release.CRDKind })...)
	}
	return d, d.findChoices(given)
}

// next returns the draft for the next source, or nil.
func (r *drafter) next() *draft {
	source, _ := r.sources.Next() // The trouble with the first source is the one to report.
	if source == nil {
		return nil
	}
	d, err := r.draft(source)
	if err != nil {
		return nil
	}
	return d
}

func (r *drafter) begin(source *sources.Source) *draft {
	absolute, _ := filepath.Abs(r.Dir) // It has been read.
	d := &draft{Name: cmp.Or(samples.Name(filepath.Base(absolute)), "operator"), Source: source, project: r.project, Env: map[string]string{}}
	d.planLaunch(r.Binary)
	return d
}

func (r *drafter) draft(source *sources.Source) (*draft, error) {
	d := r.begin(source)
	if err := r.sources.Unreadable(); err != nil {
		d.note("passed over", "%s", comment(err.Error()))
	}
	d.CRDs, d.Neighbours = source.CRDPaths, neighboursOf(source.Release)
	if len(source.Grants) == 0 {
		d.Ignore = []string{profile.IgnoreRBAC}
		d.need("the operator's permissions: %s binds its account to no role, so it runs with all of them", source.Manifests[0])
	}
	if len(source.CRDs) == 0 {
		d.need("setup.crds, or components made of built-in objects: no CRD of the operator's was found")
	}
	d.watched = source.WatchedNamespace(d.settings())
	return d, d.findChoices(samples.Given{CRDs: source.CRDs, Shipped: source.Release.Objects(), Suggested: source.Release.Examples})
}

// neighboursOf returns the add-ons without which the release could not be installed.
func neighboursOf(r *release.Release) (neighbours []profile.Neighbour) {
	if slices.ContainsFunc(r.Objects("Certificate"), func(o release.Object) bool { return path.Dir(o.GetAPIVersion()) == "cert-manager.io" }) {
		neighbours = append(neighbours, profile.CertManager)
	}
	for _, service := range r.Objects("Service") {
		for name := range service.GetAnnotations() {
			if strings.HasSuffix(name, ".openshift.io/serving-cert-secret-name") {
				return append(neighbours, profile.ServiceCA)
			}
		}
	}
	return neighbours
}

func (d *draft) need(format string, args ...any) {
	d.needs = append(d.needs, fmt.Sprintf(format, args...))
}

func (d *draft) note(topic, format string, args ...any) {
	d.mended = append(d.mended, Decision{topic, fmt.Sprintf(format, args...)})
}
