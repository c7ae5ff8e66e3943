package harness

import (
	"context"
	"errors"
	"slices"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/settle-harness/settle/harness/cluster"
	"github.com/settle-harness/settle/harness/cluster/catalog"
	"github.com/settle-harness/settle/harness/internal/content"
	"github.com/settle-harness/settle/harness/trace"
)

// conversion is a CRD with a conversion webhook, which is the only way for a served version to be unreadable.
type conversion struct {
	versions []string
	// namespace and service are empty if the webhook has a URL.
	namespace, service string
}

// noteCRD keeps s.conversions up to date.
func (s *session) noteCRD(crd string, deleted bool) {
	name, spec := gjson.Get(crd, "metadata.name").Str, gjson.Get(crd, "spec")
	if deleted || spec.Get("conversion.strategy").Str != "Webhook" {
		s.conversions.Delete(name)
		return
	}
	service := spec.Get("conversion.webhook.clientConfig.service")
	c := conversion{namespace: service.Get("namespace").Str, service: service.Get("name").Str}
	for _, version := range spec.Get("versions.#(served==true)#.name").Array() {
		c.versions = append(c.versions, version.Str)
	}
	s.conversions.Store(name, c)
}

// survey reads what no watch shows: the users' objects as the CRDs now serve them, and every
// version that needs converting.
func (h *Harness) survey(ctx context.Context) error {
	s := h.session
	for ref, p := range h.state.planted {
		text, err := s.getJSON(ctx, p.handle)
		if current, _ := s.kinds.Kind(ref.Group, ref.Kind); text == nil && current != p.resource {
			// The version that it was planted in may be served no more. In another, only its presence can be checked.
			if other, _ := s.getJSON(ctx, handle{Ref: ref, resource: current}); other != nil && err == nil {
				continue
			}
		}
		read := &trace.Read{Object: ref, Missing: text == nil && err == nil}
		if read.Error, err = refusal(err); err != nil {
			return err
		}
		read.Fields = slices.DeleteFunc(content.Fields(ref, text, h.run.Secrets), func(f trace.Field) bool { return !p.paths[f.Path] })
		h.tape.Append(trace.Event{Read: read})
	}
	var errs []error
	for key, value := range s.conversions.Range {
		name, _ := key.(string)
		c, _ := value.(conversion)
		if resource, served := s.kinds.Served(schema.ParseGroupResource(name)); served && len(c.versions) > 1 {
			errs = append(errs, h.readVersions(ctx, name, resource, c))
		}
	}
	return errors.Join(errs...)
}

func (h *Harness) readVersions(ctx context.Context, name string, resource catalog.Resource, c conversion) error {
	s := h.session
	if !s.cluster.Own {
		crd, _ := s.handleNamed("CRD", name)
		if object, err := s.get(ctx, crd); object == nil || !s.made(string(object.GetUID())) {
			return err
		}
	}
	if c.service != "" && s.cluster.Backend == cluster.Envtest {
		if _, err := s.typed.CoreV1().Services(c.namespace).Get(ctx, c.service, metav1.GetOptions{}); err == nil {
			h.note("the served versions of " + name + ": on envtest no pod stands behind its conversion webhook")
			return nil
		}
	}
	for _, resource.Version = range c.versions {
		_, err := s.dynamic.Resource(resource.GroupVersionResource).List(ctx, metav1.ListOptions{Limit: 1})
		read := &trace.Read{Object: trace.CRD(name), Version: resource.Version}
		if read.Error, err = refusal(err); err != nil {
			return err
		}
		h.tape.Append(trace.Event{Read: read})
	}
	return nil
}

// refusal separates an answer of the API server, which is evidence, from a failure to reach it.
func refusal(err error) (message string, failure error) {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return status.Error(), nil
	}
	return "", err
}

// getJSON returns nil for an object that does not exist.
func (s *session) getJSON(ctx context.Context, h handle) ([]byte, error) {
	object, err := s.get(ctx, h)
	if object == nil {
		return nil, err
	}
	return object.MarshalJSON()
}
