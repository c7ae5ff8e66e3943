package embedded

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"
	"k8s.io/kubernetes/pkg/controller/garbagecollector"

	"github.com/settle-harness/settle/harness/cluster/catalog"
	"github.com/settle-harness/settle/harness/cluster/envtest/internal/queues"
)

// collector runs Kubernetes' garbage collector on the watcher's view of the cluster, in place of
// its own discovery and informers. It therefore learns of a new kind at once, and adds no watches.
type collector struct {
	kinds  *catalog.Catalog
	queues queues.Set

	mu    sync.Mutex
	feeds map[schema.GroupResource]*feed
}

// feed is the objects of one resource, and the collector's handler for them once it has one.
type feed struct {
	objects map[types.UID]*metav1.PartialObjectMetadata
	handler cache.ResourceEventHandler
	// versions holds those in which the objects have been seen. The garbage collector keeps to an object's first.
	versions sets.Set[string]
}

func (c *collector) feed(resource schema.GroupResource) *feed {
	if c.feeds[resource] == nil {
		c.feeds[resource] = &feed{objects: map[types.UID]*metav1.PartialObjectMetadata{}, handler: cache.ResourceEventHandlerFuncs{}, versions: sets.New[string]()}
	}
	return c.feeds[resource]
}

func (c *collector) observe(resource schema.GroupVersionResource, object *metav1.PartialObjectMetadata, deleted bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f := c.feed(resource.GroupResource())
	if len(f.objects) == 0 {
		f.versions.Clear()
	}
	f.versions.Insert(resource.Version)
	before := f.objects[object.UID]
	f.objects[object.UID] = object
	switch {
	case deleted:
		delete(f.objects, object.UID)
		f.handler.OnDelete(object)
	case before == nil:
		f.handler.OnAdd(object, false)
	default:
		f.handler.OnUpdate(before, object)
	}
}

// knowsIn reports whether the garbage collector may know an existing object by that version.
func (c *collector) knowsIn(resource schema.GroupResource, version string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	f := c.feed(resource)
	return len(f.objects) > 0 && f.versions.Has(version)
}

func (c *collector) run(ctx context.Context, client kubernetes.Interface, metadataClient metadata.Interface, wg *sync.WaitGroup) error {
	const workers = 8
	started := make(chan struct{})
	close(started)
	gc, err := garbagecollector.NewGarbageCollector(ctx, client, metadataClient, mapper{collector: c, discovery: client.Discovery()},
		garbagecollector.DefaultIgnoredResources(), c, started)
	if err != nil {
		return err
	}
	if _, err := c.queues.Adopt(gc.GetDependencyGraphBuilder()); err != nil {
		return err
	}
	wg.Go(func() { gc.Run(ctx, workers, time.Second) })
	wg.Go(func() { gc.Sync(ctx, &changedKinds{kinds: c.kinds, done: ctx.Done()}, time.Millisecond) })
	return nil
}

// ForResource and Start make the collector its own informer factory.
func (c *collector) ForResource(resource schema.GroupVersionResource) (informers.GenericInformer, error) {
	return genericInformer{informer: informer{collector: c, resource: resource.GroupResource()}}, nil
}

func (c *collector) Start(<-chan struct{}) {}

// The types below implement just those methods of their interfaces that the garbage collector calls.

type genericInformer struct {
	informers.GenericInformer

	informer informer
}

func (g genericInformer) Informer() cache.SharedIndexInformer { return g.informer }

type informer struct {
	cache.SharedIndexInformer

	collector *collector
	resource  schema.GroupResource
}

func (i informer) AddEventHandlerWithResyncPeriod(handler cache.ResourceEventHandler, _ time.Duration) (cache.ResourceEventHandlerRegistration, error) {
	i.collector.mu.Lock()
	defer i.collector.mu.Unlock()
	f := i.collector.feed(i.resource)
	f.handler = handler
	for _, object := range f.objects {
		handler.OnAdd(object, true)
	}
	return nil, nil //nolint:nilnil // The garbage collector discards the registration.
}

func (informer) GetController() cache.Controller { return syncedController{} }
func (informer) GetStore() cache.Store           { return nil }

type syncedController struct{ cache.Controller }

func (syncedController) Run(stop <-chan struct{}) { <-stop }
func (syncedController) HasSynced() bool          { return true }

// changedKinds answers discovery only once the kinds have changed, which turns the garbage
// collector's polling into waiting.
type changedKinds struct {
	discovery.ServerResourcesInterface

	kinds   *catalog.Catalog
	changed <-chan struct{}
	done    <-chan struct{}
}

func (d *changedKinds) ServerPreferredResources() ([]*metav1.APIResourceList, error) {
	if d.changed != nil {
		select {
		case <-d.changed:
		case <-d.done:
		}
	}
	var resources []catalog.Resource
	resources, d.changed = d.kinds.All()
	return discoveryOf(resources), nil
}

func discoveryOf(resources []catalog.Resource) (lists []*metav1.APIResourceList) {
	for _, r := range resources {
		lists = append(lists, &metav1.APIResourceList{GroupVersion: r.GroupVersion().String(), APIResources: []metav1.APIResource{{
			Name: r.Resource, Kind: r.Kind, Namespaced: r.Namespaced, Verbs: []string{"delete", "deletecollection", "list", "watch"},
		}}})
	}
	return lists
}

type mapper struct {
	meta.RESTMapper
	*collector

	discovery discovery.ServerResourcesInterface
}

func (mapper) Reset() {}

func (m mapper) KindFor(resource schema.GroupVersionResource) (schema.GroupVersionKind, error) {
	r, ok := m.kinds.Served(resource.GroupResource())
	if !ok {
		return schema.GroupVersionKind{}, &meta.NoResourceMatchError{PartialResource: resource}
	}
	return resource.GroupVersion().WithKind(r.Kind), nil
}

// serves reports whether a reference to that version of a resource can be followed.
func (m mapper) serves(r catalog.Resource, version string) bool {
	_, stillServed := m.kinds.Served(r.GroupResource())
	if version == r.Version || !stillServed || m.knowsIn(r.GroupResource(), version) {
		return true
	}
	list, err := m.discovery.ServerResourcesForGroupVersion(schema.GroupVersion{Group: r.Group, Version: version}.String())
	return err == nil && slices.ContainsFunc(list.APIResources, func(served metav1.APIResource) bool { return served.Name == r.Resource })
}

// RESTMapping fails for a version that is not served, so that such an owner's dependents stay, as on any cluster.
func (m mapper) RESTMapping(kind schema.GroupKind, versions ...string) (*meta.RESTMapping, error) {
	r, ok := m.kinds.Kind(kind.Group, kind.Kind)
	if !ok || !slices.ContainsFunc(versions, func(version string) bool { return m.serves(r, version) }) {
		return nil, &meta.NoKindMatchError{GroupKind: kind, SearchedVersions: versions}
	}
	mapping := &meta.RESTMapping{Resource: r.GroupVersionResource, GroupVersionKind: kind.WithVersion(r.Version), Scope: meta.RESTScopeRoot}
	if r.Namespaced {
		mapping.Scope = meta.RESTScopeNamespace
	}
	return mapping, nil
}
