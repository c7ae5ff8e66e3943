package kind

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"
)

const (
	// clusterFilter, followed by a cluster's name, selects that cluster's containers.
	clusterFilter = "label=io.x-k8s.kind.cluster="
	removeTimeout = 2 * time.Minute
)

// These scripts take the engine and the cluster's name. Podman would first ask a node to stop, and wait for it.
// kind gives it a named volume for each node, which does not go with the container.
const (
	removeContainers = `ids=$("$1" ps --all --quiet --filter "` + clusterFilter + `$2") || exit
[ -z "$ids" ] || [ "$1" != podman ] || "$1" kill $ids >/dev/null 2>&1
[ -z "$ids" ] || "$1" rm --force --volumes $ids || exit
`
	removeAll = removeContainers + `[ "$1" = podman ] || exit 0
ids=$("$1" volume ls --quiet --filter "label=$2-control-plane=true") || exit
[ -z "$ids" ] || "$1" volume rm --force $ids`
)

// RemoveCommand returns the command line that removes the named cluster's containers and their
// volumes. It succeeds if there are none, and needs nothing from this process.
func (e Engine) RemoveCommand(name string) []string { return e.script(removeAll, name) }

func (e Engine) script(text, cluster string) []string {
	return []string{"sh", "-c", text, "sh", string(e), cluster}
}

// Delete removes the cluster and its kubeconfig if Start created it, and leaves a reused cluster
// running. It may be called more than once.
func (c *Cluster) Delete() error {
	if c.created {
		if err := c.remove(removeAll); err != nil {
			return err
		}
		if err := os.Remove(c.kubeconfig); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("remove the kubeconfig: %w", err)
		}
	}
	if c.tempDir == "" {
		return nil
	}
	return os.RemoveAll(c.tempDir)
}

// remove takes no context, because it has most to do after a run has been cancelled.
func (c *Cluster) remove(script string) error {
	ctx, cancel := context.WithTimeout(context.Background(), removeTimeout)
	defer cancel()
	argv := c.engine.script(script, c.name)
	if _, err := output(ctx, argv[0], argv[1:]...); err != nil {
		return fmt.Errorf("delete kind cluster %s: %w", c.name, err)
	}
	return nil
}
