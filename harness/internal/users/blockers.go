package users

import (
	"cmp"
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	runtimeclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/settle-harness/settle/harness/internal/client"
	"github.com/settle-harness/settle/harness/internal/watch"
	"github.com/settle-harness/settle/harness/trace"
)

const blockerFinalizer = "settle-harness.github.io/slow-dependent"

// Blockers keeps owners terminating when they are deleted in the foreground, as a Pod that is slow to
// stop would. It gives each a dependent that blocks its deletion, and has a finalizer.
type Blockers struct {
	Client  *client.Client
	Watcher *watch.Watcher

	blockers []*corev1.ConfigMap
}

// Block gives an object a blocker, if it has other dependents.
func (b *Blockers) Block(ctx context.Context, h client.Handle) error {
	owner, _ := b.Watcher.Latest(h.Resource.GroupResource(), h.Ref)
	if owner.Terminating || !b.Client.Ours(owner.UID) || !b.hasLiveDependent(owner.UID) {
		return nil
	}
	blocker := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
		Name: "settle-slow-dependent-" + owner.UID, Namespace: cmp.Or(h.Namespace, metav1.NamespaceDefault), Finalizers: []string{blockerFinalizer},
		OwnerReferences: []metav1.OwnerReference{{
			APIVersion: h.Resource.GroupVersion().String(), Kind: h.Kind, Name: h.Name, UID: types.UID(owner.UID), BlockOwnerDeletion: new(true),
		}},
	}}
	blocker, err := b.Client.Typed.CoreV1().ConfigMaps(blocker.Namespace).Create(ctx, blocker, metav1.CreateOptions{})
	if err == nil {
		b.blockers = append(b.blockers, blocker)
	}
	return err
}

// Any reports whether an owner is blocked.
func (b *Blockers) Any() bool { return len(b.blockers) > 0 }

// Noticed reports whether the garbage collector has begun to delete the dependents of every blocked owner.
func (b *Blockers) Noticed() bool {
	return !slices.ContainsFunc(b.blockers, func(blocker *corev1.ConfigMap) bool {
		ref := trace.Ref{Kind: "ConfigMap", Namespace: blocker.Namespace, Name: blocker.Name}
		seen, _ := b.Watcher.Latest(corev1.Resource("configmaps"), ref)
		return seen.UID != "" && !seen.Terminating
	})
}

// Remind has the garbage collector delete the dependents that were made since it last looked. It looks
// again only when one that blocks the owner goes, so another such dependent comes and goes.
func (b *Blockers) Remind(ctx context.Context) error {
	for _, blocker := range b.blockers {
		configMaps := b.Client.Typed.CoreV1().ConfigMaps(blocker.Namespace)
		passing := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: blocker.Name + "-passing", OwnerReferences: blocker.OwnerReferences}}
		_, err := configMaps.Create(ctx, passing, metav1.CreateOptions{})
		if err == nil {
			err = runtimeclient.IgnoreNotFound(configMaps.Delete(ctx, passing.Name, metav1.DeleteOptions{}))
		}
		if err != nil && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
			return err
		}
	}
	return nil
}

// Alone reports whether the garbage collector has deleted every other dependent of the blocked owners.
func (b *Blockers) Alone() bool {
	return !slices.ContainsFunc(b.blockers, func(blocker *corev1.ConfigMap) bool {
		return b.hasLiveDependent(string(blocker.OwnerReferences[0].UID))
	})
}

func (b *Blockers) hasLiveDependent(uid string) bool {
	return slices.ContainsFunc(b.Watcher.Objects(), func(o watch.Object) bool { return !o.Terminating && slices.Contains(o.Owners, uid) })
}

// Release removes the blockers.
func (b *Blockers) Release(ctx context.Context) (err error) {
	for _, blocker := range b.blockers {
		configMaps := b.Client.Typed.CoreV1().ConfigMaps(blocker.Namespace)
		_, freeing := configMaps.Patch(ctx, blocker.Name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
		deleting := configMaps.Delete(ctx, blocker.Name, metav1.DeleteOptions{})
		err = errors.Join(err, runtimeclient.IgnoreNotFound(freeing), runtimeclient.IgnoreNotFound(deleting))
	}
	b.blockers = nil
	return err
}
