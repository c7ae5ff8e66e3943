package kind

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
)

const readyTimeout = 3 * time.Minute

func waitUntilReady(ctx context.Context, config *rest.Config) error {
	client, err := coreclient.NewForConfig(config)
	if err != nil {
		return err
	}
	var obstacle error
	err = wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, readyTimeout, true, func(ctx context.Context) (bool, error) {
		err := checkReady(ctx, client)
		if ctx.Err() == nil || obstacle == nil {
			obstacle = err
		}
		return err == nil, nil
	})
	if err != nil {
		return fmt.Errorf("not ready after %s: %w", readyTimeout, obstacle)
	}
	return nil
}

// checkReady returns what would keep a new pod from running, if anything.
func checkReady(ctx context.Context, client coreclient.CoreV1Interface) error {
	nodes, err := client.Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	if len(nodes.Items) == 0 {
		return errors.New("no node has registered")
	}
	for i := range nodes.Items {
		if err := checkNode(&nodes.Items[i]); err != nil {
			return err
		}
	}
	// Pods are refused until the controller manager has made this account.
	_, err = client.ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{})
	return err
}

func checkNode(node *corev1.Node) error {
	i := slices.IndexFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == corev1.NodeReady })
	if i < 0 {
		return fmt.Errorf("node %s has reported no status", node.Name)
	}
	if ready := node.Status.Conditions[i]; ready.Status != corev1.ConditionTrue {
		return fmt.Errorf("node %s is not Ready: %s", node.Name, ready.Message)
	}
	if slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeNotReady }) {
		return fmt.Errorf("node %s still has the taint %s", node.Name, corev1.TaintNodeNotReady)
	}
	return nil
}
