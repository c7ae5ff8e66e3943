// Package steps is settle's Gherkin vocabulary: thin godog bindings onto the harness.
//
// [Register] adds the steps to any godog suite, beside its own.
package steps

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/cucumber/godog"
	messages "github.com/cucumber/messages/go/v34"

	"github.com/settle-harness/settle/harness"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/reports"
)

// Options adjusts how scenarios are run. The zero value suits a suite of the user's own.
type Options struct {
	// Scenario, if it has a name, describes the scenario in the trace in place of what godog knows.
	Scenario trace.Scenario
	// Proceed, if set, is asked before each step. Once it says no, the scenario ends there.
	Proceed func() bool
	// Done, if set, gets the verdict and the error that stopped the scenario.
	Done func(verdict.Scenario, error)
}

// binding is one scenario as it runs. Its methods are the steps.
type binding struct {
	Options

	vocabulary []Definition
	// harness is nil while the steps are only being checked.
	harness *harness.Harness
	profile *profile.Profile
	secrets *record.Secrets
	// dir is the folder of the feature.
	dir   string
	lines []trace.Line
	// at is the index of the running step, and began its start.
	at         int
	began      time.Time
	maxChanges int
	err        error
}

// Register adds the vocabulary to a scenario, and has each scenario start from a clean cluster.
// The suite must run one scenario at a time on one harness.
func Register(sc *godog.ScenarioContext, h *harness.Harness, options Options) {
	b := &binding{Options: options, vocabulary: vocabulary, harness: h, profile: h.Run().Profile, secrets: h.Run().Secrets, at: -1}
	sc.Before(b.begin)
	sc.StepContext().Before(func(ctx context.Context, _ *godog.Step) (context.Context, error) {
		b.at, b.began = b.at+1, time.Now()
		return ctx, nil
	})
	sc.After(b.end)
	for _, d := range vocabulary {
		sc.Step(d.pattern, d.bind(b))
	}
}

func (b *binding) begin(ctx context.Context, pickle *godog.Scenario) (context.Context, error) {
	scenario := b.Scenario
	if scenario.Name == "" {
		scenario.Name, scenario.File = pickle.Name, pickle.Uri
		for _, tag := range pickle.Tags {
			scenario.Tags = append(scenario.Tags, tag.Name)
		}
	}
	b.dir, b.lines = filepath.Dir(scenario.File), Lines(pickle)
	b.harness.Begin(scenario)
	return ctx, nil
}

// do runs the action of a step and records how it went, unless the step's input has an error.
func (b *binding) do(err error, action func(*harness.Harness) error) error {
	if b.harness == nil {
		return err
	}
	if b.Proceed != nil && !b.Proceed() {
		b.lines = b.lines[:b.at]
		return godog.ErrSkip
	}
	if err == nil {
		b.harness.SetBounds(b.deadline(), b.maxChanges)
		b.harness.AllowRefusal(b.expectsRefusal())
		err = action(b.harness)
	}
	line := &b.lines[b.at]
	line.Ran, line.Took, b.err = true, time.Since(b.began), err
	if err == nil {
		return nil
	}
	line.Error = err.Error()
	return explain(err, b.harness)
}

// deadline lets the action before "the cluster settles within" take that long, if it is longer
// than the profile's bound.
func (b *binding) deadline() time.Duration {
	for _, line := range b.lines[b.at:min(b.at+2, len(b.lines))] {
		if match := settlesWithin.FindStringSubmatch(line.Text); match != nil {
			if limit, err := duration(match[1], match[2]); err == nil && limit > b.profile.Bounds.SettleWithin {
				return limit
			}
		}
	}
	return 0
}

// explain gives findings their whole diagnosis, and takes secrets out of an error.
func explain(err error, h *harness.Harness) error {
	text := err.Error()
	if found, ok := errors.AsType[*harness.FindingsError](err); ok {
		text = ""
		for _, f := range verdict.Group(record.Clean(h.Run().Secrets, found.Findings)) {
			text += "\n" + reports.FormatFinding(f)
		}
	}
	return errors.New(h.Run().Secrets.Scrub(text))
}

func (b *binding) end(ctx context.Context, _ *godog.Scenario, stepErr error) (context.Context, error) {
	err := b.err
	if err == nil && !errors.Is(stepErr, godog.ErrSkip) {
		err = stepErr // It is from a step of the user's own.
	}
	for i := range b.lines {
		b.lines[i].DocString = withoutSecrets(b.lines[i], b.secrets)
	}
	scenario := b.harness.End(ctx, err, b.lines...)
	if b.Done != nil {
		b.Done(scenario, err)
	}
	switch failing := scenario.Failing(); {
	case err != nil || scenario.Status == verdict.Pass || len(scenario.Steps) == 0:
		return ctx, nil //nolint:nilerr // The step has failed with it already.
	case len(failing) > 0:
		return ctx, explain(&harness.FindingsError{Findings: failing}, b.harness)
	}
	return ctx, fmt.Errorf("%w: %s", harness.ErrInconclusive, scenario.Doubt)
}

// Lines returns the steps of a scenario.
func Lines(pickle *messages.Pickle) []trace.Line {
	keywords := map[messages.PickleStepType]string{messages.PickleStepType_CONTEXT: "Given", messages.PickleStepType_OUTCOME: "Then"}
	lines := make([]trace.Line, len(pickle.Steps))
	for i, step := range pickle.Steps {
		line := trace.Line{Keyword: "When", Text: step.Text}
		if keyword, ok := keywords[step.Type]; ok {
			line.Keyword = keyword
		}
		if argument := step.Argument; argument != nil && argument.DocString != nil {
			line.DocString = argument.DocString.Content
		} else if argument != nil && argument.DataTable != nil {
			for _, row := range argument.DataTable.Rows {
				var cells []string
				for _, cell := range row.Cells {
					cells = append(cells, cell.Value)
				}
				line.Table = append(line.Table, cells)
			}
		}
		lines[i] = line
	}
	return lines
}
