package steps

import (
	"context"
	"fmt"
	"strings"

	"github.com/settle-harness/settle/harness"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
)

func existence(c call) (action, error) {
	return func(ctx context.Context, b *binding) error {
		return b.harness.Inspect(ctx, c.args[0], c.args[1], func(ref trace.Ref, object []byte) error {
			switch wanted := c.args[2] == "exists"; {
			case wanted && object == nil:
				return fmt.Errorf("%s does not exist", ref)
			case !wanted && object != nil:
				return fmt.Errorf("%s exists", ref)
			}
			return nil
		})
	}, nil
}

// inspectField checks the JSON of the field that a call's first three arguments name.
func inspectField(c call, holds func(value string) bool) (action, error) {
	path := c.args[0]
	return func(ctx context.Context, b *binding) error {
		return b.harness.Inspect(ctx, c.args[1], c.args[2], func(ref trace.Ref, object []byte) error {
			if object == nil {
				return fmt.Errorf("%s does not exist", ref)
			}
			if value := record.Lookup(object, path); !holds(value) {
				return fmt.Errorf("%s: the field is %s", c.Text, trace.Show(b.harness.Conceal(ref, path, value)))
			}
			return nil
		})
	}, nil
}

func fieldValue(c call) (action, error) {
	return inspectField(c, func(value string) bool {
		if c.args[3] == "contains" {
			return value != "" && strings.Contains(trace.Show(value), c.args[4])
		}
		return value != "" && harness.Matches(value, c.args[4])
	})
}

func fieldPresence(c call) (action, error) {
	return inspectField(c, func(value string) bool { return (value == "") == (c.args[3] == "absent") })
}

func expectFields(class trace.Class, text, kind, name string, values []trace.Field) action {
	return func(ctx context.Context, b *binding) error {
		return b.harness.ExpectFields(ctx, class, text, kind, name, values)
	}
}

// rows reads a table of paths, or of paths and values. It has no header.
func rows(c call, columns int) (values []trace.Field, err error) {
	for i, row := range c.Table {
		if len(row) != columns || row[0] == "" {
			return nil, fmt.Errorf("row %d of the table must hold %s", i+1, []string{"one path", "a path and a value"}[columns-1])
		}
		values = append(values, trace.Field{Path: row[0], To: strings.Join(row[1:], "")})
	}
	return values, nil
}

func leftToDefaults(c call) (action, error) {
	values, err := rows(c, 1)
	return expectFields(trace.StaleDefault, "stores values that should be left to their defaults", c.args[0], c.args[1], values), err
}

func currentDefault(c call) (action, error) {
	values := []trace.Field{{Path: c.args[0], To: c.args[3]}}
	return expectFields(trace.StaleDefault, "does not have the current default", c.args[1], c.args[2], values), nil
}

func keptValues(c call) (action, error) {
	values, err := rows(c, 2)
	return expectFields(trace.UserValueLost, "has lost values that the user set", c.args[0], c.args[1], values), err
}
