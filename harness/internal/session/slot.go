package session

import (
	"context"
	"errors"

	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/trace"
)

// Slot holds a session, and replaces it if its cluster cannot be reset. The recording goes on.
type Slot struct{ *Session }

// Clean leaves a cluster with the given CRDs and nothing of any earlier scenario.
func (slot *Slot) Clean(ctx context.Context, crds []profile.Object) error {
	old := slot.Session
	err := old.reset(ctx, crds)
	if !errors.Is(err, errSpoiled) {
		return err
	}
	old.Recording.Append(trace.Event{Log: &trace.Log{Source: "settle", Text: err.Error()}})
	if err := old.Close(); err != nil {
		return err
	}
	old.Watcher.Forget()
	fresh, err := Connect(ctx, old.Options)
	if err != nil {
		return err
	}
	if err := fresh.Attach(ctx, old.Recording); err != nil {
		return errors.Join(err, fresh.Close())
	}
	slot.Session = fresh
	return fresh.reset(ctx, crds)
}
