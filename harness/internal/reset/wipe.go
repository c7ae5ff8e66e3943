package reset

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	runtimeclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/settle-harness/settle/harness/internal/client"
	"github.com/settle-harness/settle/harness/internal/poll"
	"github.com/settle-harness/settle/harness/internal/watch"
)

// wipeTimeout is how long deleting may make no progress before the reset has failed.
const wipeTimeout = 20 * time.Second

// maxWipes is how often objects may come back before the reset has failed.
const maxWipes = 5

// Wiper deletes objects, whatever their finalizers. The operator must be stopped.
type Wiper struct {
	Inventory *Inventory
	Client    *client.Client
	Watcher   *watch.Watcher
	// Drain waits until every request has been answered, and the watcher has seen what it wrote.
	Drain func(context.Context) error
	// Pause stops the controllers that would replace what is deleted, until the returned function is called.
	Pause func() (resume func())
}

// Scenario deletes what the last scenario made, and checks that the rest is as it was.
func (w Wiper) Scenario(ctx context.Context, deployed bool) error {
	if err := w.wipe(ctx, w.Inventory.leftOver); err != nil {
		return err
	}
	return w.Inventory.verify(deployed)
}

// LeaderLocks deletes the locks that the operator held, so that the next need not wait for them to expire.
func (w Wiper) LeaderLocks(ctx context.Context) error {
	return w.wipe(ctx, func(o watch.Object) bool { return o.LeaderLock && w.Inventory.leftOver(o) })
}

// Run deletes all that the run made.
func (w Wiper) Run(ctx context.Context) error { return w.wipe(ctx, w.Inventory.created) }

// wipe deletes the chosen objects and their dependents, and then whatever the controllers were still making for them.
func (w Wiper) wipe(ctx context.Context, chosen func(watch.Object) bool) error {
	doomed := map[string]bool{}
	for attempt := 1; ; attempt++ {
		if err := w.deleteAll(ctx, chosen, doomed); err != nil {
			return err
		}
		if err := w.Drain(ctx); err != nil {
			return err
		}
		left := w.Inventory.withDependents(chosen, doomed)
		if len(left) == 0 {
			return nil
		}
		if attempt == maxWipes {
			return fmt.Errorf("%s keeps coming back", left[0].Ref)
		}
	}
}

func (w Wiper) deleteAll(ctx context.Context, chosen func(watch.Object) bool, doomed map[string]bool) error {
	resume := w.Pause()
	defer resume()
	fewest, progressed := 0, time.Now()
	for {
		left := w.Inventory.withDependents(chosen, doomed)
		if len(left) == 0 {
			return nil
		}
		if len(left) != fewest {
			fewest, progressed = len(left), time.Now()
		}
		err := w.round(ctx, left, time.Since(progressed))
		if time.Since(progressed) > w.timeout(left) {
			return errors.Join(fmt.Errorf("%s will not go away", left[0].Ref), err)
		}
		if err := errors.Join(poll.Sleep(ctx, min(time.Since(progressed)/10, time.Second)), poll.Patiently(ctx, w.Watcher.Behind)); err != nil {
			return err
		}
	}
}

// timeout allows for a cluster's own namespace controller, which pauses and then goes through every kind.
func (w Wiper) timeout(left []watch.Object) time.Duration {
	onlyNamespaces := !slices.ContainsFunc(left, func(o watch.Object) bool { return !o.Ref.Is("", "Namespace") })
	if onlyNamespaces && !w.Inventory.Own {
		return 4 * wipeTimeout
	}
	return wipeTimeout
}

// round takes each object one stage nearer to being gone. Webhooks go first, since nothing answers
// them now. A CRD waits a second for its objects, and a namespace is released only when it is empty.
func (w Wiper) round(ctx context.Context, left []watch.Object, stalled time.Duration) error {
	hooks := slices.DeleteFunc(slices.Clone(left), func(o watch.Object) bool { return !o.Ref.IsWebhookConfiguration() })
	if len(hooks) > 0 {
		left = hooks
	}
	namespaces, kinds := map[string]bool{}, map[string]bool{}
	for _, o := range left {
		namespaces[o.Ref.Namespace], kinds[o.Resource.GroupResource().String()] = true, true
	}
	var group errgroup.Group
	group.SetLimit(client.Concurrency)
	for _, o := range left {
		group.Go(func() (err error) {
			raw := w.Client.Raw(client.Seen(o))
			switch {
			case o.Ref.IsCRD() && stalled <= time.Second && (o.Terminating || kinds[o.Ref.Name]):
			case !o.Terminating || !o.Finalizers && o.Ref.Is("", "Pod"):
				err = raw.Delete(ctx, o.Ref.Name, metav1.DeleteOptions{
					Preconditions: metav1.NewUIDPreconditions(o.UID), GracePeriodSeconds: new(int64),
					PropagationPolicy: new(metav1.DeletePropagationBackground),
				})
			case o.Finalizers:
				patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,"finalizers":null}}`, o.UID)
				_, err = raw.Patch(ctx, o.Ref.Name, types.MergePatchType, patch, metav1.PatchOptions{})
			case o.Ref.Is("", "Namespace") && !namespaces[o.Ref.Name] && w.Inventory.Own:
				err = w.finalize(ctx, o.Ref.Name)
			}
			if apierrors.IsConflict(err) {
				return nil
			}
			return runtimeclient.IgnoreNotFound(err)
		})
	}
	return group.Wait()
}

// finalize releases an empty namespace, without the namespace controller's round of every kind.
func (w Wiper) finalize(ctx context.Context, name string) error {
	namespaces := w.Client.Typed.CoreV1().Namespaces()
	namespace, err := namespaces.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	namespace.Spec = corev1.NamespaceSpec{}
	_, err = namespaces.Finalize(ctx, namespace, metav1.UpdateOptions{})
	return err
}
