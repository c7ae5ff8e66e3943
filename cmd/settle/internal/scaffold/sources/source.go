package sources

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/settle-harness/settle/cmd/settle/internal/scaffold/survey"
	"github.com/settle-harness/settle/harness/manifest"
	"github.com/settle-harness/settle/harness/manifest/release"
)

// grave is the weight of a flaw with which an operator can hardly work.
const grave = 4

// Source is one way to install the operator. Its paths are relative to the project.
type Source struct {
	// Manifests, Namespace, ValuesFiles, Values and Deployment are for the profile's operator.from. All but the first may be empty.
	Manifests   []string
	Namespace   string
	ValuesFiles []string
	Values      json.RawMessage
	Deployment  string
	// CRDPaths hold the CRDs, where Manifests lack them.
	CRDPaths []string

	Release   *release.Release
	Workload  release.Workload
	Container corev1.Container
	Grants    []release.Grant
	CRDs      []release.Object

	flaws         int
	seemsOperator bool
}

func load(p *survey.Project, paths, valuesFiles []string) (*Source, error) {
	s := &Source{Manifests: paths}
	first := p.Path(paths[0])
	isChart := release.IsChart(first)
	if isChart {
		s.ValuesFiles = valuesFiles
	}
	// A webhook often leaves out its own namespace, so that must not be the one of the samples.
	if isChart || isBundle(p, paths[0]) {
		s.Namespace = "operator-system"
	}
	if err := s.read(p); err != nil {
		return nil, err
	}
	if len(s.CRDs) == 0 && isChart {
		s.try(p, func(next *Source) { next.Values = crdValues(strings.TrimSuffix(first, "Chart.yaml")) })
	}
	if len(s.CRDs) == 0 {
		s.findCRDs(p)
	}
	s.judge()
	return s, nil
}

func isBundle(p *survey.Project, dir string) bool {
	names, _ := filepath.Glob(filepath.Join(p.Path(dir), "*.clusterserviceversion.y*ml"))
	below, _ := filepath.Glob(filepath.Join(p.Path(dir), "manifests", "*.clusterserviceversion.y*ml"))
	return len(names)+len(below) > 0
}

func absolute(p *survey.Project, paths []string) (all []string) {
	for _, path := range paths {
		all = append(all, p.Path(path))
	}
	return all
}

func (s *Source) read(p *survey.Project) (err error) {
	options := release.Options{Namespace: s.Namespace, Values: s.Values, ValuesFiles: absolute(p, s.ValuesFiles)}
	if s.Release, err = release.Load(options, absolute(p, s.Manifests)...); err != nil {
		return err
	}
	workloads, err := s.Release.Workloads()
	if err != nil {
		return err
	}
	if len(workloads) == 0 {
		return errors.New(strings.Join(s.Manifests, ", ") + ": there is no Deployment or StatefulSet")
	}
	s.Workload = slices.MaxFunc(workloads, func(a, b release.Workload) int { return s.likeness(a) - s.likeness(b) })
	if s.Deployment = ""; len(workloads) > 1 {
		s.Deployment = s.Workload.Object.GetName()
	}
	s.Container, s.Grants, s.CRDs = s.Workload.MainContainer(), s.Release.Grants(s.Workload), s.Release.Objects(release.CRDKind)
	return nil
}

// try keeps a change if the source can still be read, and then has CRDs.
func (s *Source) try(p *survey.Project, change func(*Source)) {
	next := *s
	change(&next)
	if next.read(p) == nil && len(next.CRDs) > 0 {
		*s = next
	}
}

// likeness tells how much a workload looks like the operator, and not like one of its helpers.
func (s *Source) likeness(w release.Workload) int {
	name, grants := w.Object.GetName(), s.Release.Grants(w)
	likeness := 100*min(1, survey.Mentions(name, "operator", "controller", "manager")) - len(name)
	likeness -= 300 * survey.Mentions(name, "webhook", "webhooks", "admission", "cainjector", "ui", "console", "metrics", "adapter", "proxy", "worker", "gc")
	for _, crd := range s.Release.Objects(release.CRDKind) {
		if len(watching(grants, crd.GetName())) > 0 {
			likeness += 20
		}
	}
	return likeness + 2*min(len(grants), 40)
}

// watching returns the grants that allow a list of a CRD's objects.
func watching(grants []release.Grant, crd string) []release.Grant {
	resource, group, _ := strings.Cut(crd, ".")
	has := func(items []string, item string) bool {
		return slices.Contains(items, item) || slices.Contains(items, rbacv1.ResourceAll)
	}
	return slices.DeleteFunc(slices.Clone(grants), func(g release.Grant) bool {
		return !has(g.APIGroups, group) || !has(g.Resources, resource) || !has(g.Verbs, "list") && !has(g.Verbs, "watch")
	})
}

// findCRDs looks in the rest of the project for those that the operator may watch.
func (s *Source) findCRDs(p *survey.Project) {
	for _, set := range findCRDs(p, func(name string) bool { return len(s.Grants) == 0 || len(watching(s.Grants, name)) > 0 }) {
		if set.isChart {
			s.try(p, func(next *Source) { next.Manifests = slices.Concat(s.Manifests, set.paths) })
		} else if objects, err := manifest.Load(absolute(p, set.paths)...); err == nil {
			s.CRDPaths, s.CRDs = set.paths, slices.DeleteFunc(objects, func(o release.Object) bool { return o.GetKind() != release.CRDKind })
		}
		if len(s.CRDs) > 0 {
			return
		}
	}
}

// judge weighs the signs that a source is only a part of an installation.
func (s *Source) judge() {
	watches := slices.ContainsFunc(s.CRDs, func(crd release.Object) bool { return len(watching(s.Grants, crd.GetName())) > 0 })
	s.seemsOperator = watches || survey.Mentions(s.Workload.Object.GetName()+" "+s.Container.Name, "operator", "controller", "manager") > 0
	if len(s.Grants) == 0 || len(s.CRDs) > 0 && !watches {
		s.flaws += grave
	}
	if len(s.CRDs) == 0 {
		s.flaws += 2
	}
	if webhooks := s.Release.Webhooks(s.Workload); len(webhooks.Others)+len(webhooks.OtherCRDs) > 0 {
		s.flaws++
	}
	if s.Workload.Object.GetNamespace() == "system" { // Kubebuilder's placeholder, which an overlay replaces.
		s.flaws++
	}
}

var watchSetting = regexp.MustCompile(`(?i)^(.*watch.*namespaces?|namespaces?)$`)

// WatchedNamespace returns the one namespace that the operator is confined to by its settings or its
// permissions, or "". Settings holds its variables and its flags, by name.
func (s *Source) WatchedNamespace(variables, flags map[string]string) string {
	var named []string
	for name, value := range variables {
		if strings.Contains(name, "WATCH") && watchSetting.MatchString(name) && value != "*" {
			named = append(named, value)
		}
	}
	for name, value := range flags {
		if watchSetting.MatchString(name) && value != "true" && value != "false" {
			named = append(named, value)
		}
	}
	slices.Sort(named)
	first, _, _ := strings.Cut(strings.Trim(cmp.Or(named...), `"`), ",")
	var granted []string
	for _, crd := range s.CRDs {
		for _, grant := range watching(s.Grants, crd.GetName()) {
			granted = append(granted, grant.Namespace)
		}
	}
	if first != "" || len(granted) == 0 {
		return first
	}
	return slices.Min(granted)
}

// Resource returns the name under which the operator's permissions know a kind, or "".
func (s *Source) Resource(group, kind string) string {
	stem := strings.TrimRight(strings.ToLower(kind), "ys")
	plural := regexp.MustCompile("^" + regexp.QuoteMeta(stem) + "(y?s|ies|s*es)$")
	for _, grant := range s.Grants {
		if i := slices.IndexFunc(grant.Resources, plural.MatchString); i >= 0 && slices.Contains(grant.APIGroups, group) {
			return grant.Resources[i]
		}
	}
	return ""
}

// String names the source and its workload.
func (s *Source) String() string {
	name := s.Manifests[0]
	if len(s.Manifests) > 1 {
		name += fmt.Sprintf(" and %d more", len(s.Manifests)-1)
	}
	return fmt.Sprintf("%s, with the %s %s", name, s.Workload.Object.GetKind(), s.Workload.Object.GetName())
}
