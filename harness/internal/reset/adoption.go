package reset

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/settle-harness/settle/harness/internal/client"
	"github.com/settle-harness/settle/harness/internal/proxy"
	"github.com/settle-harness/settle/harness/internal/watch"
)

// Adoptions keeps alive the objects of other people that the operator adopts.
//
// Kubernetes deletes an object once all of its owners are gone. So an adopted object gets a second
// owner that never goes, the namespace kube-system, until [Adoptions.Release] takes both away.
type Adoptions struct {
	Inventory *Inventory
	Client    *client.Client
	Watcher   *watch.Watcher
	// OnAdopted is told the UID of each adopted object.
	OnAdopted func(uid string)

	// anchored is the set of their UIDs.
	anchored sync.Map
}

var uidPattern = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// Link anchors an object before the operator first writes the UID of one of the run's into it.
// Afterwards might be too late, since that owner can be gone already.
func (a *Adoptions) Link(next proxy.Handler) proxy.Handler {
	return func(r *proxy.Request) (*http.Response, error) {
		o, _ := a.Watcher.Latest(r.Resource, r.Object)
		_, anchored := a.anchored.Load(o.UID)
		if !r.Writes() || r.Subresource != "" || r.Body == nil || o.UID == "" || anchored || a.Inventory.Ours(o.UID) {
			return next(r)
		}
		body, err := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if err == nil && slices.ContainsFunc(uidPattern.FindAllString(string(body), -1), a.Inventory.Ours) {
			err = a.anchor(r.Context(), o)
		}
		if err != nil {
			return nil, err
		}
		return next(r)
	}
}

// Anchor anchors every adopted object, again if the operator has replaced all of its owners.
func (a *Adoptions) Anchor(ctx context.Context) error {
	ours := map[string]bool{}
	a.Inventory.withDependents(a.Inventory.created, ours)
	var errs []error
	for _, o := range a.Inventory.Objects() {
		if !ours[o.UID] && slices.ContainsFunc(o.Owners, func(uid string) bool { return ours[uid] }) {
			errs = append(errs, a.anchor(ctx, o))
		}
	}
	return errors.Join(errs...)
}

// Release gives each adopted object back the owners that it had. The operator must be stopped.
func (a *Adoptions) Release(ctx context.Context) error {
	if err := a.Anchor(ctx); err != nil {
		return err
	}
	for _, o := range a.Inventory.Objects() {
		if _, anchored := a.anchored.Load(o.UID); !anchored {
			continue
		}
		if err := a.release(ctx, o, a.Inventory.Ours); err != nil {
			return err
		}
		a.anchored.Delete(o.UID)
	}
	return nil
}

func (a *Adoptions) anchorReference() metav1.OwnerReference {
	namespace, _ := a.Client.HandleNamed("Namespace", metav1.NamespaceSystem)
	seen, _ := a.Watcher.Latest(namespace.Resource.GroupResource(), namespace.Ref)
	return metav1.OwnerReference{APIVersion: "v1", Kind: namespace.Kind, Name: namespace.Name, UID: types.UID(seen.UID)}
}

func (a *Adoptions) anchor(ctx context.Context, o watch.Object) error {
	a.anchored.Store(o.UID, true)
	a.OnAdopted(o.UID)
	anchor := a.anchorReference()
	return a.setOwners(ctx, o, func(owners []metav1.OwnerReference) []metav1.OwnerReference {
		if slices.Contains(owners, anchor) {
			return owners
		}
		return append(owners, anchor)
	})
}

// release takes the anchor off an object, and the owners that a run made.
func (a *Adoptions) release(ctx context.Context, o watch.Object, made func(uid string) bool) error {
	anchor := a.anchorReference()
	return a.setOwners(ctx, o, func(owners []metav1.OwnerReference) []metav1.OwnerReference {
		return slices.DeleteFunc(owners, func(owner metav1.OwnerReference) bool { return owner == anchor || made(string(owner.UID)) })
	})
}

// setOwners adds or removes owners.
func (a *Adoptions) setOwners(ctx context.Context, o watch.Object, edit func([]metav1.OwnerReference) []metav1.OwnerReference) error {
	handle := client.Seen(o)
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		object, err := a.Client.Get(ctx, handle)
		if object == nil || string(object.GetUID()) != o.UID {
			return err
		}
		owners := edit(object.GetOwnerReferences())
		if len(owners) == len(object.GetOwnerReferences()) {
			return nil
		}
		object.SetOwnerReferences(owners)
		_, err = a.Client.Raw(handle).Update(ctx, object, metav1.UpdateOptions{})
		return err
	})
	if err != nil {
		return fmt.Errorf("keep %s, which the operator adopted: %w", o.Ref, err)
	}
	return nil
}
