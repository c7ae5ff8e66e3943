package scenario

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tidwall/gjson"

	"github.com/settle-harness/settle/harness/internal/client"
	"github.com/settle-harness/settle/harness/internal/disturb"
	"github.com/settle-harness/settle/harness/internal/wait"
	"github.com/settle-harness/settle/harness/internal/watch"
	"github.com/settle-harness/settle/harness/trace"
)

// disturb makes the write of drift or of a peer. A generated one that cannot be made has merely never fired.
func (w *writer) disturb(ctx context.Context, number int, d trace.Disturbance) error {
	target, found := w.find(d)
	event := trace.Injection{Number: number, Text: d.Text(), Kind: d.Kind, Phase: trace.Armed, Object: target.Ref, Insists: d.Insists}
	w.slot.Recording.Append(trace.Event{Injection: new(event)})
	var written client.Written
	err := fmt.Errorf("the %s %q %w", d.Object.Kind, d.Object.Name, errNothingToDelete)
	if found {
		written, err = w.asPeer(ctx, target, d)
	}
	_, refused := errors.AsType[*apierrors.StatusError](err)
	if w.Part != "" && (refused || !found) {
		return nil
	}
	if err != nil || !written.Changed {
		return err
	}
	event.Phase, event.Awaited = trace.Fired, d.Kind.Part() == trace.Drift && w.slot.Operator.Watches(target)
	w.slot.Recording.Append(trace.Event{Injection: &event})
	if d.Kind != trace.PeerWrite {
		return nil
	}
	return w.provoke(ctx, target, d)
}

// provoke forces the reconcile in which the operator would undo a peer's write. A peer that insists writes
// again, until that is a fight.
func (w *writer) provoke(ctx context.Context, target client.Handle, d trace.Disturbance) error {
	for range trace.DefaultThresholds().MinReturns {
		if err := w.restartOperator(ctx); err != nil || !d.Insists {
			return err
		}
		if err := w.until(ctx, wait.Rest(0)); err != nil {
			return err
		}
		if written, err := w.asPeer(ctx, target, d); err != nil || !written.Changed {
			return err
		}
	}
	return nil
}

// find returns the first of this run's objects that a disturbance names.
func (w *writer) find(d trace.Disturbance) (first client.Handle, found bool) {
	objects := w.slot.Watcher.Objects()
	slices.SortFunc(objects, func(a, b watch.Object) int { return a.Ref.Compare(b.Ref) })
	for _, o := range objects {
		// As in any other step, a name with no namespace is in the default one.
		inScope := strings.Contains(d.Object.Name, "/") || o.Ref.Namespace == "" || o.Ref.Namespace == metav1.NamespaceDefault
		if inScope && disturb.Names(d, o.Ref) && !o.Terminating && w.slot.Ours(o.UID) {
			return client.Seen(o), true
		}
	}
	return first, false
}

func (w *writer) asPeer(ctx context.Context, target client.Handle, d trace.Disturbance) (written client.Written, err error) {
	err = w.slot.PastDeadWebhooks(ctx, func() (err error) {
		if d.Kind == trace.DeleteChild {
			written, err = w.slot.Peer.Delete(ctx, target, metav1.DeletePropagationBackground)
			return err
		}
		written, err = w.slot.Peer.Update(ctx, target, func(object []byte) []byte { return d.Path.With(object, valueOf(d, object)) })
		return err
	})
	return written, err
}

// valueOf returns the JSON to write, or "" to remove the field. A step's value is a string where the field
// holds one or must, and where it is not JSON.
func valueOf(d trace.Disturbance, object []byte) string {
	segments := d.Path.Segments()
	holdsText := strings.HasPrefix(d.Path.Lookup(object), `"`) ||
		len(segments) > 1 && slices.Contains([]string{"annotations", "labels", "data"}, segments[len(segments)-2])
	switch {
	case d.Removes:
		return ""
	case holdsText || !gjson.Valid(d.Value):
		return string(gjson.AppendJSONString(nil, d.Value))
	}
	return d.Value
}
