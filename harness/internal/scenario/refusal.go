package scenario

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/settle-harness/settle/harness/internal/client"
	"github.com/settle-harness/settle/harness/internal/recording"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

// refusal is what a scenario knows of an edit that it expects to be refused.
type refusal struct {
	// expected holds for the next edit.
	expected bool
	// admission is why the API server did not take the latest edit.
	admission string
}

// AllowRefusal says whether the next edit may be refused.
func (s *Scenario) AllowRefusal(allowed bool) { s.refusal.expected = allowed }

// deniedByAdmission reports whether a write was refused by the schema, a webhook or a policy.
func deniedByAdmission(err error) bool { return client.Invalid(err) || apierrors.IsForbidden(err) }

// ExpectRefused requires that admission, a condition or an Event has refused the last edit, in words that hold a text.
func (s *Scenario) ExpectRefused(ctx context.Context, text string) error {
	if err := s.Settle(ctx); err != nil {
		return err
	}
	steps := recording.Ask(s.steps.slot.Recording, func(j *verdict.Judge) []verdict.Step { return slices.Clone(j.Current().Steps) })
	steps = slices.DeleteFunc(steps, func(step verdict.Step) bool { return step.Kind != trace.Action || step.Text == settles })
	if len(steps) == 0 || !steps[len(steps)-1].Edit.Refusable {
		return errors.New("this must come right after an edit of an object")
	}
	answer := s.refusal.admission + steps[len(steps)-1].Reply.Answer
	switch {
	case answer == "":
		return errors.New("the edit was not refused: admission took it, and no condition or warning Event has spoken against it")
	case !strings.Contains(answer, text):
		return fmt.Errorf("the edit was refused in other words: %s", answer)
	}
	return nil
}
