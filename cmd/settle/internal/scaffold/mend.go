package scaffold

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/settle-harness/settle/cmd/settle/internal/scaffold/gobuild"
	"github.com/settle-harness/settle/cmd/settle/internal/scaffold/samples"
	"github.com/settle-harness/settle/cmd/settle/internal/scaffold/sources"
	"github.com/settle-harness/settle/harness/profile"
)

// mend changes the draft in the first way that may solve a problem with the operator's start. It reports whether there was one.
func (t *trial) mend(ctx context.Context, p *problem) bool {
	return t.dropFlag(p) || t.addKinds(ctx, p, false) || t.addNamespace(p) || t.setNamespace(p) || t.addKinds(ctx, p, true) ||
		t.dropProbes(p) || t.dropWebhooks(p) || t.dropRBAC(p)
}

var refusedFlag = regexp.MustCompile(`(?i)flag provided but not defined|unknown (long )?flag|unexpected argument|unrecognized (option|argument)|invalid (boolean )?value|usage( of .*)?:`)

// dropFlag takes back an argument of the draft's own that the program does not know, or all if it does not say which.
func (t *trial) dropFlag(p *problem) bool {
	// A long list of flags may have pushed the complaint out of the log's end.
	listsFlags := strings.Contains(p.text, "(default ")
	if len(t.Args) == 0 || p.up || !refusedFlag.MatchString(p.text) && !listsFlags {
		return false
	}
	kept := slices.DeleteFunc(slices.Clone(t.Args), func(arg string) bool {
		return regexp.MustCompile(`(defined|flag|argument|option)s?:? '?-+` + regexp.QuoteMeta(profile.FlagName(arg)) + `\b`).MatchString(p.text)
	})
	if len(kept) == len(t.Args) {
		kept = nil
	}
	t.Args = kept
	for variable, url := range map[string]*string{"${METRICS_PORT}": &t.Metrics, "${HEALTH_PORT}": &t.Health} {
		if strings.Contains(*url, variable) && !strings.Contains(strings.Join(kept, " "), variable) {
			*url = ""
		}
	}
	return true
}

// addKinds supplies the missing kinds that a problem names or, with all, any that the log does. A log also
// names kinds that the operator merely looks for, and to supply those would change what it does.
func (t *trial) addKinds(ctx context.Context, p *problem, all bool) (added bool) {
	for _, missing := range p.missing {
		if !all && !strings.Contains(p.text, cmp.Or(missing.Kind, missing.Group)) {
			continue
		}
		defined := t.program.Kinds(ctx, missing.GroupVersion())
		if missing.Kind != "" {
			i := slices.IndexFunc(defined, func(k gobuild.Kind) bool { return k.Name == missing.Kind })
			if i < 0 {
				defined, i = []gobuild.Kind{{Name: missing.Kind, Cluster: seemsClusterWide(missing)}}, 0
			}
			defined = defined[i : i+1]
		}
		for _, kind := range defined {
			if missing.Kind != "" || t.resource(missing.Group, kind.Name) != "" {
				added = t.addKind(missing.GroupVersion(), kind) || added
			}
		}
		if added && missing.Group == openShiftConfig {
			t.addOpenShift()
		}
	}
	return added
}

func (t *trial) resource(group, kind string) string {
	if t.Source == nil {
		return ""
	}
	return t.Source.Resource(group, kind)
}

var clusterWide = regexp.MustCompile(`^Cluster[A-Z]|Class\.|\.(config|console|oauth|security|user)\.openshift\.io$`)

// seemsClusterWide goes by the name of a kind whose Go type is not at hand.
func seemsClusterWide(kind schema.GroupVersionKind) bool {
	return clusterWide.MatchString(kind.GroupKind().String())
}

// addKind takes the real CRD if the project has it, and else makes a stub.
func (t *trial) addKind(api schema.GroupVersion, kind gobuild.Kind) bool {
	own := func(choice []*component) bool {
		return choice[0].Sample.Kind.GroupKind == api.WithKind(kind.Name).GroupKind()
	}
	if slices.ContainsFunc(t.choices, own) {
		return false
	}
	if file := sources.CRDFile(t.project, api.Group, kind.Name); file != "" {
		if slices.Contains(t.CRDs, file) {
			return false
		}
		t.CRDs = append(slices.Clone(t.CRDs), file)
		t.note("kind", "%s.%s, which the operator needs, from %s", kind.Name, api.Group, file)
		return true
	}
	next := stub{Group: api.Group, Version: api.Version, Kind: kind.Name, Plural: t.resource(api.Group, kind.Name), Cluster: kind.Cluster, Status: kind.Status}
	if next.Plural == strings.ToLower(kind.Name)+"s" {
		next.Plural = ""
	}
	for _, earlier := range t.Stubs {
		if earlier.Group == next.Group && earlier.Kind == next.Kind {
			next.Cluster, next.Status = earlier.Cluster, earlier.Status
		}
	}
	if slices.Contains(t.Stubs, next) {
		return false
	}
	t.Stubs = append(t.Stubs, next)
	t.note("kind", "%s.%s, which the operator needs, as a stub", kind.Name, api.Group)
	return true
}

var missingNamespace = regexp.MustCompile(`namespaces \\?"([a-z0-9-]+)\\?" not found`)

// addNamespace makes a namespace that the operator takes for granted.
func (t *trial) addNamespace(p *problem) bool {
	match := missingNamespace.FindStringSubmatch(p.text)
	if match == nil {
		return false
	}
	name := "namespace." + match[1]
	if slices.ContainsFunc(t.Objects, func(c *component) bool { return c.Name == name }) {
		return false
	}
	namespace := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Namespace"}}
	namespace.SetName(match[1])
	sample := &samples.Sample{Origin: "the operator's complaint that it is missing", Unfiled: []profile.Object{namespace}}
	t.Objects = slices.Insert(t.Objects, 0, &component{Name: name, Sample: sample})
	return true
}

var namespaceVariable = regexp.MustCompile(`\b[A-Z0-9_]*NAMESPACE\b`)

// setNamespace fills in a variable for a namespace that the manifests leave out, or leave empty for whoever installs them.
func (t *trial) setNamespace(p *problem) (set bool) {
	shipped, _ := t.settings()
	names := namespaceVariable.FindAllString(p.text, -1)
	if names == nil && strings.Contains(strings.ToLower(p.text), "namespace") {
		names = slices.DeleteFunc(slices.Sorted(maps.Keys(shipped)), func(name string) bool {
			return !namespaceVariable.MatchString(name) || strings.Contains(name, "WATCH")
		})
	}
	for _, name := range names {
		if _, given := t.Env[name]; given || shipped[name] != "" {
			continue
		}
		t.Env[name], set = cmp.Or(t.watched, "default"), true
		t.note("variable", "%s=%s, without which the operator fails", name, t.Env[name])
	}
	return set
}

func (t *trial) dropProbes(p *problem) bool {
	switch {
	case t.Health != "" && strings.Contains(p.text, "is not healthy yet"):
		t.Health = ""
		t.note("health", "left out, since the readiness probe does not pass here")
	case t.Metrics != "" && strings.Contains(p.text, "the metrics of"):
		t.Metrics = ""
	default:
		return false
	}
	return true
}

func (t *trial) dropWebhooks(p *problem) bool {
	if !strings.Contains(p.text, "does not serve its webhooks") {
		return false
	}
	if t.Admission != "" {
		t.Admission = ""
	} else if !t.ignore(profile.IgnoreWebhooks) {
		return false
	}
	t.need("what makes the operator serve its webhooks: it did not, so the profile leaves them out")
	return true
}

func (t *trial) dropRBAC(p *problem) bool {
	if p.up || !strings.Contains(p.text, "is forbidden") || !t.ignore(profile.IgnoreRBAC) {
		return false
	}
	_, refusal, _ := strings.Cut(p.text, "is forbidden: ")
	refusal, _, _ = strings.Cut(refusal, "\n")
	t.need("the permissions to start with: the shipped ones are too few, so it runs with all of them. %s", comment(refusal))
	return true
}

func (t *trial) ignore(part string) bool {
	if t.Source == nil || slices.Contains(t.Ignore, part) {
		return false
	}
	t.Ignore = append(t.Ignore, part)
	return true
}
