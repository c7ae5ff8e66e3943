// Package operator runs, restarts and swaps the operator under test, and reads its metrics.
//
// An operator is either processes on this machine ([Local]) or a Deployment in the cluster ([Deployed]).
package operator

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/settle-harness/settle/harness/internal/proc"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
)

// Operator is the operator under test.
type Operator interface {
	// Start starts the named version. It does not wait for it to come up.
	Start(ctx context.Context, version string) error
	// Stop ends it, and returns once it can send no more requests.
	Stop(ctx context.Context) error
	// Starting says why it is not up yet, or returns "".
	Starting(ctx context.Context) string
	// Scrape reads its metrics. Metered is false if some process has none.
	Scrape(ctx context.Context) (controllers []trace.Controller, metered bool, err error)
	// Crash returns the first process that ended unasked since the last start, or nil.
	Crash() *trace.Process
	// Hint returns advice for an operator that did not work, such as stubs for kinds that its log says are missing, or "".
	Hint() string
}

// Build runs a profile's build command, if it has one, with ${BUILD_DIR} set to the watchdog's folder.
func Build(ctx context.Context, p *profile.Profile, watchdog *proc.Watchdog, secrets *record.Secrets) error {
	if len(p.Operator.Build) == 0 {
		return nil
	}
	argv, err := expandAll(p.Operator.Build, func(name string) (string, bool) { return watchdog.Dir, name == "BUILD_DIR" })
	if err != nil {
		return fmt.Errorf("operator.build: %w", err)
	}
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	var output strings.Builder
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = p.Dir, &output, &output, time.Second
	secrets.LearnCommand(argv)
	err = watchdog.Start(cmd)
	if err == nil {
		err = cmd.Wait()
		watchdog.Kill(cmd.Process.Pid)
	}
	if err != nil {
		return fmt.Errorf("operator.build: %s: %w\n%s", secrets.Scrub(strings.Join(argv, " ")), err, secrets.Scrub(output.String()))
	}
	return nil
}

func expandAll(texts []string, lookup func(string) (string, bool)) ([]string, error) {
	expanded := make([]string, len(texts))
	for i, text := range texts {
		var err error
		if expanded[i], err = profile.Expand(text, lookup); err != nil {
			return nil, err
		}
	}
	return expanded, nil
}
