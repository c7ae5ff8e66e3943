package users

import (
	"context"
	"maps"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/settle-harness/settle/harness/cluster/catalog"
	"github.com/settle-harness/settle/harness/internal/client"
	"github.com/settle-harness/settle/harness/trace"
)

// Conversions follows the CRDs with a conversion webhook, which is the only way for a served version
// to be unreadable. It is safe for concurrent use.
type Conversions struct {
	Kinds *catalog.Catalog
	// RunsPods is false if nothing can stand behind a webhook's Service.
	RunsPods bool

	mu     sync.Mutex
	byName map[string]conversion
}

type conversion struct {
	uid      string
	versions []string
	// namespace and service are empty if the webhook has a URL.
	namespace, service string
}

// Observe takes every version of every object, as JSON.
func (c *Conversions) Observe(resource catalog.Resource, object string, deleted bool) {
	if !resource.Ref("", "").IsCRD() {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	metadata, spec := gjson.Get(object, "metadata"), gjson.Get(object, "spec")
	name := strings.Clone(metadata.Get("name").Str)
	if deleted || spec.Get("conversion.strategy").Str != "Webhook" {
		delete(c.byName, name)
		return
	}
	service := spec.Get("conversion.webhook.clientConfig.service")
	found := conversion{uid: metadata.Get("uid").Str, namespace: service.Get("namespace").Str, service: service.Get("name").Str}
	for _, version := range spec.Get("versions.#(served==true)#.name").Array() {
		found.versions = append(found.versions, version.Str)
	}
	if c.byName == nil {
		c.byName = map[string]conversion{}
	}
	c.byName[name] = found
}

// Read lists every version that needs converting, of the CRDs that are the run's. It returns what it
// read, and what it could not check.
func (c *Conversions) Read(ctx context.Context, user *client.Client) (events []trace.Event, err error) {
	c.mu.Lock()
	all := maps.Clone(c.byName)
	c.mu.Unlock()
	for name, crd := range all {
		resource, served := c.Kinds.Served(schema.ParseGroupResource(name))
		if !served || len(crd.versions) < 2 || !user.Ours(crd.uid) {
			continue
		}
		if crd.service != "" && !c.RunsPods {
			if _, err := user.Typed.CoreV1().Services(crd.namespace).Get(ctx, crd.service, metav1.GetOptions{}); err == nil {
				what := "the served versions of " + name + ": on envtest no pod stands behind its conversion webhook"
				events = append(events, trace.Event{Unchecked: &trace.Unchecked{What: what}})
				continue
			}
		}
		for _, resource.Version = range crd.versions {
			_, err := user.Raw(client.Handle{Resource: resource}).List(ctx, metav1.ListOptions{Limit: 1})
			read := &trace.Read{Object: trace.CRD(name), Version: resource.Version}
			if read.Error, err = client.Refusal(err); err != nil {
				return nil, err
			}
			events = append(events, trace.Event{Read: read})
		}
	}
	return events, nil
}
