package steps

import (
	"context"
	"fmt"
	"strings"

	"github.com/settle-harness/settle/harness/trace"
)

func expect(kind, name string, e trace.Expectation) action {
	return func(ctx context.Context, b *binding) error { return b.harness.Expect(ctx, kind, name, e) }
}

func existence(c call) (action, error) {
	return expect(c.args[0], c.args[1], trace.Expectation{Exists: new(c.args[2] == "exists")}), nil
}

func fieldValue(c call) (action, error) {
	check := trace.FieldCheck{Path: trace.Path(c.args[0]), Comparison: trace.Comparison(c.args[3])}
	if len(c.args) > 4 {
		check.Want = c.args[4]
	}
	return expect(c.args[1], c.args[2], trace.Expectation{Text: c.Text, Fields: []trace.FieldCheck{check}}), nil
}

// stated returns the check that a field has a value, or is absent where the value is empty.
func stated(path, value string) trace.FieldCheck {
	if value == "" {
		return trace.FieldCheck{Path: trace.Path(path), Comparison: trace.Absent}
	}
	return trace.FieldCheck{Path: trace.Path(path), Comparison: trace.Is, Want: value}
}

// rows reads a table of paths, or of paths and values. It has no header.
func rows(c call, columns int) (checks []trace.FieldCheck, err error) {
	for i, row := range c.Table {
		if len(row) != columns || row[0] == "" {
			return nil, fmt.Errorf("row %d of the table must hold %s", i+1, []string{"one path", "a path and a value"}[columns-1])
		}
		checks = append(checks, stated(row[0], strings.Join(row[1:], "")))
	}
	return checks, nil
}

func leftToDefaults(c call) (action, error) {
	checks, err := rows(c, 1)
	return expect(c.args[0], c.args[1], trace.Expectation{Class: trace.StaleDefault, Text: "stores values that should be left to their defaults", Fields: checks}), err
}

func currentDefault(c call) (action, error) {
	checks := []trace.FieldCheck{stated(c.args[0], c.args[3])}
	return expect(c.args[1], c.args[2], trace.Expectation{Class: trace.StaleDefault, Text: "does not have the current default", Fields: checks}), nil
}

func keptValues(c call) (action, error) {
	checks, err := rows(c, 2)
	return expect(c.args[0], c.args[1], trace.Expectation{Class: trace.UserValueLost, Text: "has lost values that the user set", Fields: checks}), err
}
