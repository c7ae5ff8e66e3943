package scenario

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/settle-harness/settle/harness/internal/client"
	"github.com/settle-harness/settle/harness/internal/components"
	"github.com/settle-harness/settle/harness/internal/users"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

// writer makes the writes of a scenario, and records them.
type writer struct {
	*stepper

	planted users.Planted
	// plantedFor holds the components whose users' objects have been planted.
	plantedFor map[string]bool
	// justPlanted holds those of the open step.
	justPlanted []trace.Ref
}

func newWriter(steps *stepper) *writer {
	return &writer{stepper: steps, planted: users.Planted{}, plantedFor: map[string]bool{}}
}

// send makes a write of the profile's. If the API server refuses its content, and has never taken
// it, the mistake is the profile's.
func (w *writer) send(ctx context.Context, write components.Write) (client.Written, error) {
	written, err := write.Send(ctx, w.slot.User)
	key := write.Origin + string(write.Patch)
	switch _, accepted := w.shared.accepted.Load(key); {
	case err == nil && write.Propagation == "":
		w.shared.accepted.Store(key, true)
	case client.Invalid(err) && !accepted && write.Propagation == "":
		err = &InputError{fmt.Errorf("%s: %w", write.Origin, err)}
	}
	return written, err
}

// switchAll makes the writes of a route's step.
func (w *writer) switchAll(ctx context.Context, writes []components.Write) error {
	return w.switchWith(ctx, writes, w.send)
}

func (w *writer) switchWith(ctx context.Context, writes []components.Write, send func(context.Context, components.Write) (client.Written, error)) error {
	for _, write := range writes {
		written, err := w.lasting(ctx, func() (client.Written, error) { return send(ctx, write) })
		if err != nil {
			return err
		}
		written.Verb = trace.VerbSwitch
		w.record(written)
	}
	return nil
}

// record records a write, if one was made. The operator is expected to answer it if it watches that kind.
func (w *writer) record(written client.Written) {
	if written.Kind != "" {
		w.slot.Recording.Append(trace.Event{Write: &trace.Write{
			Verb: written.Verb, Object: written.Ref, Awaited: w.awaited(written), Fields: w.planted.Stored(written, w.slot.Secrets),
		}})
	}
}

func (w *writer) awaited(written client.Written) bool {
	operator := w.slot.Operator
	return written.Changed && (operator.Watches(written.Handle) || !operator.Proxied() || w.slot.Targets.Has(written.Ref))
}

// lasting makes a write once no deletion would take it away. It gives up on one that is known to be stuck.
func (w *writer) lasting(ctx context.Context, write func() (client.Written, error)) (client.Written, error) {
	for {
		written, err := write()
		terminating, ok := errors.AsType[*client.TerminatingError](err)
		if !ok {
			return written, err
		}
		gone := false
		reached, err := w.loop().Until(ctx, func(p verdict.Progress) (bool, time.Duration) {
			gone = w.slot.User.Gone(terminating)
			return gone || p.AtRest, minPause
		})
		switch {
		case err != nil:
			return client.Written{}, err
		case !reached:
			return client.Written{}, errStepOver
		case !gone:
			return client.Written{}, nil
		}
	}
}

// awaitDeletions prolongs a step that did not wait until the writes of the next can last. The time, and
// a deletion that is stuck, are thus put down to the step that began it.
func (w *writer) awaitDeletions(ctx context.Context, writes []components.Write) error {
	if !w.open {
		return nil
	}
	err := guarded(ctx, w.slot.Session, func(ctx context.Context) (err error) {
		for _, write := range writes {
			if err == nil {
				_, err = w.lasting(ctx, func() (client.Written, error) { return client.Written{}, write.Lasts(ctx, w.slot.User) })
			}
		}
		return err
	})
	if errors.Is(err, errStepOver) {
		w.close(trace.End{})
		return w.verdict()
	}
	return err
}

// asUser makes a write that operands' webhooks could refuse.
func (w *writer) asUser(ctx context.Context, write func() (client.Written, error)) (client.Written, error) {
	return w.lasting(ctx, func() (written client.Written, err error) {
		err = w.slot.PastDeadWebhooks(ctx, func() (err error) {
			written, err = write()
			return err
		})
		return written, err
	})
}

// plant creates the users' objects of components that are ready for the first time.
func (w *writer) plant(ctx context.Context) (planted bool, err error) {
	p, notReady := w.slot.Profile, w.slot.Targets.Waiting(w.intent)
	w.justPlanted = nil
	for _, name := range w.intent.Installed {
		if w.plantedFor[name] || slices.ContainsFunc(notReady, func(waiting trace.Waiting) bool { return waiting.Component == name }) {
			continue
		}
		w.plantedFor[name] = true
		c, _ := p.Component(name)
		for _, object := range c.UserObjects {
			written, err := w.asUser(ctx, func() (client.Written, error) { return w.send(ctx, components.Applying(p, object)) })
			if err == nil && written.Kind == "" {
				continue
			}
			if err == nil {
				err = w.planted.Add(written.Handle, object, w.slot.Secrets)
			}
			if err != nil {
				return false, fmt.Errorf("plant the user objects of %s: %w", name, err)
			}
			_, unheeded := w.shared.unheeded.Load(written.Ref)
			awaited := w.slot.Operator.Proxied() && w.awaited(written) && !unheeded
			w.justPlanted = append(w.justPlanted, written.Ref)
			w.slot.Recording.Append(trace.Event{Write: &trace.Write{
				Verb: written.Verb, Object: written.Ref, Plant: true, Awaited: awaited, Fields: w.planted.Stored(written, w.slot.Secrets),
			}})
			planted = true
		}
	}
	return planted, nil
}

// plantedUnheeded notes that the quiet window has passed with no reconcile after the latest planting. The operator
// filters those objects out, so later scenarios need not wait for it again.
func (w *writer) plantedUnheeded() {
	for _, ref := range w.justPlanted {
		w.shared.unheeded.Store(ref, true)
	}
}

// survey records the users' objects as the CRDs now serve them, and every version that needs converting.
func (w *writer) survey(ctx context.Context) error {
	reads, err := w.planted.Read(ctx, w.slot.User, w.slot.Watcher.Catalog, w.slot.Secrets)
	if err != nil {
		return err
	}
	for _, read := range reads {
		w.slot.Recording.Append(trace.Event{Read: read})
	}
	events, err := w.slot.Conversions.Read(ctx, w.slot.User)
	for _, e := range events {
		w.slot.Recording.Append(e)
	}
	return err
}
