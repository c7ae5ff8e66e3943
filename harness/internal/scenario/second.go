package scenario

import (
	"context"
	"fmt"

	"github.com/settle-harness/settle/harness/internal/client"
	"github.com/settle-harness/settle/harness/internal/components"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/scenarios"
)

// switchSecond adds or removes a second instance.
func (s *Scenario) switchSecond(ctx context.Context, step scenarios.Step) error {
	if err := s.start(ctx, trace.Intent{}); err != nil {
		return err
	}
	before, model, slot := s.steps.intent, s.steps.shared.Model, s.steps.slot
	if err := scenarios.SecondAllowed(before, step); err != nil {
		return err
	}
	a := action{Step: trace.Step{Text: step.Text(), Intent: s.withEdits(model.After(before, step))}}
	writes := s.second.Removing(before.Has(step.Component))
	a.trusted = s.steps.Part != ""
	if step.Action == scenarios.AddSecond {
		var required []string
		for _, earlier := range model.Installing(step.Component) {
			if earlier.Install[0] != step.Component {
				required = append(required, earlier.Install...)
			}
		}
		s.second = components.NewSecond(slot.Profile, a.Second, required, slot.User)
		if s.second.Subject == nil {
			return fmt.Errorf("the resource of %s is not in its manifest", step.Component)
		}
		subject, err := slot.User.HandleOf(s.second.Subject)
		if err != nil {
			return err
		}
		writes, a.Edit.Object = s.second.Adding(before.Has(step.Component)), subject.Ref
		a.trusted, a.like = false, "+"+step.Component
	} else {
		s.second = components.Second{}
	}
	a.do = func(ctx context.Context) error {
		// A copy that is refused is no mistake of the profile's.
		return s.writer.switchWith(ctx, writes, func(ctx context.Context, w components.Write) (client.Written, error) {
			return w.Send(ctx, slot.User)
		})
	}
	return s.act(ctx, a, writes)
}
