package verdict

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/settle-harness/settle/harness/trace"
)

// noteCRD adds one change, and the fields that it left, to the scenario's account of a CRD.
func (s *Scenario) noteCRD(c *trace.Change, fields map[trace.Path]string) {
	i := slices.IndexFunc(s.CRDs, func(crd CRD) bool { return crd.Name == c.Object.Name })
	if i < 0 {
		i, s.CRDs = len(s.CRDs), append(s.CRDs, CRD{Name: c.Object.Name})
	}
	crd := &s.CRDs[i]
	crd.Changes++
	if version := crdVersion(fields); !slices.Contains(crd.Versions, version) {
		crd.Versions = append(crd.Versions, version)
	}
	for _, f := range c.Fields {
		if c.Op == trace.Updated && !slices.Contains(crd.Paths, f.Path) {
			crd.Paths = append(crd.Paths, f.Path)
		}
	}
}

func crdVersion(fields map[trace.Path]string) CRDVersion {
	var version CRDVersion
	if generator := fields["metadata.annotations[controller-gen.kubebuilder.io/version]"]; generator != "" {
		version.ControllerGen = trace.Show(generator)
	}
	var served []string
	schemas := xxhash.New()
	for _, path := range slices.Sorted(maps.Keys(fields)) {
		rest, ok := strings.CutPrefix(string(path), "spec.versions[")
		name, field, _ := strings.Cut(rest, "].")
		switch value := fields[path]; {
		case !ok:
		case field == "served" && value == "true":
			served = append(served, name)
		case field == "storage" && value == "true":
			version.Storage = name
		case field == "schema":
			_, _ = schemas.WriteString(value)
		}
	}
	version.Served, version.SchemaHash = strings.Join(served, ","), fmt.Sprintf("%08x", schemas.Sum64()>>32)
	return version
}
