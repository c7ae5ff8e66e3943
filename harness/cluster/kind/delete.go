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

// RemoveCommand returns the command line that removes the named cluster's containers and their
// volumes. It succeeds if there are none, and needs nothing from this process.
func RemoveCommand(name string) []string {
	const script = `ids=$(docker ps --all --quiet --filter "$1") || exit; [ -z "$ids" ] || docker rm --force --volumes $ids`
	return []string{"sh", "-c", script, "sh", clusterFilter + name}
}

// Delete removes the cluster and its kubeconfig if Start created it, and leaves a reused cluster
// running. It may be called more than once.
func (c *Cluster) Delete() error {
	if c.created {
		if err := c.removeContainers(); err != nil {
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

// removeContainers takes no context, because it has most to do after a run has been cancelled.
func (c *Cluster) removeContainers() error {
	ctx, cancel := context.WithTimeout(context.Background(), removeTimeout)
	defer cancel()
	argv := RemoveCommand(c.name)
	if _, err := output(ctx, argv[0], argv[1:]...); err != nil {
		return fmt.Errorf("delete kind cluster %s: %w", c.name, err)
	}
	return nil
}
