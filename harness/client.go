package harness

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	runtimeclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/settle-harness/settle/harness/cluster/catalog"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/trace"
)

// handle is an object's name together with the way to reach it.
type handle struct {
	trace.Ref

	resource catalog.Resource
}

// handleOf finds the resource of a manifest, in the manifest's own version.
func (s *session) handleOf(object profile.Object) (handle, error) {
	return s.handleFor(object.GroupVersionKind(), object.GetNamespace(), object.GetName())
}

func (s *session) handleFor(kind schema.GroupVersionKind, namespace, name string) (handle, error) {
	resource, ok := s.kinds.Kind(kind.Group, kind.Kind)
	if !ok {
		return handle{}, fmt.Errorf("%s %q: the cluster has no kind %s in %s", kind.Kind, name, kind.Kind, kind.GroupVersion())
	}
	resource.Version = kind.Version
	return handle{Ref: resource.Ref(cmp.Or(namespace, metav1.NamespaceDefault), name), resource: resource}, nil
}

// handleNamed resolves a kind and a "name" or "namespace/name", as a scenario writes them.
func (s *session) handleNamed(kind, name string) (handle, error) {
	namespace, rest, namespaced := strings.Cut(name, "/")
	if !namespaced {
		namespace, rest = metav1.NamespaceDefault, name
	}
	resource, err := s.kinds.Named(kind, namespaced)
	if err == nil && namespaced && !resource.Namespaced {
		err = fmt.Errorf("a %s has no namespace, but %q names one", resource.Kind, name)
	}
	return handle{Ref: resource.Ref(namespace, rest), resource: resource}, err
}

func (s *session) client(h handle) dynamic.ResourceInterface {
	return s.dynamic.Resource(h.resource.GroupVersionResource).Namespace(h.Namespace)
}

// get returns nil for an object that does not exist.
func (s *session) get(ctx context.Context, h handle) (profile.Object, error) {
	object, err := s.client(h).Get(ctx, h.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil //nolint:nilnil // Absence is an answer.
	}
	return object, err
}

// written is the outcome of one of settle's writes.
type written struct {
	handle

	verb    trace.Verb
	changed bool
}

// change makes a write, unless the object belongs to somebody else.
func (s *session) change(ctx context.Context, h handle, write func(dynamic.ResourceInterface) (profile.Object, error)) (written, error) {
	w := written{handle: h, verb: trace.VerbUpdate}
	before, err := s.get(ctx, h)
	if err != nil {
		return w, fmt.Errorf("read %s: %w", h, err)
	}
	if before != nil && !s.cluster.Own && !s.made(string(before.GetUID())) {
		if h.Is("", "Namespace") {
			return w, nil // It is used as it is.
		}
		return w, fmt.Errorf("%s is not this run's, so settle leaves it alone", h)
	}
	after, err := write(s.client(h))
	switch {
	case err != nil:
		return w, fmt.Errorf("write %s: %w", h, err)
	case before == nil:
		w.verb, w.changed = trace.VerbCreate, after != nil
	default:
		w.changed = after == nil || after.GetResourceVersion() != before.GetResourceVersion()
	}
	return w, nil
}

// apply creates or updates an object by server-side apply, and its namespace if that is missing.
func (s *session) apply(ctx context.Context, object profile.Object) (written, error) {
	h, err := s.handleOf(object)
	if err != nil {
		return written{}, err
	}
	object = object.DeepCopy()
	object.SetNamespace(h.Namespace)
	if spec, ok := object.Object["spec"]; ok && spec == nil {
		object.Object["spec"] = map[string]any{} // As scaffolded samples mean it.
	}
	options := metav1.ApplyOptions{FieldManager: trace.Manager, Force: true}
	w, err := s.change(ctx, h, func(client dynamic.ResourceInterface) (profile.Object, error) {
		applied, err := client.Apply(ctx, h.Name, object, options)
		if apierrors.IsNotFound(err) && h.Namespace != "" {
			namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: h.Namespace}}
			if _, err := s.typed.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{}); err == nil {
				return client.Apply(ctx, h.Name, object, options)
			}
		}
		return applied, err
	})
	if status, _, _ := unstructured.NestedMap(object.Object, "status"); err == nil && len(status) > 0 && !h.IsCRD() && w.changed {
		// A kind without the subresource has taken its status already.
		if _, err := s.client(h).ApplyStatus(ctx, h.Name, object, options); err != nil && !apierrors.IsNotFound(err) {
			return w, fmt.Errorf("write the status of %s: %w", h, err)
		}
	}
	if err == nil && h.IsCRD() {
		err = s.established(ctx, h.Name)
	}
	return w, err
}

// established waits until a CRD is served.
func (s *session) established(ctx context.Context, name string) error {
	return until(ctx, func() string {
		if _, served := s.kinds.Served(schema.ParseGroupResource(name)); !served {
			return "the CRD " + name + " is not established"
		}
		return ""
	})
}

func (s *session) patch(ctx context.Context, h handle, mergePatch []byte) (written, error) {
	return s.change(ctx, h, func(client dynamic.ResourceInterface) (profile.Object, error) {
		return client.Patch(ctx, h.Name, types.MergePatchType, mergePatch, metav1.PatchOptions{FieldManager: trace.Manager})
	})
}

// remove deletes an object. That it is gone already is no error, and leaves changed false.
func (s *session) remove(ctx context.Context, h handle, propagation metav1.DeletionPropagation) (written, error) {
	w, err := s.change(ctx, h, func(client dynamic.ResourceInterface) (profile.Object, error) {
		return nil, runtimeclient.IgnoreNotFound(client.Delete(ctx, h.Name, metav1.DeleteOptions{PropagationPolicy: &propagation}))
	})
	w.verb = trace.VerbDelete
	return w, err
}

func isWebhookConfiguration(object profile.Object) bool {
	return trace.Ref{Group: object.GroupVersionKind().Group, Kind: object.GetKind()}.IsWebhookConfiguration()
}
