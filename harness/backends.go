package harness

import (
	"cmp"
	"fmt"

	"github.com/settle-harness/settle/harness/cluster"
	"github.com/settle-harness/settle/harness/cluster/envtest"
	"github.com/settle-harness/settle/harness/cluster/existing"
	"github.com/settle-harness/settle/harness/cluster/kind"
	"github.com/settle-harness/settle/harness/profile"
)

var providers = map[cluster.Backend]cluster.Provider{
	"": envtest.Provider{}, cluster.Envtest: envtest.Provider{}, cluster.Kind: kind.Provider{}, cluster.Existing: existing.Provider{},
}

// Capabilities returns what the chosen cluster can do, or why it cannot run the profile. It starts nothing.
func Capabilities(p *profile.Profile, o cluster.Options) (cluster.Capabilities, error) {
	provider, known := providers[o.Backend]
	if !known {
		return cluster.Capabilities{}, fmt.Errorf("unknown backend %q: choose envtest, kind or existing", o.Backend)
	}
	capabilities, err := provider.Capabilities(o)
	err = cmp.Or(o.Validate(), err)
	if err == nil && p.Operator.Deploy != nil && !capabilities.RunsPods {
		err = fmt.Errorf("%s: operator.deploy needs a cluster that runs pods: use --backend kind or existing", p.Path)
	}
	if _, own := provider.(envtest.Provider); err == nil && !own && len(p.APIServerFlags) > 0 {
		err = fmt.Errorf("%s: apiServer configures the API server of --backend envtest; set up that of any other cluster yourself, and leave it out", p.Path)
	}
	if err != nil {
		return cluster.Capabilities{}, err
	}
	return capabilities, nil
}
