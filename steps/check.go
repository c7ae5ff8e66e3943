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
// relative to dir, and the values of any Secret in them are added to secrets.
func Check(line trace.Line, p *profile.Profile, dir string, secrets *record.Secrets) error {
	i := slices.IndexFunc(vocabulary, func(d Definition) bool { return d.pattern.MatchString(line.Text) })
	if i < 0 {
		return errors.New("undefined step; the nearest is: " + nearest(line.Text))
	}
	d := vocabulary[i]
	if err := d.checkArgument(line); err != nil {
		return err
	}
	// godog has no dry run, so the step's function is called here as godog would, on a binding with no harness.
	step := reflect.ValueOf(d.bind(&binding{profile: p, dir: dir, secrets: secrets, lines: []trace.Line{line}}))
	args := []reflect.Value{reflect.ValueOf(context.Background())}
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
	err, _ := step.Call(args)[0].Interface().(error)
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
