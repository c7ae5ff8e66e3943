package operator

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/kubernetes/scheme"
	baseversion "k8s.io/component-base/version"
)

// keptComplaints is how many of the latest lines about missing kinds are kept.
const keptComplaints = 200

var (
	missingKind = regexp.MustCompile(`no matches for kind \\?"(\w+)\\?" in version \\?"(?:([\w.-]+)/)?(\w+)|` +
		`(?:unable to retrieve the complete list of server APIs:|no matches for) ([\w.-]+)/(v\d\w*)`)
	// unlistedType matches the complaint of a typed informer, which names no group.
	unlistedType = regexp.MustCompile(`\*(v\d+(?:alpha|beta)\d+)\.(\w+): the server could not find the requested resource`)
)

// complainsOfKind reports whether a line of the log may say that the cluster lacks a kind.
func complainsOfKind(line string) bool {
	signs := []string{"no matches for", "unable to retrieve the complete list", "the server could not find the requested resource"}
	return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(line, sign) })
}

// missingKinds returns those that the log says the cluster lacks. A kind is empty if the log names only its API.
func missingKinds(log []string) (kinds []schema.GroupVersionKind) {
	text := strings.Join(log, "\n")
	for _, m := range missingKind.FindAllStringSubmatch(text, -1) {
		kinds = append(kinds, schema.GroupVersionKind{Group: m[2] + m[4], Version: m[3] + m[5], Kind: m[1]})
	}
	for _, m := range unlistedType.FindAllStringSubmatch(text, -1) {
		for _, api := range scheme.Scheme.PrioritizedVersionsAllGroups() {
			if api.Version == m[1] && scheme.Scheme.Recognizes(api.WithKind(m[2])) {
				kinds = append(kinds, api.WithKind(m[2]))
			}
		}
	}
	slices.SortFunc(kinds, func(a, b schema.GroupVersionKind) int { return cmp.Compare(a.String(), b.String()) })
	return slices.Compact(kinds)
}

// stubHint returns advice for each kind that the log says the cluster lacks.
func stubHint(log []string) string {
	var advice, stubs []string
	for _, kind := range missingKinds(log) {
		if builtIn(kind.Group) {
			advice = append(advice, builtInHint(kind))
			continue
		}
		stubs = append(stubs, fmt.Sprintf("    - {group: %s, version: %s, kind: %s, scope: Namespaced}", kind.Group, kind.Version, cmp.Or(kind.Kind, "THE_KIND_IT_USES")))
	}
	if len(stubs) > 0 {
		advice = append(advice, "The operator needs a kind that the cluster lacks. Add it to the profile, with scope: Cluster if it has no namespace:\n"+
			"setup:\n  stubCRDs:\n"+strings.Join(stubs, "\n"))
	}
	return strings.Join(advice, "\n")
}

// builtIn reports whether a group is Kubernetes' own, so that no CRD can stand in for its kinds.
func builtIn(group string) bool {
	outsideClientGo := []string{"apiextensions.k8s.io", "apiregistration.k8s.io", "auditregistration.k8s.io", "settings.k8s.io"}
	return !strings.Contains(group, ".") || scheme.Scheme.IsGroupRegistered(group) || slices.Contains(outsideClientGo, group)
}

func builtInHint(kind schema.GroupVersionKind) string {
	const assets = "set KUBEBUILDER_ASSETS to a folder with the etcd and kube-apiserver of "
	needs := "The operator needs " + strings.TrimSpace(kind.GroupVersion().String()+" "+kind.Kind)
	switch removed, known := removal(kind); {
	case !known:
		return needs + ", which this Kubernetes has dropped or does not have yet. No stub can stand in for it: " + assets + "a release that serves it."
	case removed != nil && version.MustParse(baseversion.DefaultKubeBinaryVersion).AtLeast(removed):
		return fmt.Sprintf("%s, which Kubernetes dropped in %s. No stub can stand in for it: %san earlier release.", needs, removed, assets)
	}
	return fmt.Sprintf("%s, which this Kubernetes does not serve by default. Switch it on in the profile, with its feature gate if it has one, or %sa release that serves it:\n"+
		"apiServer:\n  flags: {runtime-config: %s=true}", needs, assets, kind.GroupVersion())
}

// removal returns the first release that does not serve a kind or, if none is named, any kind of its API.
// It is nil if there is no such release.
func removal(kind schema.GroupVersionKind) (removed *version.Version, known bool) {
	for name := range scheme.Scheme.KnownTypes(kind.GroupVersion()) {
		if kind.Kind != "" && name != kind.Kind {
			continue
		}
		known = true
		object, _ := scheme.Scheme.New(kind.GroupVersion().WithKind(name))
		mortal, ok := object.(interface{ APILifecycleRemoved() (major, minor int) })
		if !ok {
			continue
		}
		major, minor := mortal.APILifecycleRemoved()
		release := version.MajorMinor(uint(major), uint(minor)) //nolint:gosec // Releases are positive.
		if removed == nil || release.GreaterThan(removed) {
			removed = release
		}
	}
	return removed, known
}

func (l *logbook) complaints() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.missing)
}

func (l *Local) complaints() (log []string) {
	for _, m := range l.members {
		log = append(log, m.log.complaints()...)
	}
	return log
}

// Hint implements [Operator].
func (l *Local) Hint() string { return stubHint(l.complaints()) }

// Hint implements [Operator].
func (d *Deployed) Hint() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	if hint := d.Entrance.hint(); hint != "" && d.hasRun {
		return hint
	}
	return stubHint(d.log.complaints())
}
