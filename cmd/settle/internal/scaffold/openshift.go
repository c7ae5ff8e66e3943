package scaffold

import (
	_ "embed"
	"slices"

	"github.com/settle-harness/settle/cmd/settle/internal/scaffold/gobuild"
	"github.com/settle-harness/settle/cmd/settle/internal/scaffold/samples"
	"github.com/settle-harness/settle/harness/manifest"
	"github.com/settle-harness/settle/harness/profile"
)

// openShiftSettings are the least of the objects that describe every OpenShift cluster.
//
//go:embed openshift.yaml
var openShiftSettings []byte

const openShiftConfig = "config.openshift.io"

// addOpenShift supplies the settings of OpenShift that the operator may read, once it has needed any of their kinds.
func (t *trial) addOpenShift() {
	const name = "openshift"
	if slices.ContainsFunc(t.Objects, func(c *component) bool { return c.Name == name }) {
		return
	}
	settings := &component{Name: name, Sample: &samples.Sample{Origin: "what every OpenShift cluster has"}}
	t.Objects = slices.Insert(t.Objects, 0, settings)
	objects, _ := manifest.Parse(name, openShiftSettings) // They are settle's own.
	for _, object := range objects {
		kind := object.GroupVersionKind()
		if kind.Group == openShiftConfig {
			if t.Source != nil && t.resource(kind.Group, kind.Kind) == "" {
				continue
			}
			t.addKind(kind.GroupVersion(), gobuild.Kind{Name: kind.Kind, Cluster: true})
		}
		settings.Sample.Unfiled = append(settings.Sample.Unfiled, object)
	}
	if !slices.Contains(t.Neighbours, profile.ServiceCA) {
		t.Neighbours = append(t.Neighbours, profile.ServiceCA)
	}
}
