// Package example gives the Go examples the reference operator to drive. Where they call [Profile],
// a program of your own calls profile.Load with its settle.yaml.
package example

import (
	"os"

	"github.com/settle-harness/settle/fixtures"
	reference "github.com/settle-harness/settle/fixtures/operator"
	"github.com/settle-harness/settle/harness/profile"
)

// The reference profile starts its operator as a subcommand of the running program.
func init() { //nolint:gochecknoinits // It must run in place of the tests.
	if command := reference.Command(); len(os.Args) > 1 && os.Args[1] == command.Name() {
		command.SetArgs(os.Args[2:])
		if command.Execute() != nil {
			os.Exit(1)
		}
		os.Exit(0)
	}
}

// Profile writes the reference operator's profile into dir, and loads it with the given faults on.
func Profile(dir string, faults ...string) *profile.Profile {
	return Must(profile.Load(Must(fixtures.Extract(dir)), Must(fixtures.Variables(fixtures.Options{Faults: faults}))))
}

// Must returns the value, or panics with the error.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
