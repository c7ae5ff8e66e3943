package harness

import (
	"context"
	"slices"
	"time"

	"github.com/settle-harness/settle/harness/internal/poll"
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

// Expect reads what an expectation is about from the object of that kind and name, if it names one,
// and has it judged.
func (h *Harness) Expect(ctx context.Context, kind, name string, e trace.Expectation) error {
	for look := 1; ; look++ {
		target, object, err := h.read(ctx, kind, name)
		if err != nil {
			return err
		}
		e.Object, e.Missing, e.Fields = target.Ref, object == nil, slices.Clone(e.Fields)
		for i, check := range e.Fields {
			e.Fields[i].Got = check.Path.Lookup(object)
		}
		met := false
		h.tape.Pause(func() { met = h.judge.Meets(&e) })
		if met || look == 2 || e.MaxChanges != nil {
			break
		}
		if err := poll.Sleep(ctx, stillness); err != nil {
			return &EnvironmentError{err}
		}
	}
	for i, check := range e.Fields {
		e.Fields[i] = h.run.Secrets.Conceal(e.Object, check)
	}
	return h.expect(&e)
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
	return h.expect(&trace.Expectation{Planted: true})
}
