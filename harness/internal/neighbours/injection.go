package neighbours

import (
	"encoding/base64"
	"fmt"

	"github.com/tidwall/gjson"
)

// takesBundle reports whether objects of that kind tell the API server whom to trust.
func takesBundle(o object) bool {
	return o.ref.IsWebhookConfiguration() || o.ref.IsCRD() || o.ref.Is("apiregistration.k8s.io", "APIService")
}

// inject returns the write that gives each of an object's clients a CA bundle. A client that settle has
// pointed at the operator trusts settle's own CA, and is left so.
func inject(o object, bundle, own []byte) *write {
	wanted, routed := base64.StdEncoding.EncodeToString(bundle), base64.StdEncoding.EncodeToString(own)
	var operations []operation
	fill := func(path string, client gjson.Result) {
		has := client.Get("caBundle").Str
		isRouted := client.Get("url").Exists() && has == routed
		if client.Exists() && has != wanted && !isRouted {
			operations = append(operations, set(path+"/caBundle", wanted))
		}
	}
	fill("/spec/conversion/webhook/clientConfig", o.Get("spec.conversion.webhook.clientConfig"))
	for i, webhook := range o.Get("webhooks").Array() {
		fill(fmt.Sprintf("/webhooks/%d/clientConfig", i), webhook.Get("clientConfig"))
	}
	if o.Get("spec.service").IsObject() && !o.Get("spec.insecureSkipTLSVerify").Bool() {
		fill("/spec", o.Get("spec"))
	}
	return o.patch(operations...)
}
