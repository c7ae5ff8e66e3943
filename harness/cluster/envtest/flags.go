package envtest

import (
	"fmt"
	"os"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/settle-harness/settle/harness/cluster/envtest/internal/embedded"
)

// addFlags puts flags of the form name=value after settle's own. The API server adds up those that are
// lists, and takes the last of any other.
func addFlags(api *envtest.APIServer, flags []string) {
	for _, flag := range flags {
		name, value, _ := strings.Cut(flag, "=")
		api.Configure().Append(name, value)
	}
}

// blameFlags adds the API server's last words to the error of its start, if the profile has given it flags.
func (p *controlPlane) blameFlags(err error, flags []string) error {
	if len(flags) == 0 {
		return err
	}
	log := p.servers[embedded.APIServer].log
	_ = log.Close() // It flushes the last line. The start has failed anyway.
	text, _ := os.ReadFile(log.Name())
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return fmt.Errorf("%w\nCheck apiServer in the profile. The API server's last line: %s", err, lines[len(lines)-1])
}
