// Package profile reads settle.yaml, which says how to run an operator, what the
// cluster holds beforehand and which components can be installed.
//
// [Load] checks the whole file and reads every manifest that it names, so a
// mistake shows before any cluster starts.
package profile

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/settle-harness/settle/harness/cluster/pods"
	"github.com/settle-harness/settle/harness/trace"
)

// Current names the version that the operator's own settings describe.
const Current = "current"

// Object is a Kubernetes object from a manifest. Objects are shared within a
// profile: copy one before changing it.
type Object = *unstructured.Unstructured

// Profile is a loaded settle.yaml, with its defaults filled in.
type Profile struct {
	// Path is the absolute path of the file, and Dir that of its folder.
	Path, Dir string
	Operator  Operator
	Setup     Setup
	// Components are in the order of the file.
	Components []Component
	Bounds     trace.Bounds
	Accept     []trace.Accept
	Edits      []EditRule

	Operands Operands
	// APIServerFlags, each as name=value, are added to settle's own. They include the feature gates.
	APIServerFlags []string

	origins map[Object]string
}

// Origin returns where an object of the profile was written: "file:line", or the folder of a
// kustomization and the object's name. It takes the profile's own object, not a copy. For any
// other object it returns the profile's path.
func (p *Profile) Origin(object Object) string {
	return cmp.Or(p.origins[object], p.Path)
}

// Component returns the component of that name.
func (p *Profile) Component(name string) (*Component, bool) {
	for i := range p.Components {
		if p.Components[i].Name == name {
			return &p.Components[i], true
		}
	}
	return nil, false
}

// Process is a program that runs against the cluster. Command, the values of
// Env, Metrics and Health must go through [Expand] exactly once before use.
type Process struct {
	Name    string
	Command []string
	Env     map[string]string
	// Metrics is the URL of the Prometheus metrics, or empty.
	Metrics string
	// Health is a URL that answers 200 once the process has started, or empty.
	Health string
	// Webhooks is nil for a process that serves none.
	Webhooks *Webhooks
}

// Webhooks describes the webhook server of a process.
type Webhooks struct {
	// Configurations are the admission webhook configurations to route to it.
	Configurations []Object
	// Port must go through [Expand] before use.
	Port string
	// AnyCertificate means that the process may serve another certificate than settle's.
	AnyCertificate bool
}

// Operator is the operator under test. Either Command or Deploy is set.
type Operator struct {
	// Process is the main process, named "operator".
	Process
	// Build is a command to run once, before any cluster starts. It must go through [Expand].
	Build []string
	// Copy maps a path under ${SCRATCH}, or an absolute one in the Pod, to the absolute path of what is copied there.
	Copy map[string]string
	// Processes cooperate with the main one. They are in the order of the file.
	Processes []Process
	// Versions always holds [Current].
	Versions map[string]Version
	// RBAC is nil for an operator that runs with every permission.
	RBAC *RBAC
	// Pod is nil for an operator that runs as a plain process of this machine.
	Pod *Pod
	// FixedPorts tells that two instances cannot share a network.
	FixedPorts bool
	Deploy     *Deploy
	// LeftOut says what the project ships with the operator and a run does not test.
	LeftOut []string
}

// Version is one release of the main process, complete with what it inherits.
// Command and the values of Env must go through [Expand] before use.
type Version struct {
	Command []string
	Env     map[string]string
	// CRDs are all the CRDs of a cluster at this version, stubs included.
	CRDs []Object
}

// RBAC holds the permissions that the operator runs under.
type RBAC struct {
	// Objects are service accounts, roles and bindings, after any namespaces of theirs.
	Objects []Object
	// ServiceAccount has the form namespace/name.
	ServiceAccount string
}

// Deploy describes an operator that runs inside the cluster.
type Deploy struct {
	// Images are local images to load into the cluster.
	Images  []string
	Objects []Object
	// Deployment has the form namespace/name.
	Deployment string
	// MetricsPort is the container's metrics port, or zero for none.
	MetricsPort int
	// MetricsScheme is http or https.
	MetricsScheme string
	// Direct means that the operator calls the API server itself, and not through settle.
	Direct bool
}

// Setup is what the cluster holds before the first step.
type Setup struct {
	// CRDs include the generated stubs.
	CRDs    []Object
	Objects []Object
	// Pods are the rules with which the simulated node begins each scenario.
	Pods pods.Rules
	// StandInImages are the workload images that a stand-in replaces on a cluster with nodes.
	StandInImages []string
	// Neighbours are the add-ons that settle stands in for.
	Neighbours []Neighbour
}

// Target identifies an object.
type Target struct {
	APIVersion, Kind, Namespace, Name string
}

// Component is something that can be installed and uninstalled, either by
// patching Target or by creating and deleting Manifest.
type Component struct {
	Name string
	// Origin is where the component was written, such as "settle.yaml:12: components.cache".
	Origin string
	// Target is the object that the patches change and Ready inspects.
	Target Target
	// Install, Uninstall and Unmanaged are JSON merge patches, or nil.
	Install, Uninstall, Unmanaged []byte
	Manifest                      []Object
	// Ready is nil for a component without a condition.
	Ready *Condition
	// UserObjects are planted once the component is ready, and must survive.
	UserObjects         []Object
	Requires, Conflicts []string
}

// CheckVersion returns an error unless the operator has a version of that name.
func (p *Profile) CheckVersion(name string) error {
	if _, ok := p.Operator.Versions[name]; !ok && name != Current {
		return fmt.Errorf("the profile has no operator version %q", name)
	}
	return nil
}
