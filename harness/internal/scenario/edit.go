package scenario

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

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
	if err := s.start(ctx, trace.Intent{}); err != nil {
		return err
	}
	wished, intent := s.wishes, s.steps.intent
	rest, described := s.divide(edit)
	if rest != nil {
		content, err := json.Marshal(rest)
		if err != nil {
			return err
		}
		s.wishes.others = s.steps.slot.Secrets.Digest(s.wishes.others + rest.text() + string(content))
	}
	a := action{Step: trace.Step{Text: edit.text(), Intent: s.withEdits(intent)}}
	described.Refusable, s.refusal = s.refusal.expected, refusal{}
	if described.Refusable || len(described.Paths) > 0 {
		a.Edit = described
	}
	if described.Refusable {
		a.quiet = stillness // An Event may come late.
	}
	if s.steps.Part != "" {
		a.like, a.trusted = "an edit", true
	}
	var applied []components.Write
	if apply, ok := edit.(Apply); ok {
		for _, object := range apply.Objects {
			applied = append(applied, components.Write{Target: client.TargetOf(object), Object: object})
		}
	}
	var written []client.Written
	a.do = func(ctx context.Context) (err error) {
		written, err = s.send(ctx, edit, rest)
		if described.Refusable && deniedByAdmission(err) {
			s.refusal.admission, err = err.Error(), nil
		}
		return err
	}
	err := s.act(ctx, a, applied)
	if s.refusal.admission != "" && len(written) == 0 {
		s.wishes, s.steps.intent = wished, intent
	}
	return err
}

// send makes an edit's writes, and remembers the part of it that a replay has to repeat.
func (s *Scenario) send(ctx context.Context, edit, repeated Edit) ([]client.Written, error) {
	written, err := edit.send(ctx, s.writer)
	made := &madeEdit{edit: repeated, installed: s.steps.intent.Installed, written: written}
	if part, ok := repeated.(Apply); ok {
		made.written = nil
		for i, w := range written {
			if slices.Contains(part.Objects, edit.(Apply).Objects[i]) {
				made.written = append(made.written, w)
			}
		}
	}
	if repeated != nil {
		s.edits = append(s.edits, made)
	}
	// A fresh install lacks what an uninstalled component has left, such as its users' objects.
	nothingToEdit := apierrors.IsNotFound(err) || errors.Is(err, errNothingToDelete)
	if nothingToEdit && s.steps.Purpose == trace.Replay {
		return written, nil
	}
	return written, err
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

	// target, if set, names the object with its version, and before is that object as the user had it. Step is the
	// text of the step.
	before []byte
	target *profile.Target
	step   string
}

func (p Patch) text() string { return cmp.Or(p.step, fmt.Sprintf("I patch the %s %q", p.Kind, p.Name)) }

func (p Patch) handle(c *client.Client) (client.Handle, error) {
	if p.target != nil {
		return c.HandleFor(*p.target)
	}
	return c.HandleNamed(p.Kind, p.Name)
}

func (p Patch) send(ctx context.Context, w *writer) ([]client.Written, error) {
	target, err := p.handle(w.slot.User)
	if err != nil {
		return nil, err
	}
	if p.before != nil {
		stored, err := w.slot.User.JSON(ctx, target)
		if err != nil {
			return nil, err
		}
		p.MergePatch = replacingNewBlocks(p.MergePatch, "", p.before, stored)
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
