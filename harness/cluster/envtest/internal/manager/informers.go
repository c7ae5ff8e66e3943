package manager

import (
	"sync"
	"time"

	"github.com/tidwall/gjson"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/kubernetes/pkg/controller/certificates/rootcacertpublisher"
)

// feeds are informers that the watcher fills. They add no watches, and call their handlers before
// the watcher counts a change as seen, so no work is ever on its way to a queue.
type feeds map[schema.GroupResource]*feed

func newFeeds() feeds {
	all := feeds{}
	for resource, example := range map[schema.GroupResource]runtime.Object{
		appsv1.Resource("controllerrevisions"):    &appsv1.ControllerRevision{},
		appsv1.Resource("daemonsets"):             &appsv1.DaemonSet{},
		appsv1.Resource("deployments"):            &appsv1.Deployment{},
		appsv1.Resource("replicasets"):            &appsv1.ReplicaSet{},
		appsv1.Resource("statefulsets"):           &appsv1.StatefulSet{},
		batchv1.Resource("jobs"):                  &batchv1.Job{},
		corev1.Resource("configmaps"):             &corev1.ConfigMap{},
		corev1.Resource("endpoints"):              &corev1.Endpoints{}, //nolint:staticcheck // Operators still read them.
		corev1.Resource("namespaces"):             &corev1.Namespace{},
		corev1.Resource("nodes"):                  &corev1.Node{},
		corev1.Resource("persistentvolumeclaims"): &corev1.PersistentVolumeClaim{},
		corev1.Resource("persistentvolumes"):      &corev1.PersistentVolume{},
		corev1.Resource("pods"):                   &corev1.Pod{},
		corev1.Resource("replicationcontrollers"): &corev1.ReplicationController{},
		corev1.Resource("resourcequotas"):         &corev1.ResourceQuota{},
		corev1.Resource("secrets"):                &corev1.Secret{},
		corev1.Resource("serviceaccounts"):        &corev1.ServiceAccount{},
		corev1.Resource("services"):               &corev1.Service{},
		discoveryv1.Resource("endpointslices"):    &discoveryv1.EndpointSlice{},
		policyv1.Resource("poddisruptionbudgets"): &policyv1.PodDisruptionBudget{},
		storagev1.Resource("storageclasses"):      &storagev1.StorageClass{},
	} {
		byNamespace := cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc}
		all[resource] = &feed{SharedIndexInformer: cache.NewSharedIndexInformer(nil, example, 0, byNamespace), example: example}
	}
	all[corev1.Resource("configmaps")].only = match{"metadata.name", rootcacertpublisher.RootCACertConfigMapName}
	all[corev1.Resource("secrets")].only = match{"type", string(corev1.SecretTypeServiceAccountToken)}
	return all
}

// factory returns one that hands out the feeds. It is never started.
func (all feeds) factory() informers.SharedInformerFactory {
	factory := informers.NewSharedInformerFactory(nil, 0)
	for _, f := range all {
		factory.InformerFor(f.example, func(kubernetes.Interface, time.Duration) cache.SharedIndexInformer { return f })
	}
	return factory
}

// start passes what has been seen so far to the handlers, and from then on each change.
func (all feeds) start() {
	for _, f := range all {
		f.mu.Lock()
		f.started = true
		for _, object := range f.GetStore().List() {
			for _, handler := range f.handlers {
				handler.OnAdd(object, true)
			}
		}
		f.mu.Unlock()
	}
}

// match is a field's path and its value.
type match struct{ path, value string }

// feed is an informer of which only the store is used.
type feed struct {
	cache.SharedIndexInformer

	example runtime.Object
	// only, if set, tells the objects that any controller cares for.
	only match

	mu       sync.Mutex
	handlers []cache.ResourceEventHandler
	started  bool
}

func (f *feed) observe(text string, deleted bool) {
	if f.only.path != "" && gjson.Get(text, f.only.path).Str != f.only.value {
		return
	}
	object := f.example.DeepCopyObject()
	if json.Unmarshal(withoutManagedFields(text), object) != nil {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	// The store fails only for an object without metadata.
	store := f.GetStore()
	before, known, _ := store.Get(object)
	var notify func(cache.ResourceEventHandler)
	switch {
	case deleted && !known:
		return
	case deleted:
		if !gjson.Get(text, "metadata.resourceVersion").Exists() {
			object, _ = before.(runtime.Object) // The watcher missed its last state.
		}
		_ = store.Delete(object)
		notify = func(h cache.ResourceEventHandler) { h.OnDelete(object) }
	case known:
		_ = store.Update(object)
		notify = func(h cache.ResourceEventHandler) { h.OnUpdate(before, object) }
	default:
		_ = store.Add(object)
		notify = func(h cache.ResourceEventHandler) { h.OnAdd(object, false) }
	}
	if !f.started {
		return
	}
	for _, handler := range f.handlers {
		notify(handler)
	}
}

// withoutManagedFields drops what is half of most objects. An update without them leaves them as they are.
func withoutManagedFields(text string) []byte {
	managed := gjson.Get(text, "metadata.managedFields")
	if managed.Index == 0 {
		return []byte(text)
	}
	return []byte(text[:managed.Index] + "null" + text[managed.Index+len(managed.Raw):])
}

func (f *feed) HasSynced() bool { return true }

func (f *feed) AddEventHandler(handler cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.handlers = append(f.handlers, handler)
	return f, nil
}

func (f *feed) AddEventHandlerWithResyncPeriod(handler cache.ResourceEventHandler, _ time.Duration) (cache.ResourceEventHandlerRegistration, error) {
	return f.AddEventHandler(handler)
}

func (f *feed) AddEventHandlerWithOptions(handler cache.ResourceEventHandler, _ cache.HandlerOptions) (cache.ResourceEventHandlerRegistration, error) {
	return f.AddEventHandler(handler)
}
