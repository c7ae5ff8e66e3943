package embedded

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/kubernetes/pkg/controller/clusterroleaggregation"
	"k8s.io/kubernetes/pkg/controller/namespace/deletion"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"github.com/settle-harness/settle/harness/cluster/catalog"
)

// namespaceDelay lets writes that were admitted before a namespace began terminating land first.
const namespaceDelay = 100 * time.Millisecond

// Controllers are Kubernetes' garbage collector, namespace deletion and role aggregation, without
// the delays that kube-controller-manager adds to them.
type Controllers struct {
	collector  collector
	namespaces workqueue.TypedRateLimitingInterface[string]
	emptying   atomic.Int32
}

// NewControllers returns controllers that know the kinds in the catalog.
func NewControllers(kinds *catalog.Catalog) *Controllers {
	return &Controllers{
		collector: collector{kinds: kinds, feeds: map[schema.GroupResource]*feed{}},
		namespaces: workqueue.NewTypedRateLimitingQueue(
			workqueue.NewTypedItemExponentialFailureRateLimiter[string](namespaceDelay/2, time.Second)),
	}
}

// Observe takes every version of every object, as JSON.
func (c *Controllers) Observe(resource catalog.Resource, object string, deleted bool) {
	// Decoding just these fields keeps managedFields out of memory.
	var owned struct {
		Name              string                  `json:"name"`
		Namespace         string                  `json:"namespace"`
		UID               types.UID               `json:"uid"`
		DeletionTimestamp *metav1.Time            `json:"deletionTimestamp"`
		Finalizers        []string                `json:"finalizers"`
		OwnerReferences   []metav1.OwnerReference `json:"ownerReferences"`
	}
	if json.Unmarshal([]byte(gjson.Get(object, "metadata").Raw), &owned) != nil {
		return
	}
	c.collector.observe(resource.GroupVersionResource, &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
		Name: owned.Name, Namespace: owned.Namespace, UID: owned.UID, DeletionTimestamp: owned.DeletionTimestamp,
		Finalizers: owned.Finalizers, OwnerReferences: owned.OwnerReferences,
	}}, deleted)
	if resource.GroupResource() == corev1.Resource("namespaces") && owned.DeletionTimestamp != nil && !deleted {
		c.namespaces.AddAfter(owned.Name, namespaceDelay)
	}
}

// Busy reports whether a namespace is being emptied, or the garbage collector has work.
func (c *Controllers) Busy() bool { return c.emptying.Load() > 0 || c.collector.queues.Busy() }

// Run starts the controllers. They are part of wg until ctx ends.
func (c *Controllers) Run(ctx context.Context, config *rest.Config, wg *sync.WaitGroup) error {
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	metadataClient, err := metadata.NewForConfig(config)
	if err != nil {
		return err
	}
	if err := c.collector.run(ctx, client, metadataClient, wg); err != nil {
		return err
	}

	factory := informers.NewSharedInformerFactory(client, 0)
	roles := factory.Rbac().V1().ClusterRoles()
	aggregation := clusterroleaggregation.NewClusterRoleAggregation(roles, existingRoles{client.RbacV1().ClusterRoles(), roles.Lister()})
	factory.Start(ctx.Done())
	wg.Go(func() { aggregation.Run(ctx, 1) })

	deleter := deletion.NewNamespacedResourcesDeleter(ctx, client.CoreV1().Namespaces(), metadataClient, client.CoreV1(),
		func() ([]*metav1.APIResourceList, error) {
			resources, _ := c.collector.kinds.All()
			return discoveryOf(slices.DeleteFunc(resources, func(r catalog.Resource) bool { return !r.Namespaced })), nil
		}, corev1.FinalizerKubernetes)
	context.AfterFunc(ctx, c.namespaces.ShutDown)
	wg.Go(func() {
		for name, done := c.namespaces.Get(); !done; name, done = c.namespaces.Get() {
			c.emptying.Add(1)
			if deleter.Delete(ctx, name) == nil {
				c.namespaces.Forget(name)
			} else {
				c.namespaces.AddRateLimited(name)
			}
			c.emptying.Add(-1)
			c.namespaces.Done(name)
		}
	})
	return nil
}
