// Package node simulates what stands behind an API server: one node with its scheduler and kubelet, a
// storage driver and load balancers. No container runs.
package node

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	runtimeclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/settle-harness/settle/harness/cluster/envtest/internal/queues"
	"github.com/settle-harness/settle/harness/cluster/pods"
)

// Name is that of the node.
const Name = "settle-node"

const workers = 8

// Node is the simulation. The zero value is ready to run.
type Node struct {
	client  kubernetes.Interface
	factory informers.SharedInformerFactory
	rules   atomic.Pointer[pods.Rules]

	podQueue, claimQueue    *queues.Queue
	podAddresses, balancers addresses
}

// Run starts the simulation, whose queues join the set. It is part of wg until ctx ends.
func (n *Node) Run(ctx context.Context, wg *sync.WaitGroup, client kubernetes.Interface, factory informers.SharedInformerFactory, set *queues.Set) error {
	n.client, n.factory = client, factory
	n.podAddresses.network, n.balancers.network = podNetwork, balancerNetwork
	n.rules.Store(&pods.Rules{})
	core := factory.Core().V1()
	for _, loop := range []struct {
		informer  cache.SharedIndexInformer
		reconcile func(context.Context, cache.ObjectName) error
		// first is a key that is reconciled although no such object exists.
		first string
		queue **queues.Queue
	}{
		{informer: core.Nodes().Informer(), reconcile: n.register, first: Name},
		{informer: factory.Storage().V1().StorageClasses().Informer(), reconcile: n.reconcileClass, first: className},
		{informer: core.Pods().Informer(), reconcile: n.reconcilePod, queue: &n.podQueue},
		{informer: core.PersistentVolumeClaims().Informer(), reconcile: n.reconcileClaim, queue: &n.claimQueue},
		{informer: core.PersistentVolumes().Informer(), reconcile: n.reconcileVolume},
		{informer: core.Services().Informer(), reconcile: n.reconcileService},
	} {
		queue, err := set.Serve(ctx, wg, workers, func(ctx context.Context, key string) error {
			name, err := cache.ParseObjectName(key)
			if err != nil {
				return err
			}
			return runtimeclient.IgnoreNotFound(loop.reconcile(ctx, name))
		})
		if err != nil {
			return err
		}
		if _, err := loop.informer.AddEventHandler(enqueue(queue)); err != nil {
			return err
		}
		if loop.queue != nil {
			*loop.queue = queue
		}
		if loop.first != "" {
			defer queue.Add(loop.first) // Its worker may use a queue that is yet to be made.
		}
	}
	return nil
}

func enqueue(queue *queues.Queue) cache.ResourceEventHandler {
	add := func(object any) {
		if key, err := cache.MetaNamespaceKeyFunc(object); err == nil {
			queue.Add(key)
		}
	}
	return cache.ResourceEventHandlerFuncs{AddFunc: add, UpdateFunc: func(_, object any) { add(object) }, DeleteFunc: add}
}

// KeepPods replaces the rules, for the Pods that run and those to come.
func (n *Node) KeepPods(rules pods.Rules) {
	n.rules.Store(&rules)
	for _, key := range n.factory.Core().V1().Pods().Informer().GetStore().ListKeys() {
		n.podQueue.Add(key)
	}
}

// KeepsPodsDown reports whether there is a Pod that a rule keeps from being ready.
func (n *Node) KeepsPodsDown() bool {
	if len(*n.rules.Load()) == 0 {
		return false
	}
	all, _ := n.factory.Core().V1().Pods().Lister().List(labels.Everything())
	return slices.ContainsFunc(all, func(pod *corev1.Pod) bool { return n.stateOf(pod).Down() })
}

// register creates the Node if it is missing.
func (n *Node) register(ctx context.Context, name cache.ObjectName) error {
	if name.Name != Name {
		return nil
	}
	nodes := n.client.CoreV1().Nodes()
	if known, err := n.factory.Core().V1().Nodes().Lister().Get(Name); err == nil {
		// Admission taints every new node as not ready.
		untainted := known.DeepCopy()
		untainted.Spec.Taints = slices.DeleteFunc(untainted.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeNotReady })
		if len(untainted.Spec.Taints) == len(known.Spec.Taints) {
			return nil
		}
		_, err = nodes.Update(ctx, untainted, metav1.UpdateOptions{})
		return err
	}
	capacity := corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("1k"), corev1.ResourceMemory: resource.MustParse("10Ti"),
		corev1.ResourceEphemeralStorage: resource.MustParse("100Ti"), corev1.ResourcePods: resource.MustParse("65k"),
	}
	_, err := nodes.Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: Name, Labels: map[string]string{
			corev1.LabelHostname: Name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: runtime.GOARCH, "node-role.kubernetes.io/worker": "",
		}},
		Status: corev1.NodeStatus{
			Capacity: capacity, Allocatable: capacity,
			Addresses:  []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: nodeAddress}, {Type: corev1.NodeHostName, Address: Name}},
			NodeInfo:   corev1.NodeSystemInfo{OperatingSystem: "linux", Architecture: runtime.GOARCH},
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", LastTransitionTime: metav1.Now()}},
		},
	}, metav1.CreateOptions{})
	return runtimeclient.IgnoreAlreadyExists(err)
}
