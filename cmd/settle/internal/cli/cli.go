// Package cli is settle's command line.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"

	"github.com/settle-harness/settle/fixtures/broker"
	reference "github.com/settle-harness/settle/fixtures/operator"
	"github.com/settle-harness/settle/reports"
)

// The exit codes.
const (
	exitPass = iota
	exitFail
	exitUsage
	exitEnvironment
	exitInconclusive
)

// exitError ends the command with a code. Without a cause, everything has been said already.
type exitError struct {
	code  int
	cause error
}

func (e *exitError) Error() string {
	if e.cause == nil {
		return ""
	}
	return e.cause.Error()
}

// environment marks an error as the machine's or the cluster's. Any other is the user's input.
func environment(err error) error { return &exitError{code: exitEnvironment, cause: err} }

// dropGlobalFlags forgets the flags that libraries register when they are imported, which cobra
// would add to every command.
var dropGlobalFlags = sync.OnceFunc(func() { pflag.CommandLine = pflag.NewFlagSet("settle", pflag.ContinueOnError) })

// Main runs the command line and returns the exit code.
func Main(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	dropGlobalFlags()
	operators := []*cobra.Command{reference.Command(), broker.Command()}
	root := &cobra.Command{
		Use:   "settle",
		Short: "Show whether a Kubernetes operator comes to rest",
		Long: "settle installs and uninstalls an operator's components in every order, and checks that the cluster\n" +
			"comes to rest, in the same state, with nothing lost.\n\n" +
			"Exit codes: 0 pass, 1 findings or failed steps, 2 bad usage or input, 3 the environment failed, 4 inconclusive.",
		Version:       version(),
		SilenceErrors: true, SilenceUsage: true,
		PersistentPreRun: func(cmd *cobra.Command, _ []string) {
			if !slices.Contains(operators, cmd) {
				klog.SetLogger(logr.Discard()) // What matters of Kubernetes' libraries comes back as errors.
			}
		},
	}
	root.AddCommand(runCommand(), exploreCommand(), watchCommand(), checkCommand(), reportCommand(),
		initCommand(), stepsCommand(), faultsCommand(), versionCommand())
	root.AddCommand(operators...)
	root.SetVersionTemplate("settle {{.Version}}\n")
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)

	err := root.ExecuteContext(ctx)
	if err == nil {
		return exitPass
	}
	prefix := "settle: "
	for line := range strings.Lines(scrubError(err, args)) {
		_, _ = fmt.Fprintln(stderr, prefix+reports.Text(strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "  ")))
		prefix = "        "
	}
	if exit, ok := errors.AsType[*exitError](err); ok {
		return exit.code
	}
	return exitUsage
}
