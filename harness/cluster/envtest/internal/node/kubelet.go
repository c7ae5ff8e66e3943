package node

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	daemonutil "k8s.io/kubernetes/pkg/controller/daemon/util"

	"github.com/settle-harness/settle/harness/cluster/pods"
)

// Placeable reports whether a Pod waits for the node. Selectors, affinities, taints and resources are not
// looked at, because the one node stands for as many as the operator would like.
func Placeable(pod *corev1.Pod) bool {
	hasNodeOfItsOwn := slices.ContainsFunc(pod.OwnerReferences, func(o metav1.OwnerReference) bool { return o.Kind == "DaemonSet" })
	return pod.Spec.NodeName == "" && len(pod.Spec.SchedulingGates) == 0 && !hasNodeOfItsOwn
}

// reconcilePod takes a Pod one stage on: onto a node, into its state, or away.
func (n *Node) reconcilePod(ctx context.Context, name cache.ObjectName) error {
	pod, err := n.factory.Core().V1().Pods().Lister().Pods(name.Namespace).Get(name.Name)
	if err != nil {
		n.podAddresses.release(name)
		return err
	}
	client := n.client.CoreV1().Pods(name.Namespace)
	switch {
	case pod.DeletionTimestamp != nil:
		err = n.stop(ctx, pod)
	case len(pod.Spec.SchedulingGates) > 0 || podutil.IsPodTerminal(pod):
	case pod.Spec.NodeName == "":
		err = client.Bind(ctx, &corev1.Binding{
			ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID}, Target: corev1.ObjectReference{Kind: "Node", Name: nodeFor(pod)},
		}, metav1.CreateOptions{})
	default:
		err = n.report(ctx, pod, n.stateOf(pod))
	}
	if apierrors.IsConflict(err) {
		return nil // The newer version is on its way.
	}
	return err
}

// nodeFor returns the node that a DaemonSet has made the Pod for, or else the simulated one.
func nodeFor(pod *corev1.Pod) string {
	if node, err := daemonutil.GetTargetNodeName(pod); err == nil {
		return node
	}
	return Name
}

// stop ends a Pod that is being deleted. Whoever holds it with a finalizer gets to see that it has ended.
func (n *Node) stop(ctx context.Context, pod *corev1.Pod) error {
	if len(pod.Finalizers) > 0 && pod.Spec.NodeName != "" && !podutil.IsPodTerminal(pod) {
		return n.report(ctx, pod, killed)
	}
	if grace := pod.DeletionGracePeriodSeconds; grace == nil || *grace == 0 {
		return nil
	}
	return n.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{
		GracePeriodSeconds: new(int64), Preconditions: metav1.NewUIDPreconditions(string(pod.UID)),
	})
}

func (n *Node) report(ctx context.Context, pod *corev1.Pod, state pods.State) (err error) {
	address := nodeAddress
	if !pod.Spec.HostNetwork {
		address, err = n.podAddresses.of(cache.MetaObjectToName(pod))
		if err != nil {
			return err
		}
	}
	updated := *pod
	updated.Status = statusOf(pod, state, address, n.minReady(pod))
	if equality.Semantic.DeepEqual(&pod.Status, &updated.Status) {
		return nil
	}
	_, err = n.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, &updated, metav1.UpdateOptions{})
	return err
}

// stateOf returns what the rules say. Without one a Pod becomes ready, unless it is meant to end.
func (n *Node) stateOf(pod *corev1.Pod) pods.State {
	var images []string
	serves := false
	for c := range podutil.ContainerIter(&pod.Spec, podutil.InitContainers|podutil.Containers) {
		images = append(images, c.Image)
		serves = serves || c.ReadinessProbe != nil || len(c.Ports) > 0
	}
	state, owner := n.rules.Load().State(pod.Labels, images), metav1.GetControllerOfNoCopy(pod)
	isTask := owner != nil && owner.Kind == "Job" || !serves
	switch {
	case state != "" && state != pods.Succeeded:
		return state
	case pod.Spec.RestartPolicy != corev1.RestartPolicyAlways && (isTask || state == pods.Succeeded):
		return pods.Succeeded
	}
	return pods.Ready
}

// minReady returns how long the Pod's workload wants it ready before it counts as available.
func (n *Node) minReady(pod *corev1.Pod) time.Duration {
	owner, apps := metav1.GetControllerOfNoCopy(pod), n.factory.Apps().V1()
	if owner == nil {
		return 0
	}
	var seconds int32
	switch owner.Kind {
	case "ReplicaSet":
		if set, err := apps.ReplicaSets().Lister().ReplicaSets(pod.Namespace).Get(owner.Name); err == nil {
			seconds = set.Spec.MinReadySeconds
		}
	case "StatefulSet":
		if set, err := apps.StatefulSets().Lister().StatefulSets(pod.Namespace).Get(owner.Name); err == nil {
			seconds = set.Spec.MinReadySeconds
		}
	case "DaemonSet":
		if set, err := apps.DaemonSets().Lister().DaemonSets(pod.Namespace).Get(owner.Name); err == nil {
			seconds = set.Spec.MinReadySeconds
		}
	}
	return time.Duration(seconds) * time.Second
}
