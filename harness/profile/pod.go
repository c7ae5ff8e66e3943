package profile

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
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
	// Container is the name of its only container.
	Container, Image    string
	Labels, Annotations map[string]string
	Isolation           Isolation
	// Objects are made with the Pod. They are of built-in kinds.
	Objects []Object
	Volumes []Volume
}

// Volume is a folder of the operator's container. It is empty if it has no sources.
type Volume struct {
	// Path is absolute. With a SubPath, it shows only that entry of the volume.
	Path, SubPath string
	Sources       []corev1.VolumeProjection
}

// DefaultAccount is the service account of a Pod whose operator has every permission.
const DefaultAccount = "settle-operator"

// Field returns what the downward API says of the Pod.
func (p *Pod) Field(path string) string {
	section, key, _ := strings.Cut(strings.TrimSuffix(path, "']"), "['")
	switch section {
	case "metadata.name":
		return p.Name
	case "metadata.namespace":
		return p.Namespace
	case "metadata.labels":
		return p.Labels[key]
	case "metadata.annotations":
		return p.Annotations[key]
	case "spec.serviceAccountName":
		return cmp.Or(p.ServiceAccount, DefaultAccount)
	case "status.podIP", "status.podIPs", "status.hostIP", "status.hostIPs":
		return "127.0.0.1"
	case "spec.nodeName":
		return "localhost"
	case "metadata.uid":
		return "00000000-0000-0000-0000-000000000000"
	}
	return ""
}

type podSpec struct {
	Isolation string            `json:"isolation" jsonschema:"enum=preferred,enum=required,enum=none" doc:"Gives each instance a private network, and the service account's files. Default: preferred, which does so where Linux grants namespaces."`
	Name      string            `json:"name" doc:"Default: operator."`
	Namespace string            `json:"namespace" doc:"Default: that of rbac's service account, or else default."`
	Image     string            `json:"image" doc:"The image that the Pod names. Nothing pulls it."`
	Labels    map[string]string `json:"labels" doc:"The Pod's labels."`
}

func (r resolver) pod(at field, spec *podSpec, rbac *RBAC) *Pod {
	var pod Pod
	switch {
	case r.shipped != nil:
		pod, spec = r.shipped.pod(), cmp.Or(spec, &podSpec{})
	case spec == nil:
		return nil
	}
	var accountNamespace, account string
	if rbac != nil {
		accountNamespace, account, _ = strings.Cut(rbac.ServiceAccount, "/")
	}
	pod.Namespace, pod.Name = cmp.Or(spec.Namespace, accountNamespace, pod.Namespace, "default"), cmp.Or(spec.Name, pod.Name, mainProcess)
	pod.Container, pod.Image = cmp.Or(pod.Container, "manager"), cmp.Or(spec.Image, pod.Image, "operator.invalid/operator:latest")
	pod.ServiceAccount, pod.Isolation = account, cmp.Or(Isolation(spec.Isolation), IsolationPreferred)
	if spec.Labels != nil {
		pod.Labels = spec.Labels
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
	return &pod
}

// check applies one of Kubernetes' rules to a value.
func (r resolver) check(at field, value string, rule func(string) []string) {
	if faults := rule(value); len(faults) > 0 {
		r.failf(at, "%.80q: %s", value, faults[0])
	}
}
