package steps

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/cucumber/godog"
	messages "github.com/cucumber/messages/go/v34"

	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
)

// Check reports what is wrong with a step, without needing a cluster. Files that it names are
// relative to dir, and the credentials in them and in the step are added to secrets.
func Check(line trace.Line, p *profile.Profile, dir string, secrets *record.Secrets) error {
	// godog has no dry run, so the step is called on a binding with no harness.
	b := &binding{vocabulary: vocabulary, profile: p, dir: dir, secrets: secrets, lines: []trace.Line{line}}
	return b.call(context.Background(), line)
}

// Defined reports whether a text is a step of the vocabulary, whatever is wrong with its arguments.
func Defined(text string) bool {
	return slices.ContainsFunc(vocabulary, func(d Definition) bool { return d.pattern.MatchString(text) })
}

// call calls the function of a step as godog would.
func (b *binding) call(ctx context.Context, line trace.Line) error {
	i := slices.IndexFunc(b.vocabulary, func(d Definition) bool { return d.pattern.MatchString(line.Text) })
	if i < 0 {
		return b.do(errors.New("undefined step; the nearest is: "+nearest(b.vocabulary, line.Text)), nil)
	}
	d := b.vocabulary[i]
	if err := d.checkArgument(line); err != nil {
		return b.do(err, nil)
	}
	step := reflect.ValueOf(d.bind(b))
	args := []reflect.Value{reflect.ValueOf(ctx)}
	for _, group := range d.pattern.FindStringSubmatch(line.Text)[1:] {
		arg := reflect.ValueOf(group)
		if step.Type().In(len(args)).Kind() == reflect.Int {
			number, _ := strconv.Atoi(group) // The pattern allows only a few digits.
			arg = reflect.ValueOf(number)
		}
		args = append(args, arg)
	}
	switch d.argument {
	case docString:
		args = append(args, reflect.ValueOf(&godog.DocString{Content: line.DocString}))
	case table:
		args = append(args, reflect.ValueOf(tableOf(line.Table)))
	case none:
	}
	err, _ := reflect.TypeAssert[error](step.Call(args)[0])
	return err
}

func (d Definition) checkArgument(line trace.Line) error {
	got := none
	if line.Table != nil {
		got = table
	} else if strings.TrimSpace(line.DocString) != "" {
		got = docString
	}
	if got != d.argument {
		return fmt.Errorf("the step must be followed by %s, but is followed by %s", d.argument, got)
	}
	return nil
}

func tableOf(rows [][]string) *godog.Table {
	t := new(godog.Table)
	for _, cells := range rows {
		row := new(messages.PickleTableRow)
		for _, cell := range cells {
			row.Cells = append(row.Cells, &messages.PickleTableCell{Value: cell})
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}
