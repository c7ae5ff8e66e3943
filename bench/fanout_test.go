package bench

import (
	"context"
	"fmt"
	"log"
	"strconv"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const fanOutCommand = "fan-out"

// fanOut is an operator that gives a ConfigMap as many children as its size says, as fast as the
// API server takes them.
func fanOut(metricsAddress string) {
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{Metrics: metrics.Options{BindAddress: metricsAddress}})
	if err != nil {
		log.Fatal(err)
	}
	c := manager.GetClient()
	isParent := predicate.NewPredicateFuncs(func(o client.Object) bool { return len(o.GetOwnerReferences()) == 0 })
	err = ctrl.NewControllerManagedBy(manager).For(&corev1.ConfigMap{}, builder.WithPredicates(isParent)).
		Complete(reconcile.AsReconciler(c, reconcile.ObjectReconciler[*corev1.ConfigMap](parent{c})))
	if err == nil {
		err = manager.Start(context.Background())
	}
	log.Fatal(err)
}

type parent struct{ client.Client }

func (p parent) Reconcile(ctx context.Context, owner *corev1.ConfigMap) (ctrl.Result, error) {
	size, _ := strconv.Atoi(owner.Data["size"])
	var group errgroup.Group
	group.SetLimit(16)
	for i := range size {
		group.Go(func() error {
			child := &corev1.ConfigMap{Data: map[string]string{"index": strconv.Itoa(i)}, ObjectMeta: metav1.ObjectMeta{
				Name: fmt.Sprintf("%s.%d", owner.Name, i), Namespace: owner.Namespace,
				OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: owner.Name, UID: owner.UID}},
			}}
			if p.Get(ctx, client.ObjectKeyFromObject(child), &corev1.ConfigMap{}) == nil {
				return nil
			}
			return client.IgnoreAlreadyExists(p.Create(ctx, child))
		})
	}
	return ctrl.Result{}, group.Wait()
}
