package cli

import (
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
)

// subjectFlags are those that a saved feature needs to run as it did.
var subjectFlags = []string{
	"config", "set", "reference", "fault", "manifests", "unmerged", "backend", "context", "kind-name", "kind-image",
	"webhook-host", "settle-within", "max-changes", "quiet-for",
}

// rerunFlags returns the subject's flags as they were given, and learns the credentials among them.
func rerunFlags(flags *pflag.FlagSet, secrets *record.Secrets) (rerun []string) {
	flags.Visit(func(flag *pflag.Flag) {
		if !slices.Contains(subjectFlags, flag.Name) {
			return
		}
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			if name, secret, _ := strings.Cut(value, "="); flag.Name == "set" && record.Confidential(trace.Ref{}, trace.Path(name), secret) {
				secrets.Learn(secret)
			}
			rerun = append(rerun, "--"+flag.Name+"="+value)
		}
	})
	return rerun
}
