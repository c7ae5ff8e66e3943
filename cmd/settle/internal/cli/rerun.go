package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/settle-harness/settle/harness/record"
)

// subjectFlags are those that a saved feature needs to run as it did.
var subjectFlags = []string{
	"config", "set", "reference", "fault", "manifests", "unmerged", "backend", "context", "kind-name", "kind-image",
	"webhook-host", "settle-within", "max-changes", "quiet-for", "strict",
}

// rerunFlags returns the subject's flags as they were given, and learns the credentials among them.
func rerunFlags(flags *pflag.FlagSet, secrets *record.Secrets) (rerun []string) {
	flags.Visit(func(flag *pflag.Flag) {
		if !slices.Contains(subjectFlags, flag.Name) {
			return
		}
		values := []string{flag.Value.String()}
		list, isList := flag.Value.(pflag.SliceValue)
		if isList {
			values = list.GetSlice()
		}
		for _, value := range values {
			rerun = append(rerun, "--"+flag.Name+"="+value)
		}
	})
	secrets.LearnCommand(rerun)
	return rerun
}

// withoutCredentials returns rerun flags in which a variable that holds a credential is left to the environment.
func withoutCredentials(rerun []string, secrets *record.Secrets) []string {
	rerun = slices.Clone(rerun)
	for i, flag := range rerun {
		assignment, isSet := strings.CutPrefix(flag, "--set=")
		if isSet && secrets.Scrub(assignment) != assignment {
			name, _, _ := strings.Cut(assignment, "=")
			rerun[i] = "--set=" + name
		}
	}
	return rerun
}

// parseVariable reads the argument of --set: NAME=VALUE, or the NAME of a variable of the environment.
func parseVariable(assignment string) (name, value string, err error) {
	name, value, found := strings.Cut(assignment, "=")
	if !found {
		value, found = os.LookupEnv(name)
	}
	if !found {
		return "", "", fmt.Errorf("--set %s: expected NAME=VALUE, or a variable that is exported", name)
	}
	return name, value, nil
}

// scrubError returns the text of an error without the credentials of settle's arguments and environment.
func scrubError(err error, args []string) string {
	secrets := record.NewSecrets()
	secrets.LearnCommand(args)
	secrets.LearnEnvironment(os.Environ())
	return secrets.Scrub(err.Error())
}
