package operator

import (
	"encoding/base64"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/settle-harness/settle/harness/profile"
)

// Webhooks returns the operator's admission webhook configurations, pointed at its processes.
func (l *Local) Webhooks() (configurations []profile.Object) {
	for _, m := range l.members {
		if m.Webhooks == nil {
			continue
		}
		for _, configuration := range m.Webhooks.Configurations {
			routed := configuration.DeepCopy()
			routed.SetAnnotations(nil) // An injector would replace the caBundle.
			webhooks, _ := routed.Object["webhooks"].([]any)
			for _, webhook := range webhooks {
				l.route(m, webhook)
			}
			configurations = append(configurations, routed)
		}
	}
	return configurations
}

// RouteConversion returns the CRD with its conversion webhook, if it has one, pointed at the first
// process that serves webhooks.
func (l *Local) RouteConversion(crd profile.Object) profile.Object {
	i := slices.IndexFunc(l.members, func(m *member) bool { return m.Webhooks != nil })
	if i < 0 || !Converts(crd) {
		return crd
	}
	routed := crd.DeepCopy()
	webhook, _, _ := unstructured.NestedFieldNoCopy(routed.Object, "spec", "conversion", "webhook")
	l.route(l.members[i], webhook)
	return routed
}

// Converts reports whether a CRD has a conversion webhook.
func Converts(crd profile.Object) bool {
	strategy, _, _ := unstructured.NestedString(crd.Object, "spec", "conversion", "strategy")
	return strategy == "Webhook"
}

// route replaces the Service in a webhook's client configuration.
func (l *Local) route(m *member, webhook any) {
	fields, ok := webhook.(map[string]any)
	if !ok {
		return
	}
	path, _, _ := unstructured.NestedString(fields, "clientConfig", "service", "path")
	fields["clientConfig"] = map[string]any{
		"url": m.webhookURL + path, "caBundle": base64.StdEncoding.EncodeToString(l.Certificate.CA),
	}
}
