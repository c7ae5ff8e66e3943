package scenario

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/settle-harness/settle/harness/internal/client"
	"github.com/settle-harness/settle/harness/internal/components"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/trace"
)

// Edit is a write of the user's own.
type Edit interface {
	text() string
	// send returns the outcome for each object.
	send(context.Context, *writer) ([]client.Written, error)
}

// Edit makes an edit, which becomes part of the intent.
func (s *Scenario) Edit(ctx context.Context, edit Edit) error {
	content, err := json.Marshal(edit)
	if err != nil {
		return err
	}
	intent := s.steps.intent
	intent.Edits = cmp.Or(s.replayed, s.steps.slot.Secrets.Digest(intent.Edits+edit.text()+string(content)))
	var applied []components.Write
	if apply, ok := edit.(Apply); ok {
		for _, object := range apply.Objects {
			applied = append(applied, components.Write{Target: client.TargetOf(object), Object: object})
		}
	}
	made := &madeEdit{edit: edit, installed: intent.Installed}
	do := func(ctx context.Context) (err error) {
		s.edits = append(s.edits, made)
		made.written, err = edit.send(ctx, s.writer)
		// A fresh install lacks what an uninstalled component has left, such as its users' objects.
		nothingToEdit := apierrors.IsNotFound(err) || errors.Is(err, errNothingToDelete)
		if nothingToEdit && s.steps.Purpose == trace.Replay {
			return nil
		}
		return err
	}
	return s.act(ctx, action{Step: trace.Step{Text: edit.text(), Intent: intent}, do: do}, applied)
}

// Apply creates or updates objects.
type Apply struct {
	// Text names the step.
	Text    string
	Objects []profile.Object
}

func (a Apply) text() string { return a.Text }

func (a Apply) send(ctx context.Context, w *writer) (all []client.Written, _ error) {
	for _, object := range a.Objects {
		written, err := w.asUser(ctx, func() (client.Written, error) { return w.slot.User.Apply(ctx, object) })
		if err != nil {
			return all, err
		}
		w.record(written)
		all = append(all, written)
	}
	return all, nil
}

// Patch changes an object with a JSON merge patch.
type Patch struct {
	Kind, Name string
	MergePatch []byte
}

func (p Patch) text() string { return fmt.Sprintf("I patch the %s %q", p.Kind, p.Name) }

func (p Patch) send(ctx context.Context, w *writer) ([]client.Written, error) {
	target, err := w.slot.User.HandleNamed(p.Kind, p.Name)
	if err != nil {
		return nil, err
	}
	written, err := w.asUser(ctx, func() (client.Written, error) { return w.slot.User.Patch(ctx, target, p.MergePatch) })
	if err != nil {
		return nil, err
	}
	w.record(written)
	return []client.Written{written}, nil
}

// Delete deletes an object, which must exist.
type Delete struct {
	Kind, Name string
}

func (d Delete) text() string { return fmt.Sprintf("I delete the %s %q", d.Kind, d.Name) }

var errNothingToDelete = errors.New("does not exist, or is not this run's to delete")

func (d Delete) send(ctx context.Context, w *writer) ([]client.Written, error) {
	target, err := w.slot.User.HandleNamed(d.Kind, d.Name)
	if err != nil {
		return nil, err
	}
	delete(w.planted, target.Ref)
	written, err := w.asUser(ctx, func() (client.Written, error) {
		return w.slot.User.Delete(ctx, target, metav1.DeletePropagationBackground)
	})
	if err != nil {
		return nil, err
	}
	if !written.Changed && !written.Terminating {
		return nil, fmt.Errorf("%s %w", target, errNothingToDelete)
	}
	w.record(written)
	return []client.Written{written}, nil
}
