package client

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/trace"
)

// TerminatingError says that what is written to an object now would go with a deletion that is under
// way: its own, its namespace's or its CRD's. The write can be made once that is over.
type TerminatingError struct {
	Handle

	uid string
}

// Error names the terminating object.
func (e *TerminatingError) Error() string { return e.String() + " is terminating" }

// Gone reports whether the deletion is over.
func (c *Client) Gone(e *TerminatingError) bool {
	seen, _ := c.watcher.Latest(e.Resource.GroupResource(), e.Ref)
	return seen.UID != e.uid
}

// Lasts returns a [*TerminatingError] if a write to the object would not last.
func (c *Client) Lasts(ctx context.Context, h Handle) error {
	object, err := c.Get(ctx, h)
	if err != nil {
		return err
	}
	return c.terminating(h, object)
}

// terminating looks at an object, which may be nil, and at what the watcher knows of its namespace and CRD.
func (c *Client) terminating(h Handle, object profile.Object) error {
	if object != nil && object.GetDeletionTimestamp() != nil {
		return &TerminatingError{Handle: h, uid: string(object.GetUID())}
	}
	for _, container := range []trace.Ref{{Kind: "Namespace", Name: h.Namespace}, trace.CRD(h.Resource.GroupResource().String())} {
		resource, _ := c.watcher.Catalog.Kind(container.Group, container.Kind)
		if seen, _ := c.watcher.Latest(resource.GroupResource(), container); seen.Terminating {
			return &TerminatingError{Handle: Seen(seen), uid: seen.UID}
		}
	}
	return nil
}

// lasting checks an object before a write and, since a deletion may begin in between, after it.
func (c *Client) lasting(ctx context.Context, h Handle, send write) write {
	return func(before profile.Object) (profile.Object, error) {
		if err := c.terminating(h, before); err != nil {
			return nil, err
		}
		after, err := send(before)
		if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
			namespace, _ := c.HandleNamed("Namespace", h.Namespace)
			if terminating := c.Lasts(ctx, namespace); terminating != nil {
				return nil, terminating
			}
			return send(before) // The namespace has gone meanwhile.
		}
		if terminating := c.terminating(h, after); terminating != nil {
			return nil, terminating
		}
		return after, err
	}
}
