package scenario

import (
	"context"
	"slices"

	"github.com/settle-harness/settle/harness/internal/client"
	"github.com/settle-harness/settle/harness/internal/components"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/scenarios"
)

// madeEdit is an edit that a scenario has made.
type madeEdit struct {
	edit Edit
	// installed holds the components at the time.
	installed []string
	// written holds the outcome for each of its objects.
	written []client.Written
}

// history is the edits of a scenario.
type history []*madeEdit

// created reports whether one of the edits created an object.
func (h history) created(ref trace.Ref) bool {
	return slices.ContainsFunc(h, func(m *madeEdit) bool {
		return slices.ContainsFunc(m.written, func(w client.Written) bool { return w.Ref == ref && w.Verb == trace.VerbCreate })
	})
}

// mayLapse reports whether an edit was to an object that is not the user's own, and may go with a component.
func (h history) mayLapse() bool {
	return slices.ContainsFunc(h, func(m *madeEdit) bool {
		return slices.ContainsFunc(m.written, func(w client.Written) bool { return !h.created(w.Ref) })
	})
}

// standing returns as much of the edits as is still in the cluster, given the UID that each object has now.
func (h history) standing(uidOf func(client.Handle) string) (left history) {
	stands := func(w client.Written) bool {
		if w.Verb == trace.VerbDelete {
			return uidOf(w.Handle) == "" && !h.created(w.Ref)
		}
		return w.Stored != nil && uidOf(w.Handle) == string(w.Stored.GetUID())
	}
	for _, m := range h {
		edit := m.edit
		if apply, ok := edit.(Apply); ok {
			part := Apply{Text: apply.Text}
			for i, w := range m.written {
				if stands(w) {
					part.Objects = append(part.Objects, apply.Objects[i])
				}
			}
			edit = part
		}
		_, isAnswer := edit.(Answer)
		_, isRule := edit.(KeepPods)
		if isAnswer || isRule || slices.ContainsFunc(m.written, stands) {
			left = append(left, &madeEdit{edit: edit, installed: m.installed})
		}
	}
	return left
}

// recipe is what a fresh install of an intent takes besides its components.
type recipe struct {
	specs components.Specs
	edits history
}

// noteEdits keeps what a fresh install of the latest step's intent has to repeat.
func (s *Scenario) noteEdits() {
	if s.steps.intent.Edits == "" || s.steps.unsettled {
		return
	}
	s.steps.shared.edits.LoadOrStore(s.steps.intent.Key(), recipe{specs: s.wishes.specs, edits: s.edits.standing(func(h client.Handle) string {
		seen, _ := s.steps.slot.Watcher.Latest(h.Resource.GroupResource(), h.Ref)
		return seen.UID
	})})
}

// Replay makes a fresh install of an intent that another scenario has reached. It installs the components
// one at a time, and makes each edit that still stood there as soon as the components before it are installed.
func (s *Scenario) Replay(ctx context.Context, intent trace.Intent) error {
	moves, err := s.planReplay(intent)
	if err != nil {
		return err
	}
	if len(moves) == 0 {
		s.replayed = intent.Edits
		return s.start(ctx, intent)
	}
	if err := s.start(ctx, trace.Intent{}); err != nil {
		return err
	}
	for i, move := range moves {
		if i == len(moves)-1 {
			s.replayed = intent.Edits
		}
		if err := move(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *Scenario) planReplay(intent trace.Intent) (moves []func(context.Context) error, err error) {
	stored, _ := s.steps.shared.edits.Load(intent.Key())
	made, _ := stored.(recipe)
	edits := made.edits
	s.wishes.specs = made.specs
	var installed []string
	for _, m := range append(slices.Clip(edits), &madeEdit{installed: intent.Installed}) {
		wanted := slices.DeleteFunc(slices.Clone(m.installed), func(name string) bool { return !intent.Has(name) })
		route, err := s.steps.shared.Model.Canonical(scenarios.NewState(wanted...))
		if err != nil {
			return nil, err
		}
		for _, step := range route {
			if !slices.Contains(installed, step.Install[0]) {
				installed = append(installed, step.Install...)
				moves = append(moves, func(ctx context.Context) error { return s.Do(ctx, step) })
			}
		}
		if m.edit != nil {
			moves = append(moves, func(ctx context.Context) error { return s.repeat(ctx, m.edit) })
		}
	}
	if second := intent.Second; second.Component != "" {
		step := scenarios.Step{Action: scenarios.AddSecond, Component: second.Component, Elsewhere: second.Elsewhere}
		moves = append(moves, func(ctx context.Context) error { return s.Do(ctx, step) })
	}
	return moves, nil
}

// repeat makes an edit of a replay. The objects that it applies are from the start as later edits left them.
func (s *Scenario) repeat(ctx context.Context, edit Edit) (err error) {
	if apply, ok := edit.(Apply); ok {
		apply.Objects = slices.Clone(apply.Objects)
		for i, object := range apply.Objects {
			if apply.Objects[i], err = s.wishes.specs.Of(object); err != nil {
				return err
			}
		}
		edit = apply
	}
	return s.Edit(ctx, edit)
}
