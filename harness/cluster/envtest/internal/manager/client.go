package manager

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	typedv1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/settle-harness/settle/harness/cluster/envtest/internal/node"
)

// thriftyClient spares the API server a third of a rollout's writes: Pods are born on the node, and the
// only Events are those that say why a Pod could not be made.
type thriftyClient struct{ kubernetes.Interface }

func (c thriftyClient) CoreV1() typedv1.CoreV1Interface { return thriftyCore{c.Interface.CoreV1()} }

type thriftyCore struct{ typedv1.CoreV1Interface }

func (c thriftyCore) Pods(namespace string) typedv1.PodInterface {
	return placedPods{c.CoreV1Interface.Pods(namespace)}
}

func (c thriftyCore) Events(namespace string) typedv1.EventInterface {
	return failureEvents{c.CoreV1Interface.Events(namespace)}
}

type placedPods struct{ typedv1.PodInterface }

func (p placedPods) Create(ctx context.Context, pod *corev1.Pod, options metav1.CreateOptions) (*corev1.Pod, error) {
	if !node.Placeable(pod) {
		return p.PodInterface.Create(ctx, pod, options)
	}
	placed := *pod
	placed.Spec.NodeName = node.Name
	created, err := p.PodInterface.Create(ctx, &placed, options)
	if apierrors.IsInvalid(err) {
		// A webhook may have added a scheduling gate, which a Pod with a node cannot have.
		return p.PodInterface.Create(ctx, pod, options)
	}
	return created, err
}

type failureEvents struct{ typedv1.EventInterface }

func (e failureEvents) CreateWithEventNamespace(event *corev1.Event) (*corev1.Event, error) {
	if event.Reason != "FailedCreate" {
		return event, nil
	}
	return e.EventInterface.CreateWithEventNamespace(event) //nolint:staticcheck // The controllers' recorders call this one.
}

// PatchWithEventNamespace would count the repeats of an Event.
func (failureEvents) PatchWithEventNamespace(event *corev1.Event, _ []byte) (*corev1.Event, error) {
	return event, nil
}
