package reset

import (
	"context"
	"fmt"
	"slices"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	runtimeclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/settle-harness/settle/harness/internal/poll"
	"github.com/settle-harness/settle/harness/internal/watch"
	"github.com/settle-harness/settle/internal/words"
)

// Recover removes what killed runs have left in the cluster, and returns a line on each of them.
func Recover(ctx context.Context, ledger *Ledger, wiper Wiper, adoptions *Adoptions) (notes []string, err error) {
	abandoned, err := ledger.abandoned(ctx)
	if err != nil {
		return nil, fmt.Errorf("look for what earlier runs left: %w", err)
	}
	for _, lease := range abandoned {
		removed, err := recoverRun(ctx, lease, wiper, adoptions)
		if err == nil {
			err = runtimeclient.IgnoreNotFound(ledger.leases.Delete(ctx, lease.Name, metav1.DeleteOptions{}))
		}
		if err != nil {
			return notes, fmt.Errorf("remove what the killed run %s left: %w", lease.Name, err)
		}
		notes = append(notes, fmt.Sprintf("removed %s that the killed run %s left in the cluster", words.Count(removed, "object"), lease.Name))
	}
	return notes, nil
}

func recoverRun(ctx context.Context, lease coordinationv1.Lease, wiper Wiper, adoptions *Adoptions) (removed int, err error) {
	created := sets.New(strings.Fields(lease.Annotations[createdAnnotation])...)
	adopted := sets.New(strings.Fields(lease.Annotations[adoptedAnnotation])...)
	// This run first saw the adopted objects with their new owners, so they would pass for dependents.
	objects := wiper.Inventory.Objects
	wiper.Inventory = &Inventory{Created: created.Has, Objects: func() []watch.Object {
		return slices.DeleteFunc(objects(), func(o watch.Object) bool { return adopted.Has(o.UID) })
	}}
	doomed := map[string]bool{}
	removed = len(wiper.Inventory.withDependents(wiper.Inventory.created, doomed))
	for _, o := range objects() {
		if !adopted.Has(o.UID) {
			continue
		}
		if err := adoptions.release(ctx, o, func(uid string) bool { return doomed[uid] || created.Has(uid) }); err != nil {
			return 0, err
		}
	}
	if err := poll.Patiently(ctx, wiper.Watcher.Behind); err != nil {
		return 0, err
	}
	return removed, wiper.Run(ctx)
}
