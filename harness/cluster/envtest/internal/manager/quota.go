package manager

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/apiserver/pkg/quota/v1/generic"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"
	"k8s.io/kubernetes/pkg/controller/resourcequota"
	"k8s.io/kubernetes/pkg/quota/v1/evaluator/core"
	"k8s.io/utils/clock"

	"github.com/settle-harness/settle/harness/cluster/catalog"
	"github.com/settle-harness/settle/harness/cluster/envtest/internal/queues"
)

// quotas has usage counted again when it may have fallen. The controller's own monitor would watch every kind.
type quotas struct{ running atomic.Pointer[recount] }

type recount struct {
	lister corelisters.ResourceQuotaLister
	queue  *queues.Queue
}

func (q *quotas) observe(resource catalog.Resource, object string, deleted bool) {
	r := q.running.Load()
	usageFollowsContent := resource.Group == "" && measured[resource.Resource] != nil
	if r == nil || !resource.Namespaced || !deleted && !usageFollowsContent {
		return
	}
	affected, _ := r.lister.ResourceQuotas(gjson.Get(object, "metadata.namespace").Str).List(labels.Everything())
	for _, each := range affected {
		r.queue.Add(cache.MetaObjectToName(each).String())
	}
}

// measured holds the core resources of which a quota can limit more than the number.
var measured = map[string]func(quota.ListerForResourceFunc) quota.Evaluator{
	"pods":                   func(f quota.ListerForResourceFunc) quota.Evaluator { return core.NewPodEvaluator(f, clock.RealClock{}) },
	"services":               core.NewServiceEvaluator,
	"persistentvolumeclaims": core.NewPersistentVolumeClaimEvaluator,
}

func (s *starter) quota(ctx context.Context) error {
	client, err := metadata.NewForConfig(s.config)
	if err != nil {
		return err
	}
	listers := generic.ListerFuncForResourceFunc(s.factory.ForResource)
	evaluator := func(r catalog.Resource) quota.Evaluator {
		var alias corev1.ResourceName
		if r.Group == "" {
			if measure := measured[r.Resource]; measure != nil {
				return measure(listers)
			}
			alias = corev1.ResourceName(r.Resource)
		}
		return generic.NewObjectCountEvaluator(r.GroupResource(), func(namespace string) ([]runtime.Object, error) {
			list, err := client.Resource(r.GroupVersionResource).Namespace(namespace).List(ctx, metav1.ListOptions{})
			if err != nil {
				return nil, err
			}
			return meta.ExtractList(list)
		}, alias)
	}
	informer := s.factory.Core().V1().ResourceQuotas()
	adopted := s.add(resourcequota.NewController(ctx, &resourcequota.ControllerOptions{
		QuotaClient: s.client.CoreV1(), ResourceQuotaInformer: informer, ResyncPeriod: func() time.Duration { return 0 },
		Registry: registry{kinds: s.kinds, evaluator: evaluator},
	}))
	if s.err == nil {
		s.quotas.running.Store(&recount{lister: informer.Lister(), queue: adopted["queue"]})
	}
	return nil
}

// registry has an evaluator for each kind that is served. The controller only lists them.
type registry struct {
	quota.Registry

	kinds     *catalog.Catalog
	evaluator func(catalog.Resource) quota.Evaluator
}

func (r registry) List() (evaluators []quota.Evaluator) {
	resources, _ := r.kinds.All()
	for _, resource := range resources {
		if resource.Namespaced {
			evaluators = append(evaluators, r.evaluator(resource))
		}
	}
	return evaluators
}
