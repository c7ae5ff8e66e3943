package steps

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/cucumber/godog"

	"github.com/settle-harness/settle/harness"
	"github.com/settle-harness/settle/harness/profile"
)

const commandInPod = `the command ` + quoted + ` in the Pod ` + quoted

var (
	execPrints = define(`the command "TEXT" in the Pod "NAME" prints:`, "Answers such an exec with the doc string from here on. Both may hold *.",
		commandInPod+` prints:`, docString, func(b *binding) any { return b.execPrints })
	execExits = define(`the command "TEXT" in the Pod "NAME" exits with N`, "Answers such an exec with that code and no output from here on.",
		commandInPod+` exits with (\d+)`, none, func(b *binding) any { return b.execExits })
)

func (b *binding) execPrints(ctx context.Context, command, pod string, doc *godog.DocString) error {
	return b.answer(ctx, harness.Answer{Command: unquote(command), Pod: unquote(pod), Stdout: content(doc) + "\n"})
}

func (b *binding) execExits(ctx context.Context, command, pod, digits string) error {
	code, err := strconv.ParseUint(digits, 10, 8)
	if err != nil {
		return b.edit(ctx, nil, errors.New("an exit code is from 0 to 255"))
	}
	return b.answer(ctx, harness.Answer{Command: unquote(command), Pod: unquote(pod), ExitCode: int(code)})
}

func (b *binding) answer(ctx context.Context, answer harness.Answer) error {
	var err error
	switch {
	case !profile.IsNamePattern(answer.Pod):
		err = fmt.Errorf("%q is not like broker-* or default/broker-0", answer.Pod)
	case b.profile.Operator.Deploy != nil && b.profile.Operator.Deploy.Direct:
		err = errors.New("settle cannot answer an operator with deploy.direct, whose requests do not pass through it")
	}
	return b.edit(ctx, answer, err)
}
