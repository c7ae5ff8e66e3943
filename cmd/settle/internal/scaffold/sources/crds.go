package sources

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/settle-harness/settle/cmd/settle/internal/scaffold/survey"
	"github.com/settle-harness/settle/harness/manifest/release"
)

var crdName = regexp.MustCompile(`^[a-z0-9]+(\.[a-z0-9-]+)+$`)

// crdSet is the CRDs of one folder or chart.
type crdSet struct {
	paths, names []string
	isChart      bool
	size         int
}

// findCRDs returns the sets of CRDs that have a wanted one, the best first.
func findCRDs(p *survey.Project, wanted func(name string) bool) (sets []crdSet) {
	folders := byFolder(p.Manifests)
	for _, dir := range slices.Sorted(maps.Keys(folders)) {
		var set crdSet
		var files []survey.Manifest
		for _, m := range folders[dir] {
			names := slices.DeleteFunc(slices.Clone(m.Names), func(name string) bool { return !crdName.MatchString(name) || !wanted(name) })
			if m.Holds(release.CRDKind) && len(names) > 0 && !m.Holds(workloadKinds...) && survey.Mentions(m.Path, "patch", "patches") == 0 {
				files, set.names, set.size = append(files, m), append(set.names, names...), set.size+m.Size
			}
		}
		if len(files) == 0 || survey.ForDevelopers(dir) || survey.Mentions(dir, "external") > 0 {
			continue
		}
		set.names, set.paths = slices.Compact(slices.Sorted(slices.Values(set.names))), shortest(p, files, folders)
		if files[0].Chart != "" {
			set.paths, set.isChart = []string{files[0].Chart}, true
		}
		sets = append(sets, set)
	}
	generated := func(set crdSet) int {
		return survey.Mentions(set.paths[0], "bases", "crd", "crds") - 2*survey.Mentions(set.paths[0], "json", "jsonnet")
	}
	slices.SortStableFunc(sets, func(a, b crdSet) int {
		return cmp.Or(len(b.names)-len(a.names), generated(b)-generated(a), weigh(path.Dir(b.paths[0]))/25-weigh(path.Dir(a.paths[0]))/25, a.size-b.size)
	})
	return sets
}

var switchesOn = regexp.MustCompile(`(?i)^(enabled?|create|install|(install|create|include|enable)crds?|crds?)$`)

// crdValues returns values that turn on each switch of a chart which is off and is about CRDs, or nil.
func crdValues(chart string) json.RawMessage {
	var defaults map[string]any
	_ = yaml.Unmarshal(survey.Text(filepath.Join(chart, "values.yaml")), &defaults) // The chart has been rendered with them.
	values := map[string]any{}
	var visit func(at []string, value any)
	visit = func(at []string, value any) {
		fields, _ := value.(map[string]any)
		for key, child := range fields {
			next := append(slices.Clone(at), key)
			if child == false && switchesOn.MatchString(key) && strings.Contains(strings.ToLower(strings.Join(next, ".")), "crd") {
				_ = unstructured.SetNestedField(values, true, next...) // Each part of the path is a mapping.
			}
			visit(next, child)
		}
	}
	visit(nil, defaults)
	if len(values) == 0 {
		return nil
	}
	encoded, _ := json.Marshal(values) //nolint:errchkjson // It holds only mappings and booleans.
	return encoded
}
