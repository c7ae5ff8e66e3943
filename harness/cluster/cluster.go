// Package cluster describes the cluster that an operator is tested on. The packages envtest, kind and
// existing each hold a [Provider] of one.
package cluster

import (
	"context"
	"errors"

	"k8s.io/client-go/rest"

	"github.com/settle-harness/settle/harness/cluster/catalog"
	"github.com/settle-harness/settle/harness/record"
)

// Backend names a way to get a cluster.
type Backend string

// The backends.
const (
	// Envtest is an API server and etcd, run from settle's own binary or from KUBEBUILDER_ASSETS.
	Envtest Backend = "envtest"
	// Kind is a kind cluster on Docker or Podman.
	Kind Backend = "kind"
	// Existing is a context of the user's kubeconfig.
	Existing Backend = "existing"
)

// Options selects a cluster. The zero value is envtest.
type Options struct {
	Backend Backend
	// Context names the kubeconfig context for [Existing]. It has no default.
	Context string
	// KindName is a kind cluster to reuse, or to create under that name, and KindImage its node image.
	KindName, KindImage string
	// WebhookHost is the address at which the cluster reaches this machine. By default it is the
	// gateway of a cluster in local containers, and otherwise loopback.
	WebhookHost string
	// Keep leaves the cluster as the last scenario left it.
	Keep bool
}

// Validate checks that the options fit together.
func (o Options) Validate() error {
	switch {
	case (o.Backend == Existing) != (o.Context != ""):
		return errors.New("--backend existing and --context NAME go together: settle never uses the current context")
	case o.Backend != Kind && o.KindName+o.KindImage != "":
		return errors.New("--kind-name and --kind-image need --backend kind")
	}
	return nil
}

// Capabilities is what the clusters of a backend can do.
type Capabilities struct {
	// RunsPods is false where the node is simulated, so that no container runs.
	RunsPods bool
	// Multiple means that each start gives another cluster, so that scenarios can run side by side.
	Multiple bool
	// OutlivesSettle means that a kept cluster stays up when settle ends.
	OutlivesSettle bool
	// BackdatesCRDs means that a CRD's status may be set back, which spares its first objects a delay.
	BackdatesCRDs bool
}

// Provider starts the clusters of one backend.
type Provider interface {
	// Capabilities says what a cluster with those options can do, or why there can be none.
	Capabilities(Options) (Capabilities, error)
	// Start starts a cluster, or connects to one.
	Start(context.Context, Options, Host) (*Cluster, error)
}

// Host is what a provider may use of this machine.
type Host struct {
	// Dir is a private folder that the Watchdog removes.
	Dir, LogDir string
	// Secrets keeps credentials out of the logs.
	Secrets  *record.Secrets
	Watchdog Watchdog
	// APIServerFlags, each as name=value, are for an API server that runs on this machine.
	APIServerFlags []string
}

// Watchdog cleans up however settle ends.
type Watchdog interface {
	// Kill ends a process group that is in its care.
	Kill(group int)
	// OnExit has it run a command when it ends.
	OnExit(argv []string) error
}

// Cluster is a running cluster.
type Cluster struct {
	Driver

	// Config has an administrator's rights.
	Config *rest.Config
	// Own means that settle made the cluster, so that nothing in it belongs to anybody else.
	Own bool
	// WebhookHost is the address at which the cluster reaches this machine, unless that is loopback.
	WebhookHost string
	// Kubeconfig is an administrator's kubeconfig file, if settle wrote one.
	Kubeconfig string
	// Access tells a user how to reach the cluster if it is kept.
	Access string
}

// Driver is the part of a running cluster that depends on its backend.
type Driver interface {
	// Controllers returns those that the cluster lacks, not yet running. They know the kinds in the catalog.
	Controllers(kinds *catalog.Catalog) []Controller
	// ProvideImages loads local images into the nodes, and lets a pause image stand in for others.
	ProvideImages(ctx context.Context, local, standIns []string) error
	// Err returns an error once a process of the control plane has ended.
	Err() error
	// ExportLogs saves the logs that are not written as the cluster runs.
	ExportLogs(dir string) error
	// Stop ends what the provider started.
	Stop() error
}

// Untouched is the [Driver] of a cluster that needs nothing. Other drivers embed it.
type Untouched struct{}

// Controllers implements [Driver].
func (Untouched) Controllers(*catalog.Catalog) []Controller { return nil }

// ProvideImages implements [Driver].
func (Untouched) ProvideImages(context.Context, []string, []string) error { return nil }

// Err implements [Driver].
func (Untouched) Err() error { return nil }

// ExportLogs implements [Driver].
func (Untouched) ExportLogs(string) error { return nil }

// Stop implements [Driver].
func (Untouched) Stop() error { return nil }
