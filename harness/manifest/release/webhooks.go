package release

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
)

const (
	defaultServicePort = 443
	// defaultWebhookPort is controller-runtime's.
	defaultWebhookPort = 9443
)

// Webhooks are the admission and conversion webhooks of a release, as one workload sees them.
type Webhooks struct {
	// Configurations hold only the admission webhooks that the workload serves.
	Configurations []Object
	// Port is where it serves them and its conversions. It is zero if there are none.
	Port int
	// Others names the admission webhooks that it does not serve, and OtherCRDs the CRDs that it does not convert.
	Others, OtherCRDs []string
}

// Webhooks follows each webhook through its Service to a port of the workload. One whose Service is
// not shipped is taken for the workload's.
func (r *Release) Webhooks(w Workload) (found Webhooks) {
	serves := func(webhook any) bool {
		fields, _ := webhook.(map[string]any)
		port := r.portBehind(&unstructured.Unstructured{Object: fields}, w)
		found.Port = cmp.Or(found.Port, port)
		return port != 0 && port == found.Port
	}
	for _, shipped := range r.Objects(MutatingKind, ValidatingKind) {
		configuration := shipped.DeepCopy()
		webhooks, _ := configuration.Object["webhooks"].([]any)
		var own []any
		for _, webhook := range webhooks {
			if serves(webhook) {
				own = append(own, webhook)
			} else if fields, ok := webhook.(map[string]any); ok {
				found.Others = append(found.Others, text(&unstructured.Unstructured{Object: fields}, "name"))
			}
		}
		if own != nil {
			configuration.Object["webhooks"] = own
			found.Configurations = append(found.Configurations, configuration)
		}
	}
	for _, crd := range r.Objects(CRDKind) {
		webhook, _, _ := unstructured.NestedFieldNoCopy(crd.Object, "spec", "conversion", "webhook")
		if text(crd, "spec", "conversion", "strategy") == "Webhook" && !serves(webhook) {
			found.OtherCRDs = append(found.OtherCRDs, crd.GetName())
		}
	}
	return found
}

// portBehind returns the workload's port that a webhook leads to, or zero.
func (r *Release) portBehind(webhook Object, w Workload) int {
	name := text(webhook, "clientConfig", "service", "name")
	if name == "" {
		return 0
	}
	dialled, _, _ := unstructured.NestedInt64(webhook.Object, "clientConfig", "service", "port")
	for _, object := range r.Objects("Service") {
		service, err := decode[corev1.Service](object)
		if err != nil || service.Name != name {
			continue
		}
		if !labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(w.Template.Labels)) {
			return 0
		}
		for _, port := range service.Spec.Ports {
			if int64(port.Port) == cmp.Or(dialled, defaultServicePort) {
				return cmp.Or(w.Port(port.TargetPort), int(port.Port))
			}
		}
	}
	return defaultWebhookPort
}
