// Package client makes settle's own requests to a cluster.
package client

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/settle-harness/settle/harness/cluster/catalog"
	"github.com/settle-harness/settle/harness/internal/poll"
	"github.com/settle-harness/settle/harness/internal/watch"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/trace"
)

// Concurrency is how many requests settle sends at once where their order does not matter.
const Concurrency = 8

// Client writes as one field manager, and changes only what the run may change.
type Client struct {
	Typed kubernetes.Interface

	// Ours reports whether the object with that UID may be changed.
	Ours func(uid string) bool

	dynamic dynamic.Interface
	manager string
	watcher *watch.Watcher
}

// New returns a client.
func New(config *rest.Config, manager string, watcher *watch.Watcher, ours func(uid string) bool) (_ *Client, err error) {
	c := &Client{manager: manager, watcher: watcher, Ours: ours}
	config = rest.CopyConfig(config)
	config.UserAgent = manager
	if c.Typed, err = kubernetes.NewForConfig(config); err != nil {
		return nil, err
	}
	config.Timeout = poll.Patience
	c.dynamic, err = dynamic.NewForConfig(config)
	return c, err
}

// Handle is an object's name together with the way to reach it.
type Handle struct {
	trace.Ref

	Resource catalog.Resource
}

// Seen returns the handle of an object that the watcher knows.
func Seen(o watch.Object) Handle { return Handle{Ref: o.Ref, Resource: o.Resource} }

// HandleOf finds the resource of a manifest, in the manifest's own version.
func (c *Client) HandleOf(object profile.Object) (Handle, error) {
	return c.HandleFor(TargetOf(object))
}

// TargetOf returns what identifies a manifest's object.
func TargetOf(object profile.Object) profile.Target {
	return profile.Target{APIVersion: object.GetAPIVersion(), Kind: object.GetKind(), Namespace: object.GetNamespace(), Name: object.GetName()}
}

// HandleFor finds the resource of a target.
func (c *Client) HandleFor(t profile.Target) (Handle, error) {
	kind := schema.FromAPIVersionAndKind(t.APIVersion, t.Kind)
	resource, ok := c.watcher.Catalog.Kind(kind.Group, kind.Kind)
	if !ok {
		return Handle{}, fmt.Errorf("%s %q: the cluster has no kind %[1]s in %[3]s", t.Kind, t.Name, t.APIVersion)
	}
	resource.Version = kind.Version
	return Handle{Ref: resource.Ref(cmp.Or(t.Namespace, metav1.NamespaceDefault), t.Name), Resource: resource}, nil
}

// HandleNamed resolves a kind and a "name" or "namespace/name", as a scenario writes them.
func (c *Client) HandleNamed(kind, name string) (Handle, error) {
	namespace, bare, namespaced := strings.Cut(name, "/")
	if !namespaced {
		namespace, bare = metav1.NamespaceDefault, name
	}
	resource, err := c.watcher.Catalog.Named(kind, namespaced)
	if err == nil && namespaced && !resource.Namespaced {
		err = fmt.Errorf("a %s has no namespace, but %q names one", resource.Kind, name)
	}
	return Handle{Ref: resource.Ref(namespace, bare), Resource: resource}, err
}

// Raw returns a client for the handle's resource and namespace that makes none of this package's checks.
func (c *Client) Raw(h Handle) dynamic.ResourceInterface {
	return c.dynamic.Resource(h.Resource.GroupVersionResource).Namespace(h.Namespace)
}

// Get returns nil for an object that does not exist.
func (c *Client) Get(ctx context.Context, h Handle) (profile.Object, error) {
	object, err := c.Raw(h).Get(ctx, h.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil //nolint:nilnil // Absence is an answer.
	}
	return object, err
}

// JSON is like [Client.Get], and returns the object's JSON.
func (c *Client) JSON(ctx context.Context, h Handle) ([]byte, error) {
	object, err := c.Get(ctx, h)
	if object == nil {
		return nil, err
	}
	return object.MarshalJSON()
}
