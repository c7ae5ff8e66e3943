package steps

import (
	"context"
	"fmt"
	"time"

	"github.com/cucumber/godog"

	"github.com/settle-harness/settle/harness"
	"github.com/settle-harness/settle/harness/trace"
)

func (b *binding) settles(ctx context.Context) error {
	return b.do(nil, func(h *harness.Harness) error { return h.Settle(ctx) })
}

func (b *binding) probe(ctx context.Context) error {
	return b.do(nil, func(h *harness.Harness) error { return h.Probe(ctx) })
}

func (b *binding) sameEndState(ctx context.Context) error {
	return b.do(nil, func(h *harness.Harness) error { return h.ExpectSameEndState(ctx) })
}

func (b *binding) noFinding(class trace.Class) func(context.Context) error {
	return func(ctx context.Context) error {
		return b.do(nil, func(h *harness.Harness) error { return h.ExpectNone(ctx, class) })
	}
}

func (b *binding) usersObjectsIntact(ctx context.Context) error {
	return b.do(nil, func(h *harness.Harness) error {
		if err := h.ExpectNone(ctx, trace.DataLoss, trace.UserValueLost); err != nil {
			return err
		}
		return h.Expect(ctx, "", "", trace.Expectation{Planted: true})
	})
}

// expect has an expectation judged, unless reading it gave an error. The name is still quoted.
func (b *binding) expect(ctx context.Context, kind, name string, e trace.Expectation, err error) error {
	for _, check := range e.Fields {
		b.secrets.LearnCheck(trace.Ref{Kind: kind}, check)
	}
	return b.do(err, func(h *harness.Harness) error { return h.Expect(ctx, kind, unquote(name), e) })
}

func duration(amount, unit string) (time.Duration, error) {
	return time.ParseDuration(amount + map[string]string{"millisecond": "ms", "second": "s", "minute": "m"}[unit])
}

func (b *binding) settlesWithin(ctx context.Context, amount, unit string) error {
	limit, err := duration(amount, unit)
	return b.expect(ctx, "", "", trace.Expectation{Class: trace.OverBudget, Within: &limit}, err)
}

func (b *binding) changedAtMost(ctx context.Context, kind, name string, times int) error {
	return b.expect(ctx, kind, name, trace.Expectation{Class: trace.OverBudget, MaxChanges: &times}, nil)
}

func (b *binding) exists(ctx context.Context, kind, name, existence string) error {
	return b.expect(ctx, kind, name, trace.Expectation{Exists: new(existence == "exists")}, nil)
}

func (b *binding) fieldValue(ctx context.Context, path, kind, name, comparison, value string) error {
	check := trace.FieldCheck{Path: trace.Path(unquote(path)), Comparison: trace.Comparison(comparison), Want: unquote(value)}
	return b.expect(ctx, kind, name, trace.Expectation{Text: b.lines[b.at].Text, Fields: []trace.FieldCheck{check}}, nil)
}

func (b *binding) fieldPresence(ctx context.Context, path, kind, name, presence string) error {
	return b.fieldValue(ctx, path, kind, name, presence, "")
}

// stated returns the check that a field has a value, or is absent where the value is empty.
func stated(path, value string) trace.FieldCheck {
	if value == "" {
		return trace.FieldCheck{Path: trace.Path(path), Comparison: trace.Absent}
	}
	return trace.FieldCheck{Path: trace.Path(path), Comparison: trace.Is, Want: value}
}

// rows reads a table of paths, or of paths and values. It has no header.
func rows(t *godog.Table, columns int) (checks []trace.FieldCheck, err error) {
	for i, row := range t.Rows {
		if len(row.Cells) != columns || row.Cells[0].Value == "" {
			return nil, fmt.Errorf("row %d of the table must hold %s", i+1, []string{"one path", "a path and a value"}[columns-1])
		}
		value := ""
		if columns == 2 {
			value = row.Cells[1].Value
		}
		checks = append(checks, stated(row.Cells[0].Value, value))
	}
	return checks, nil
}

func (b *binding) leftToDefaults(ctx context.Context, kind, name string, paths *godog.Table) error {
	checks, err := rows(paths, 1)
	return b.expect(ctx, kind, name, trace.Expectation{Class: trace.StaleDefault, Text: "stores values that should be left to their defaults", Fields: checks}, err)
}

func (b *binding) currentDefault(ctx context.Context, path, kind, name, value string) error {
	checks := []trace.FieldCheck{stated(unquote(path), unquote(value))}
	return b.expect(ctx, kind, name, trace.Expectation{Class: trace.StaleDefault, Text: "does not have the current default", Fields: checks}, nil)
}

func (b *binding) keptValues(ctx context.Context, kind, name string, values *godog.Table) error {
	checks, err := rows(values, 2)
	return b.expect(ctx, kind, name, trace.Expectation{Class: trace.UserValueLost, Text: "has lost values that the user set", Fields: checks}, err)
}
