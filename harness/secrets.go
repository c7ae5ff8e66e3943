package harness

import (
	"maps"
	"os"
	"slices"

	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
)

// learnProfile tells the secrets what a profile names, and which credentials its manifests and settle's
// environment hold. Those of a command are learned when it runs.
func learnProfile(secrets *record.Secrets, p *profile.Profile) {
	secrets.Publish(slices.Collect(maps.Keys(p.Operator.Versions))...)
	objects := slices.Concat(p.Setup.CRDs, p.Setup.Objects)
	if p.Operator.Deploy != nil {
		objects = append(objects, p.Operator.Deploy.Objects...)
	}
	if p.Operator.Pod != nil {
		objects = append(objects, p.Operator.Pod.Objects...)
	}
	for _, c := range p.Components {
		secrets.Publish(c.Name)
		target := trace.Ref{Kind: c.Target.Kind, Namespace: c.Target.Namespace, Name: c.Target.Name}
		for _, patch := range [][]byte{c.Install, c.Uninstall, c.Unmanaged} {
			secrets.LearnJSON(target, patch)
		}
		objects = slices.Concat(objects, c.Manifest, c.UserObjects)
	}
	secrets.LearnObjects(objects...)
	secrets.LearnEnvironment(os.Environ())
}
