package kind

import (
	"fmt"
	"regexp"
)

// remedies holds what to do about the complaints of the engines. Each is a sentence without its end.
var remedies = []struct {
	complaint *regexp.Regexp
	remedy    string
}{
	{
		regexp.MustCompile(`unable to apply caps`),
		"this engine cannot start the privileged container that a kind node is, because it asks for a capability that the host withholds. " +
			"Podman asks only for those that the host grants: install it and set " + providerVariable + "=podman, or use --backend envtest",
	},
	{
		regexp.MustCompile(`(?i)(setting rlimit|setrlimit).*not permitted`),
		"the engine's default ulimits are above this host's: in containers.conf, or in a file that CONTAINERS_CONF names, set default_ulimits " +
			`under [containers] to no more than ulimit -Hn and -Hu print, as in ["nofile=20000:20000", "nproc=16384:16384"]`,
	},
	{
		regexp.MustCompile(`/lib/modules: no such file`),
		"kind mounts /lib/modules, which this host lacks and Podman does not create: run `mkdir -p /lib/modules`",
	},
	{
		regexp.MustCompile(`rootless provider requires`),
		"an engine without root needs cgroup v2, with its controllers delegated to your user: set that up, or run the engine as root",
	},
	{
		regexp.MustCompile(`content digest \S+ not found`),
		"the engine holds only one platform of an image that has several: build an image FROM it for this platform, and name that one",
	},
}

// withRemedy puts the remedy before an error that has one.
func withRemedy(err error) error {
	for _, r := range remedies {
		if err != nil && r.complaint.MatchString(err.Error()) {
			return fmt.Errorf("%s: %w", r.remedy, err)
		}
	}
	return err
}
