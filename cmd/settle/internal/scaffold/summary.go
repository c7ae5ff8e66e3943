package scaffold

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/internal/lists"
	"github.com/settle-harness/settle/internal/words"
)

// decisions says what is in the profile, and why.
func (d *draft) decisions() (all []Decision) {
	add := func(topic, format string, args ...any) {
		all = append(all, Decision{topic, fmt.Sprintf(format, args...)})
	}
	if s := d.Source; s != nil {
		add("manifests", "%s", s)
		parts := []string{words.Count(len(s.CRDs), "CRD")}
		if s.CRDPaths != nil {
			parts[0] += " from " + commonFolder(s.CRDPaths)
		}
		if port := s.Release.Webhooks(s.Workload).Port; port != 0 && !slices.Contains(d.Ignore, profile.IgnoreWebhooks) {
			parts = append(parts, fmt.Sprintf("webhooks on port %d", port))
		}
		if !slices.Contains(d.Ignore, profile.IgnoreRBAC) {
			parts = append(parts, "the permissions of "+s.Workload.Account())
		}
		add("takes", "%s", strings.Join(parts, "; "))
	}
	if d.builds {
		text := strings.TrimSuffix("./"+path.Join(d.program.Module, d.program.Package), "/.")
		if origins := d.program.Build().Origins; len(origins) > 0 {
			text += ", with the flags of " + strings.Join(origins, " and ")
		}
		add("build", "the package %s", text)
	}
	if len(d.Copy) > 0 {
		add("files", "%s, as in %s", strings.Join(slices.Sorted(maps.Keys(d.Copy)), ", "), d.program.Image.Dockerfile)
	}
	if d.Metrics != "" {
		add("metrics", "%s", d.Metrics)
	}
	all = append(all, d.mended...)
	for _, c := range d.Objects {
		add("setup", "%s, from %s", c.Name, c.Sample.Origin)
	}
	spare := map[string][]string{}
	for _, c := range d.Components {
		switch c.Off {
		case "":
			add("component", "%s", c.describe())
		case tooMany, untried, onlyRead:
			spare[c.Off] = append(spare[c.Off], c.Name)
		}
	}
	for _, why := range slices.Sorted(maps.Keys(spare)) {
		add("left out", "%s: %s", strings.Join(spare[why], ", "), why)
	}
	if len(d.Absent) > 0 {
		add("operands", "%s: dialled by the operator, and declared absent", strings.Join(d.Absent, ", "))
	}
	return all
}

func commonFolder(paths []string) string {
	if len(paths) == 1 {
		return paths[0]
	}
	return path.Dir(paths[0])
}

func (c *component) describe() string {
	text := c.Name + ", from " + c.Sample.Origin
	if c.Switch != nil {
		text = c.Name + ", a switch of the " + c.Sample.Kind.Kind
	}
	if len(c.requires) > 0 {
		text += "; it requires " + strings.Join(c.Requires(), " and ")
	}
	return text
}

// allNeeds says what only a maintainer can supply.
func (d *draft) allNeeds() []string {
	needs := slices.Clone(d.needs)
	if d.builds && len(d.program.Build().Unset) > 0 {
		needs = append(needs, "values in operator.build for what the project's own build computes: -X "+strings.Join(d.program.Build().Unset, ", -X "))
	}
	if d.Metrics == "" {
		needs = append(needs, "operator.metrics, if it has those of controller-runtime or client-go: without them each step waits ten seconds")
	}
	var reasons []string
	lacking := map[string][]string{}
	for _, c := range d.Components {
		if !slices.Contains([]string{"", tooMany, untried, onlyRead}, c.Off) {
			reasons, lacking[c.Off] = append(reasons, c.Off), append(lacking[c.Off], c.Name)
		}
	}
	for _, why := range lists.Unique(reasons) {
		needs = append(needs, fmt.Sprintf("what is lacking for %s: %s", strings.Join(lacking[why], ", "), comment(why)))
	}
	if len(d.Absent) > 0 {
		needs = append(needs, "mocks or execs, to test what the operator does once its operands answer")
	}
	return needs
}
