package components

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/settle-harness/settle/harness/internal/client"
	"github.com/settle-harness/settle/harness/profile"
)

// Write is one request that the profile calls for: a deletion, a patch or an apply.
type Write struct {
	Target profile.Target
	// Propagation is set for a deletion.
	Propagation metav1.DeletionPropagation
	// Patch is a JSON merge patch. If the target is missing, Object, if set, is applied instead.
	Patch  []byte
	Object profile.Object
	// Origin says where the user wrote it.
	Origin string
}

// Send makes the write. An object of a kind that the cluster lacks needs no deleting.
func (w Write) Send(ctx context.Context, c *client.Client) (client.Written, error) {
	target, err := c.HandleFor(w.Target)
	switch {
	case err != nil && w.Propagation != "":
		return client.Written{}, nil
	case err != nil:
		return client.Written{}, err
	case w.Propagation != "":
		return c.Delete(ctx, target, w.Propagation)
	case w.Patch != nil:
		if written, err := c.PatchLasting(ctx, target, w.Patch); !apierrors.IsNotFound(err) || w.Object == nil {
			return written, err
		}
	}
	return c.Apply(ctx, w.Object)
}

// Lasts returns a [*client.TerminatingError] if the write must wait for a deletion.
func (w Write) Lasts(ctx context.Context, c *client.Client) error {
	target, err := c.HandleFor(w.Target)
	if err != nil || w.Propagation != "" {
		return nil //nolint:nilerr // An earlier write may bring the kind.
	}
	return c.Lasts(ctx, target)
}

// Applying returns the write that applies an object of the profile.
func Applying(p *profile.Profile, object profile.Object) Write {
	return Write{Target: client.TargetOf(object), Object: object, Origin: p.Origin(object)}
}
