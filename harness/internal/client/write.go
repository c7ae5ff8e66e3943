package client

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	runtimeclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/settle-harness/settle/harness/internal/poll"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/trace"
)

// Written is the outcome of a write.
type Written struct {
	Handle

	Verb    trace.Verb
	Changed bool
	// Terminating means that the object was being deleted already.
	Terminating bool
	// Stored is the object as the API server answered, or nil.
	Stored profile.Object
}

// write sends a request, given the object as it is now or nil, and returns the object after it or nil.
type write func(before profile.Object) (after profile.Object, err error)

// change makes a write, unless the object belongs to somebody else.
func (c *Client) change(ctx context.Context, h Handle, send write) (Written, error) {
	w := Written{Handle: h, Verb: trace.VerbUpdate}
	before, err := c.Get(ctx, h)
	if err != nil {
		return w, fmt.Errorf("read %s: %w", h, err)
	}
	if before != nil && !c.Ours(string(before.GetUID())) {
		if h.Is("", "Namespace") {
			return w, nil // It is used as it is.
		}
		return w, fmt.Errorf("%s is not this run's, so settle leaves it alone", h)
	}
	w.Terminating = before != nil && before.GetDeletionTimestamp() != nil
	after, err := send(before)
	w.Stored = after
	switch {
	case err != nil:
		return w, fmt.Errorf("write %s: %w", h, brief(err))
	case before == nil:
		w.Verb, w.Changed = trace.VerbCreate, after != nil
	default:
		w.Changed = after == nil || after.GetResourceVersion() != before.GetResourceVersion()
	}
	return w, nil
}

// Apply creates or updates an object by server-side apply, and its namespace if that is missing. It
// fails with a [*TerminatingError] if the object would not last.
func (c *Client) Apply(ctx context.Context, object profile.Object) (Written, error) {
	h, err := c.HandleOf(object)
	if err != nil {
		return Written{}, err
	}
	object = object.DeepCopy()
	object.SetNamespace(h.Namespace)
	if spec, ok := object.Object["spec"]; ok && spec == nil {
		object.Object["spec"] = map[string]any{} // As scaffolded samples mean it.
	}
	options := metav1.ApplyOptions{FieldManager: c.manager, Force: true}
	w, err := c.change(ctx, h, c.lasting(ctx, h, func(profile.Object) (profile.Object, error) {
		applied, err := c.Raw(h).Apply(ctx, h.Name, object, options)
		if apierrors.IsNotFound(err) && h.Namespace != "" {
			namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: h.Namespace}}
			if _, err := c.Typed.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{}); runtimeclient.IgnoreAlreadyExists(err) == nil {
				return c.Raw(h).Apply(ctx, h.Name, object, options)
			}
		}
		return applied, err
	}))
	if err != nil {
		return w, err
	}
	if h.IsCRD() {
		return w, c.established(ctx, h.Name)
	}
	if status, _, _ := unstructured.NestedMap(object.Object, "status"); len(status) > 0 && w.Changed {
		_, err = c.Raw(h).ApplyStatus(ctx, h.Name, object, options)
	}
	return w, statusError(h, err)
}

// statusError drops the error for a kind without the status subresource, which took its status with the rest.
func statusError(h Handle, err error) error {
	if runtimeclient.IgnoreNotFound(err) == nil {
		return nil
	}
	return fmt.Errorf("write the status of %s: %w", h, brief(err))
}

// established waits until a CRD is served.
func (c *Client) established(ctx context.Context, name string) error {
	return poll.Patiently(ctx, func() string {
		if _, served := c.watcher.Catalog.Served(schema.ParseGroupResource(name)); !served {
			return "the CRD " + name + " is not established"
		}
		return ""
	})
}

// Patch changes an object with a JSON merge patch, even one that is terminating. An unknown field is an error.
func (c *Client) Patch(ctx context.Context, h Handle, mergePatch []byte) (Written, error) {
	return c.change(ctx, h, c.patch(ctx, h, mergePatch))
}

// TryPatch is a dry run of [Client.Patch].
func (c *Client) TryPatch(ctx context.Context, h Handle, mergePatch []byte) error {
	options := metav1.PatchOptions{FieldManager: c.manager, FieldValidation: metav1.FieldValidationStrict, DryRun: []string{metav1.DryRunAll}}
	_, err := c.Raw(h).Patch(ctx, h.Name, types.MergePatchType, mergePatch, options)
	return brief(err)
}

// PatchLasting is like [Client.Patch], and fails with a [*TerminatingError] if the object would not last.
func (c *Client) PatchLasting(ctx context.Context, h Handle, mergePatch []byte) (Written, error) {
	return c.change(ctx, h, c.lasting(ctx, h, c.patch(ctx, h, mergePatch)))
}

func (c *Client) patch(ctx context.Context, h Handle, mergePatch []byte) write {
	options := metav1.PatchOptions{FieldManager: c.manager, FieldValidation: metav1.FieldValidationStrict}
	return func(profile.Object) (profile.Object, error) {
		patched, err := c.Raw(h).Patch(ctx, h.Name, types.MergePatchType, mergePatch, options)
		status := gjson.GetBytes(mergePatch, "status")
		if err != nil || !status.Exists() {
			return patched, err
		}
		withStatus, err := c.Raw(h).Patch(ctx, h.Name, types.MergePatchType, []byte(`{"status":`+status.Raw+`}`), options, "status")
		if err != nil {
			return patched, statusError(h, err)
		}
		return withStatus, nil
	}
}

// Delete deletes an object. That it is gone or terminating already is no error, and leaves Changed false.
func (c *Client) Delete(ctx context.Context, h Handle, propagation metav1.DeletionPropagation) (w Written, err error) {
	// The UID keeps the request off an object that has taken the name since, which is then looked at anew.
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		w, err = c.change(ctx, h, func(before profile.Object) (profile.Object, error) {
			if before == nil || before.GetDeletionTimestamp() != nil {
				return before, nil
			}
			options := metav1.DeleteOptions{PropagationPolicy: &propagation, Preconditions: metav1.NewUIDPreconditions(string(before.GetUID()))}
			return nil, runtimeclient.IgnoreNotFound(c.Raw(h).Delete(ctx, h.Name, options))
		})
		return err
	})
	w.Verb = trace.VerbDelete
	return w, err
}

// Update replaces an object by what change makes of its JSON, and tries again after a conflict.
func (c *Client) Update(ctx context.Context, h Handle, change func(object []byte) []byte) (w Written, err error) {
	err = retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		w, err = c.change(ctx, h, func(before profile.Object) (profile.Object, error) {
			if before == nil {
				return nil, apierrors.NewNotFound(h.Resource.GroupResource(), h.Name)
			}
			text, err := before.MarshalJSON()
			after := new(unstructured.Unstructured)
			if err := cmp.Or(err, after.UnmarshalJSON(change(text))); err != nil {
				return nil, err
			}
			return c.Raw(h).Update(ctx, after, metav1.UpdateOptions{FieldManager: c.manager, FieldValidation: metav1.FieldValidationStrict})
		})
		return err
	})
	return w, err
}
