package manager

import (
	"context"
	"errors"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/scale"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/client-go/util/keyutil"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/controller/certificates/rootcacertpublisher"
	"k8s.io/kubernetes/pkg/controller/daemon"
	"k8s.io/kubernetes/pkg/controller/deployment"
	"k8s.io/kubernetes/pkg/controller/disruption"
	"k8s.io/kubernetes/pkg/controller/endpoint"
	"k8s.io/kubernetes/pkg/controller/endpointslice"
	"k8s.io/kubernetes/pkg/controller/job"
	"k8s.io/kubernetes/pkg/controller/replicaset"
	accounts "k8s.io/kubernetes/pkg/controller/serviceaccount"
	"k8s.io/kubernetes/pkg/controller/statefulset"
	"k8s.io/kubernetes/pkg/controller/ttlafterfinished"
	"k8s.io/kubernetes/pkg/controller/volume/persistentvolume"
	"k8s.io/kubernetes/pkg/controller/volume/pvcprotection"
	"k8s.io/kubernetes/pkg/controller/volume/pvprotection"
	"k8s.io/kubernetes/pkg/serviceaccount"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/settle-harness/settle/harness/cluster/envtest/internal/queues"
)

const (
	workers = 4
	// These two are kube-controller-manager's defaults.
	endpointsPerSlice = 100
	volumeResync      = 15 * time.Second
)

// The Job controller would wait a second after each change of a Pod, and minutes between failed ones.
func init() {
	job.SyncJobBatchPeriod = 0
	job.DefaultJobPodFailureBackOff, job.MaxJobPodFailureBackOff = time.Millisecond, time.Millisecond
}

// starter makes the controllers.
type starter struct {
	*Manager

	config  *rest.Config
	client  kubernetes.Interface
	factory informers.SharedInformerFactory
	runs    []func(ctx context.Context, workers int)
	// err is set once a controller could not be added.
	err error
}

type controller interface {
	Run(ctx context.Context, workers int)
}

// add takes a controller unless making it failed, and returns its queues.
func (s *starter) add(c controller, err error) (adopted map[string]*queues.Queue) {
	if err == nil {
		adopted, err = s.queues.Adopt(c)
		s.runs = append(s.runs, c.Run)
	}
	s.err = errors.Join(s.err, err)
	return adopted
}

func (s *starter) workloads(ctx context.Context) error {
	core, apps, jobs := s.factory.Core().V1(), s.factory.Apps().V1(), s.factory.Batch().V1().Jobs()
	s.add(deployment.NewDeploymentController(ctx, apps.Deployments(), apps.ReplicaSets(), core.Pods(), s.client))
	s.add(replicaset.NewReplicaSetController(ctx, apps.ReplicaSets(), core.Pods(), s.client, replicaset.BurstReplicas), nil)
	s.add(statefulset.NewStatefulSetController(ctx, core.Pods(), apps.StatefulSets(), core.PersistentVolumeClaims(), apps.ControllerRevisions(), s.client), nil)
	s.add(daemon.NewDaemonSetsController(ctx, apps.DaemonSets(), apps.ControllerRevisions(), core.Pods(), core.Nodes(), s.client,
		flowcontrol.NewBackOff(time.Second, time.Minute)))
	s.add(job.NewController(ctx, s.client, core.Pods(), jobs, nil, nil))
	s.add(ttlafterfinished.New(ctx, jobs, s.client), nil)
	return nil
}

func (s *starter) services(ctx context.Context) error {
	core := s.factory.Core().V1()
	s.add(endpoint.NewEndpointController(ctx, core.Pods(), core.Services(), core.Endpoints(), s.client, 0), nil)
	slices := endpointslice.NewController(ctx, core.Pods(), core.Services(), core.Nodes(), s.factory.Discovery().V1().EndpointSlices(),
		endpointsPerSlice, s.client, 0)
	for _, queue := range s.add(slices, nil) {
		queue.Unbatched = true
	}
	return nil
}

func (s *starter) accounts(ctx context.Context) error {
	key, err := keyutil.ParsePrivateKeyPEM(s.signingKey)
	if err != nil {
		return err
	}
	generator, err := serviceaccount.JWTTokenGenerator(serviceaccount.LegacyIssuer, key)
	if err != nil {
		return err
	}
	core, logger := s.factory.Core().V1(), klog.FromContext(ctx)
	s.add(accounts.NewServiceAccountsController(logger, core.ServiceAccounts(), core.Namespaces(), s.client, accounts.DefaultServiceAccountsControllerOptions()))
	s.add(accounts.NewTokensController(logger, core.ServiceAccounts(), core.Secrets(), s.client,
		accounts.TokensControllerOptions{TokenGenerator: generator, RootCA: s.config.CAData}))
	s.add(rootcacertpublisher.NewPublisher(core.ConfigMaps(), core.Namespaces(), s.client, s.config.CAData))
	return nil
}

func (s *starter) volumes(ctx context.Context) error {
	core, logger := s.factory.Core().V1(), klog.FromContext(ctx)
	s.add(pvcprotection.NewPVCProtectionController(logger, core.PersistentVolumeClaims(), core.Pods(), s.client))
	s.add(pvprotection.NewPVProtectionController(logger, core.PersistentVolumes(), s.client))
	binder, err := persistentvolume.NewController(ctx, persistentvolume.ControllerParameters{
		KubeClient: s.client, SyncPeriod: volumeResync, VolumeInformer: core.PersistentVolumes(), ClaimInformer: core.PersistentVolumeClaims(),
		ClassInformer: s.factory.Storage().V1().StorageClasses(), PodInformer: core.Pods(), NodeInformer: core.Nodes(),
	})
	if err != nil {
		return err
	}
	s.runs = append(s.runs, func(ctx context.Context, _ int) { binder.Run(ctx) })
	_, err = s.queues.Adopt(binder)
	return err
}

func (s *starter) budgets(ctx context.Context) error {
	httpClient, err := rest.HTTPClientFor(s.config)
	if err != nil {
		return err
	}
	mapper, err := apiutil.NewDynamicRESTMapper(s.config, httpClient)
	if err != nil {
		return err
	}
	discovery := s.client.Discovery()
	scales, err := scale.NewForConfig(rest.CopyConfig(s.config), mapper, dynamic.LegacyAPIPathResolverFunc, scale.NewDiscoveryScaleKindResolver(discovery))
	if err != nil {
		return err
	}
	core, apps := s.factory.Core().V1(), s.factory.Apps().V1()
	budgets := disruption.NewDisruptionController(ctx, core.Pods(), s.factory.Policy().V1().PodDisruptionBudgets(), core.ReplicationControllers(),
		apps.ReplicaSets(), apps.Deployments(), apps.StatefulSets(), s.client, mapper, scales, discovery)
	s.add(budgets, nil)
	return nil
}
