package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/settle-harness/settle/harness/internal/poll"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

// Get returns an object of the cluster at rest as JSON, or nil if it does not exist. It is named as
// for [Harness.Patch].
func (h *Harness) Get(ctx context.Context, kind, name string) (object []byte, err error) {
	_, object, err = h.read(ctx, kind, name)
	return object, err
}

func (h *Harness) read(ctx context.Context, kind, name string) (target handle, object []byte, err error) {
	if err := h.Settle(ctx); err != nil {
		return target, nil, err
	}
	err = h.guarded(ctx, func(ctx context.Context) error {
		if target, err = h.session.handleNamed(kind, name); err == nil {
			object, err = h.session.getJSON(ctx, target)
		}
		return err
	})
	return target, object, err
}

// Inspect passes an object, or nil, to check. If check objects, the cluster gets a second to prove
// that it really is at rest, and the answer to a second look stands.
func (h *Harness) Inspect(ctx context.Context, kind, name string, check func(trace.Ref, []byte) error) error {
	target, object, err := h.read(ctx, kind, name)
	if err != nil || check(target.Ref, object) == nil {
		return err
	}
	if err := poll.Sleep(ctx, stillness); err != nil {
		return &EnvironmentError{err}
	}
	if target, object, err = h.read(ctx, kind, name); err != nil {
		return err
	}
	return check(target.Ref, object)
}

// ExpectFields requires fields of an object to have the given values, or to be absent where the
// value is empty. A breach is a finding of the given class, described by text.
func (h *Harness) ExpectFields(ctx context.Context, class trace.Class, text, kind, name string, values []trace.Field) error {
	expectation := &trace.Expectation{Class: class, Text: text}
	errBreach := errors.New("breach")
	err := h.Inspect(ctx, kind, name, func(ref trace.Ref, object []byte) error {
		if object == nil {
			return fmt.Errorf("%s does not exist", ref)
		}
		expectation.Object, expectation.Breaches = ref, nil
		for _, want := range values {
			if got := record.Lookup(object, want.Path); !Matches(got, want.To) || want.To == "" && got != "" {
				expectation.Breaches = append(expectation.Breaches, trace.Field{
					Path: want.Path, From: h.Conceal(ref, want.Path, want.To), To: h.Conceal(ref, want.Path, got),
				})
			}
		}
		if len(expectation.Breaches) > 0 {
			return errBreach
		}
		return nil
	})
	if err != nil && !errors.Is(err, errBreach) {
		return err
	}
	expectation.Met = err == nil
	return h.expect(expectation)
}

// Matches reports whether the JSON of a field is the value that a scenario wrote: a string without
// its quotes, or any other JSON.
func Matches(field, written string) bool {
	if field == "" {
		return written == ""
	}
	return field == written || field == `""` && written == "" || field[0] == '"' && trace.Show(field) == written
}

// Conceal returns a field's value, or a mask if it is secret.
func (h *Harness) Conceal(object trace.Ref, path, value string) string {
	if value != "" && record.Confidential(object, path, value) {
		return h.run.Secrets.Mask(value)
	}
	return value
}

func (h *Harness) expect(e *trace.Expectation) error {
	h.tape.Append(trace.Event{Expectation: e})
	return h.verdict()
}

// ExpectSettledWithin requires the last action to have come to rest within the limit.
func (h *Harness) ExpectSettledWithin(ctx context.Context, limit time.Duration) error {
	if err := h.Settle(ctx); err != nil {
		return err
	}
	return h.expect(&trace.Expectation{Class: trace.OverBudget, Within: &limit})
}

// ExpectChangedAtMost requires that the operator has changed an object at most so often in this
// scenario, counting its creation and leaving probes out.
func (h *Harness) ExpectChangedAtMost(ctx context.Context, kind, name string, most int) error {
	target, object, err := h.read(ctx, kind, name)
	if err != nil {
		return err
	}
	var changes int
	h.tape.Pause(func() { changes = h.judge.Changes(target.Ref) })
	if object == nil && changes == 0 {
		return fmt.Errorf("%s has never existed in this scenario, so its changes cannot be counted", target)
	}
	return h.expect(&trace.Expectation{
		Class: trace.OverBudget, Object: target.Ref, Met: changes <= most,
		Text: fmt.Sprintf("changed %d times; the scenario allows %d", changes, most),
	})
}

// ExpectNone requires that the scenario has had no finding of the classes, other than known ones. Actions
// check the same, so this states what a scenario is about.
func (h *Harness) ExpectNone(ctx context.Context, classes ...trace.Class) (err error) {
	if err := h.Settle(ctx); err != nil {
		return err
	}
	h.tape.Pause(func() {
		for _, f := range h.judge.Current().Findings {
			if slices.Contains(classes, f.Class) && f.Fails() {
				err = &FindingsError{[]verdict.Finding{f}}
			}
		}
	})
	return err
}

// ExpectPlanted requires that there are users' objects to look after, and that they are intact.
func (h *Harness) ExpectPlanted(ctx context.Context) error {
	if err := h.ExpectNone(ctx, trace.DataLoss, trace.UserValueLost); err != nil {
		return err
	}
	hasObjects := func(name string) bool {
		c, _ := h.run.Profile.Component(name)
		return len(c.UserObjects) > 0
	}
	for name := range h.state.plantedFor {
		if hasObjects(name) {
			return nil
		}
	}
	return errors.New("no users' objects were planted: no component installed in this scenario has userObjects")
}
