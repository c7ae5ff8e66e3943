package trace

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"
)

// Ref names an object.
type Ref struct {
	Group     string `json:"group,omitzero"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitzero"`
	Name      string `json:"name,omitzero"`
}

// String returns Kind/name or Kind/namespace/name.
func (r Ref) String() string {
	text := r.Kind
	if r.Namespace != "" {
		text += "/" + r.Namespace
	}
	if r.Name != "" {
		text += "/" + r.Name
	}
	return text
}

// Compare orders references by kind, namespace, name and group.
func (r Ref) Compare(other Ref) int {
	return cmp.Or(
		strings.Compare(r.Kind, other.Kind), strings.Compare(r.Namespace, other.Namespace),
		strings.Compare(r.Name, other.Name), strings.Compare(r.Group, other.Group),
	)
}

// CRD returns the reference to the CustomResourceDefinition of that name.
func CRD(name string) Ref {
	return Ref{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition", Name: name}
}

// IsCRD reports whether r names a CustomResourceDefinition.
func (r Ref) IsCRD() bool { return r == CRD(r.Name) }

// IsWebhookConfiguration reports whether r names a mutating or a validating one.
func (r Ref) IsWebhookConfiguration() bool {
	return r.Group == "admissionregistration.k8s.io" && strings.HasSuffix(r.Kind, "WebhookConfiguration")
}

// IsLease reports whether r names a Lease.
func (r Ref) IsLease() bool { return r.Is("coordination.k8s.io", "Lease") }

// IsEvent reports whether r names an Event, in either of the groups that serve them.
func (r Ref) IsEvent() bool { return r.Is("", "Event") || r.Is("events.k8s.io", "Event") }

// Routine reports whether objects of that kind are written all the time by design.
func (r Ref) Routine() bool { return r.IsLease() || r.IsEvent() }

// InEveryNamespace reports whether Kubernetes makes such an object in each namespace.
func (r Ref) InEveryNamespace() bool {
	return r.Is("", "ServiceAccount") && r.Name == "default" || r.Is("", "ConfigMap") && r.Name == "kube-root-ca.crt"
}

// Is reports whether r is of that group and kind.
func (r Ref) Is(group, kind string) bool { return r.Kind == kind && r.Group == group }

const (
	// MaxValue is the length beyond which a field's value is cut and given a digest.
	MaxValue = 240
	// Ellipsis follows the part of a long value that is kept.
	Ellipsis = "… "
)

// Field is one leaf of an object, before and after a change.
type Field struct {
	Path Path `json:"path"`
	// From and To are JSON texts, or empty where the field is absent. Long values end in a digest,
	// and secret ones are replaced by one.
	From string `json:"from,omitzero"`
	To   string `json:"to,omitzero"`
	// Inside holds the first differences within a CRD's schema, which is one leaf; Differing counts all.
	Inside    []Field `json:"inside,omitempty"`
	Differing int     `json:"differing,omitzero"`
}

// Show returns a field's value for people to read.
func Show(value string) string {
	switch {
	case value == "":
		return "(absent)"
	case value[0] == '"' && value != `""`:
		return gjson.Parse(value).String()
	default:
		return value
	}
}
