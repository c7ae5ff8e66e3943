package kind

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"

	kindexec "sigs.k8s.io/kind/pkg/exec"
)

// output returns what a command printed, even when it fails. The error then ends with its complaint.
func output(ctx context.Context, name string, args ...string) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.WaitDelay = time.Second
	err := cmd.Run()
	if err != nil && ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	return stdout.String(), withOutput(err, stderr.String())
}

// explain adds the output of the failed command, which kind's errors hold but do not print.
func explain(err error) error {
	if failed := kindexec.RunErrorForError(err); failed != nil {
		return withOutput(err, string(failed.Output))
	}
	return err
}

func withOutput(err error, text string) error {
	if text = lastLines(text, 15); err == nil || text == "" {
		return err
	}
	return fmt.Errorf("%w: %s", err, redact(text))
}

func lastLines(text string, n int) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}
