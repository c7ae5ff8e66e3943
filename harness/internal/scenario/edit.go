package scenario

import (
	"context"
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/settle-harness/settle/harness/internal/client"
	"github.com/settle-harness/settle/harness/internal/components"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/trace"
)

// Edit is a write of the user's own.
type Edit interface {
	text() string
	send(context.Context, *writer) error
}

// Edit makes an edit, which becomes part of the intent.
func (s *Scenario) Edit(ctx context.Context, edit Edit) error {
	content, err := json.Marshal(edit)
	if err != nil {
		return err
	}
	intent := s.steps.intent
	intent.Edits = s.steps.slot.Secrets.Digest(intent.Edits + edit.text() + string(content))
	var applied []components.Write
	if apply, ok := edit.(Apply); ok {
		for _, object := range apply.Objects {
			applied = append(applied, components.Write{Target: client.TargetOf(object), Object: object})
		}
	}
	do := func(ctx context.Context) error { return edit.send(ctx, s.writer) }
	return s.act(ctx, action{Step: trace.Step{Text: edit.text(), Intent: intent}, do: do}, applied)
}

// Apply creates or updates objects.
type Apply struct {
	// Text names the step.
	Text    string
	Objects []profile.Object
}

func (a Apply) text() string { return a.Text }

func (a Apply) send(ctx context.Context, w *writer) error {
	for _, object := range a.Objects {
		written, err := w.asUser(ctx, func() (client.Written, error) { return w.slot.User.Apply(ctx, object) })
		if err != nil {
			return err
		}
		w.record(written)
	}
	return nil
}

// Patch changes an object with a JSON merge patch.
type Patch struct {
	Kind, Name string
	MergePatch []byte
}

func (p Patch) text() string { return fmt.Sprintf("I patch the %s %q", p.Kind, p.Name) }

func (p Patch) send(ctx context.Context, w *writer) error {
	target, err := w.slot.User.HandleNamed(p.Kind, p.Name)
	if err != nil {
		return err
	}
	written, err := w.asUser(ctx, func() (client.Written, error) { return w.slot.User.Patch(ctx, target, p.MergePatch) })
	if err == nil {
		w.record(written)
	}
	return err
}

// Delete deletes an object, which must exist.
type Delete struct {
	Kind, Name string
}

func (d Delete) text() string { return fmt.Sprintf("I delete the %s %q", d.Kind, d.Name) }

func (d Delete) send(ctx context.Context, w *writer) error {
	target, err := w.slot.User.HandleNamed(d.Kind, d.Name)
	if err != nil {
		return err
	}
	delete(w.planted, target.Ref)
	written, err := w.asUser(ctx, func() (client.Written, error) {
		return w.slot.User.Delete(ctx, target, metav1.DeletePropagationBackground)
	})
	if err != nil {
		return err
	}
	if !written.Changed && !written.Terminating {
		return fmt.Errorf("%s does not exist, or is not this run's to delete", target)
	}
	w.record(written)
	return nil
}
