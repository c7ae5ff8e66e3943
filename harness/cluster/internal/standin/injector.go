package standin

import (
	"encoding/base64"
	"fmt"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/types"

	"github.com/settle-harness/settle/harness/trace"
)

// CAInjector stands in for OpenShift's service CA controller: it fills in the caBundle of the
// conversion and admission webhooks of whatever carries that controller's annotation.
func CAInjector(certificate []byte) StandIn {
	bundle := base64.StdEncoding.EncodeToString(certificate)
	return func(kind trace.Ref, object gjson.Result) (Patch, bool) {
		if !kind.IsWebhookConfiguration() && !kind.IsCRD() || object.Get(`metadata.annotations.service\.beta\.openshift\.io/inject-cabundle`).Str != "true" {
			return Patch{}, false
		}
		var edits string
		fill := func(path string, clientConfig gjson.Result) {
			if clientConfig.Exists() && clientConfig.Get("caBundle").Str != bundle {
				edits += fmt.Sprintf(`,{"op":"add","path":"%s/clientConfig/caBundle","value":%q}`, path, bundle)
			}
		}
		fill("/spec/conversion/webhook", object.Get("spec.conversion.webhook.clientConfig"))
		for i, webhook := range object.Get("webhooks").Array() {
			fill(fmt.Sprintf("/webhooks/%d", i), webhook.Get("clientConfig"))
		}
		body := fmt.Sprintf(`[{"op":"test","path":"/metadata/resourceVersion","value":%s}%s]`, object.Get("metadata.resourceVersion").Raw, edits)
		return Patch{Type: types.JSONPatchType, Body: body}, edits != ""
	}
}
