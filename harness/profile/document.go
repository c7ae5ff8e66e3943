package profile

import "time"

// The types in this file are settle.yaml as it is written. The decoder and the
// JSON Schema both follow their tags.

type (
	// template is text that may hold runtime variables.
	template string
	// expression is CEL, in which no variable is expanded.
	expression string
	// list is a list of strings; one string stands for a list of one.
	list []string
	// patch is a JSON merge patch.
	patch []byte
)

type document struct {
	APIVersion string                   `json:"apiVersion" jsonschema:"required,enum=settle/v1" doc:"The version of this file's format."`
	Kind       string                   `json:"kind" jsonschema:"required,enum=Profile" doc:"Always Profile."`
	Operator   operatorSpec             `json:"operator" jsonschema:"required" doc:"How to run the operator under test."`
	Setup      setupSpec                `json:"setup" doc:"What the cluster holds before the first step."`
	Components map[string]componentSpec `json:"components" doc:"What can be installed and uninstalled, by name."`
	Bounds     boundsSpec               `json:"bounds" doc:"What counts as coming to rest."`
	Accept     []acceptSpec             `json:"accept" doc:"Known findings that do not fail a run."`
	Edits      []editSpec               `json:"edits" doc:"Values for the fields that explore edits, and fields that it leaves alone."`

	APIServer apiServerSpec `json:"apiServer" doc:"Flags and feature gates of settle's own API server."`
	operandsSpec
}

type processSpec struct {
	Command  []template          `json:"command" doc:"The program and its arguments. It runs in the profile's folder, without a shell."`
	Env      map[string]template `json:"env" doc:"Environment variables."`
	Metrics  template            `json:"metrics" doc:"The http or https URL of the Prometheus metrics."`
	Health   template            `json:"health" doc:"A URL that answers 200 once the process has started."`
	Webhooks *webhooksSpec       `json:"webhooks" doc:"The webhook server of the process."`
}

type webhooksSpec struct {
	Manifests list     `json:"manifests" doc:"Where to find the admission webhook configurations to route to the process."`
	Port      template `json:"port" doc:"The port that the server listens on. Default: 9443."`
}

type operatorSpec struct {
	processSpec
	From       *fromSpec              `json:"from" doc:"What the project ships, from which the arguments, environment, files, permissions, webhooks and CRDs are taken."`
	Args       []template             `json:"args" doc:"Further arguments. One in the form --name=value replaces the shipped flag of that name."`
	Build      []template             `json:"build" doc:"A command that runs once, before any cluster starts, in your environment."`
	Copy       map[string]string      `json:"copy" doc:"Writable copies: a path under the scratch folder or an absolute one in the Pod, and the file or folder to copy there."`
	Processes  map[string]processSpec `json:"processes" doc:"Further processes that cooperate with the operator, by name."`
	Versions   map[string]versionSpec `json:"versions" doc:"Older versions to upgrade from, by name."`
	RBAC       *rbacSpec              `json:"rbac" doc:"Runs the operator under its own permissions."`
	Pod        *podSpec               `json:"pod" doc:"Lets the operator see what it sees in a Pod, in a private network."`
	FixedPorts bool                   `json:"fixedPorts" doc:"Allows one instance at a time. Implied by a literal port in metrics, health or webhooks."`
	Deploy     *deploySpec            `json:"deploy" doc:"Deploys the operator in the cluster, instead of running a command."`
}

type versionSpec struct {
	Command []template          `json:"command" doc:"Default: the operator's command."`
	Env     map[string]template `json:"env" doc:"Merged over the operator's variables."`
	CRDs    list                `json:"crds" doc:"CRDs that replace those of the same name in setup."`
}

type rbacSpec struct {
	Manifests      list   `json:"manifests" jsonschema:"required" doc:"Where to find the service accounts, roles and bindings."`
	ServiceAccount string `json:"serviceAccount" doc:"As namespace/name. Default: the only one in the manifests."`
}

type deploySpec struct {
	Images        list   `json:"images" doc:"Local images to load into the cluster."`
	Manifests     list   `json:"manifests" jsonschema:"required" doc:"Everything that deploys the operator."`
	Deployment    string `json:"deployment" doc:"As namespace/name. Default: the only one in the manifests."`
	MetricsPort   int    `json:"metricsPort" doc:"The container's metrics port."`
	MetricsScheme string `json:"metricsScheme" jsonschema:"enum=http,enum=https" doc:"Default: http."`
	Direct        bool   `json:"direct" doc:"Has the Pod call the API server itself, and not through settle. Less is checked."`
}

type setupSpec struct {
	CRDs          list          `json:"crds" doc:"Files, folders or kustomizations. Only the CRDs in them are used."`
	StubCRDs      []stubSpec    `json:"stubCRDs" doc:"Foreign kinds that the operator needs, served without a schema."`
	Objects       list          `json:"objects" doc:"Files, folders or kustomizations whose objects are created first."`
	Neighbours    list          `json:"neighbours" doc:"Add-ons that settle stands in for: cert-manager, openshift-service-ca, openshift-owner-references."`
	Pods          []podRuleSpec `json:"pods" doc:"Pods that the simulated node keeps in a state. The last entry that matches decides."`
	StandInImages list          `json:"standInImages" doc:"Workload images that a stand-in replaces on a cluster with nodes."`
}

type stubSpec struct {
	Group   string `json:"group" jsonschema:"required" doc:"The API group."`
	Version string `json:"version" jsonschema:"required" doc:"The version to serve. Repeat the entry to serve another."`
	Kind    string `json:"kind" jsonschema:"required" doc:"The kind."`
	Scope   string `json:"scope" jsonschema:"enum=Namespaced,enum=Cluster" doc:"Default: Namespaced."`
	Plural  string `json:"plural" doc:"Default: the English plural of the kind, in lower case."`
	Status  bool   `json:"status" doc:"Serves the status subresource, so that only a write to it changes the status."`
}

type componentSpec struct {
	Target      *targetSpec `json:"target" doc:"The object that the patches change and ready inspects. Default with a manifest: its first object that is not a Namespace."`
	Install     patch       `json:"install" doc:"The merge patch that installs the component."`
	Uninstall   patch       `json:"uninstall" doc:"The merge patch that removes it."`
	Unmanaged   patch       `json:"unmanaged" doc:"The merge patch that makes the operator leave it alone."`
	Manifest    list        `json:"manifest" doc:"Objects that are created to install it and deleted to remove it, instead of patches."`
	Namespace   string      `json:"namespace" doc:"Moves the namespaced objects of manifest there."`
	Ready       expression  `json:"ready" doc:"A CEL condition on the target, which is named object."`
	UserObjects list        `json:"userObjects" doc:"Objects that are planted once it is ready, and must survive."`
	Requires    list        `json:"requires" doc:"Components that must be installed whenever this one is."`
	Conflicts   list        `json:"conflicts" doc:"Components that are never installed together with this one."`
}

type targetSpec struct {
	APIVersion string `json:"apiVersion" jsonschema:"required" doc:"The object's group and version."`
	Kind       string `json:"kind" jsonschema:"required" doc:"The object's kind."`
	Namespace  string `json:"namespace" doc:"Needed only where two objects share a name."`
	Name       string `json:"name" jsonschema:"required" doc:"The object's name."`
}

type boundsSpec struct {
	SettleWithin *time.Duration `json:"settleWithin" doc:"The deadline of one step. Default: 60s."`
	MaxChanges   *int           `json:"maxChanges" doc:"How often one object may change in one step. Default: 6."`
	QuietFor     *time.Duration `json:"quietFor" doc:"The silence that counts as rest where there are no metrics. Default: 10s."`
	MaxNoOpRate  *float64       `json:"maxNoOpRate" doc:"Writes that change nothing, per second and object. Default: 1."`
}

type acceptSpec struct {
	Class   string    `json:"class" jsonschema:"required" doc:"The class of the finding."`
	Object  string    `json:"object" jsonschema:"required" doc:"The object as reports name it; * matches any text."`
	Field   string    `json:"field" doc:"Limits the entry to a field and all below it; * matches any text."`
	Error   string    `json:"error" doc:"Limits the entry to findings whose error holds this text; * matches any text."`
	Reason  string    `json:"reason" jsonschema:"required" doc:"Why the finding is acceptable."`
	Expires time.Time `json:"expires" doc:"The last day on which the entry holds, as YYYY-MM-DD."`
}
