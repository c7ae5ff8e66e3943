package profile

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Isolation says whether each instance of the operator gets a private network and mounts.
type Isolation string

// The degrees of isolation.
const (
	// IsolationPreferred isolates where the system grants it, and says so where it does not.
	IsolationPreferred Isolation = "preferred"
	// IsolationRequired refuses to run where the system does not grant it.
	IsolationRequired Isolation = "required"
	// IsolationNone keeps the host's network and mounts.
	IsolationNone Isolation = "none"
)

// Pod is the Pod in which the operator believes itself to run.
type Pod struct {
	Namespace, Name string
	// ServiceAccount is the account of [RBAC], or empty.
	ServiceAccount string
	Image          string
	Labels         map[string]string
	Isolation      Isolation
}

type podSpec struct {
	Isolation string            `json:"isolation" jsonschema:"enum=preferred,enum=required,enum=none" doc:"Gives each instance a private network, and the service account's files. Default: preferred, which does so where Linux grants namespaces."`
	Name      string            `json:"name" doc:"Default: operator."`
	Namespace string            `json:"namespace" doc:"Default: that of rbac's service account, or else default."`
	Image     string            `json:"image" doc:"The image that the Pod names. Nothing pulls it."`
	Labels    map[string]string `json:"labels" doc:"The Pod's labels."`
}

func (r resolver) pod(at field, spec *podSpec, rbac *RBAC) *Pod {
	if spec == nil {
		return nil
	}
	var accountNamespace, account string
	if rbac != nil {
		accountNamespace, account, _ = strings.Cut(rbac.ServiceAccount, "/")
	}
	pod := &Pod{
		Namespace: cmp.Or(spec.Namespace, accountNamespace, "default"), Name: cmp.Or(spec.Name, mainProcess), ServiceAccount: account,
		Image: cmp.Or(spec.Image, "operator.invalid/operator:latest"), Labels: spec.Labels,
		Isolation: cmp.Or(Isolation(spec.Isolation), IsolationPreferred),
	}
	r.check(at.child("name"), pod.Name, validation.IsDNS1123Label)
	r.check(at.child("namespace"), pod.Namespace, validation.IsDNS1123Label)
	for _, key := range keysInOrder(r.source, at.child("labels"), spec.Labels) {
		r.check(at.child("labels").child(key), key, validation.IsQualifiedName)
		r.check(at.child("labels").child(key), spec.Labels[key], validation.IsValidLabelValue)
	}
	if accountNamespace != "" && accountNamespace != pod.Namespace {
		r.failf(at.child("namespace"), "must be %s, where the service account of rbac is", accountNamespace)
	}
	return pod
}

// check applies one of Kubernetes' rules to a value.
func (r resolver) check(at field, value string, rule func(string) []string) {
	if faults := rule(value); len(faults) > 0 {
		r.failf(at, "%.80q: %s", value, faults[0])
	}
}
