package kind

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"sigs.k8s.io/kind/pkg/apis/config/defaults"
	kindcluster "sigs.k8s.io/kind/pkg/cluster"
)

// LocalImage is the node image that e2e/nodeimage/build.sh makes with no registry.
const LocalImage = "settle-node:latest"

const buildRemedy = "build " + LocalImage + " with e2e/nodeimage/build.sh in settle's source"

func (c *Cluster) create(ctx context.Context, image string) error {
	image, err := c.chooseImage(ctx, image)
	if err != nil {
		return err
	}

	done := make(chan error, 1)
	go func() {
		done <- c.provider.Create(c.name,
			kindcluster.CreateWithV1Alpha4Config(clusterConfig()),
			kindcluster.CreateWithNodeImage(image),
			kindcluster.CreateWithKubeconfigPath(c.kubeconfig),
			// Start removes a failed node itself, once it has read the logs.
			kindcluster.CreateWithRetain(true),
		)
	}()
	select {
	case err = <-done:
		err = withRemedy(explain(err))
	case <-ctx.Done():
		err = errors.Join(context.Cause(ctx), explain(c.abort(done)))
	}
	c.created = !nameTaken(err)
	return err
}

// abort ends a creation, which kind cannot cancel, by removing the node from under it.
// The node may not exist yet, so it keeps trying until kind gives up, and returns kind's error.
func (c *Cluster) abort(done <-chan error) error {
	for {
		// Podman would make a volume anew, unlabelled, for a node that is yet to start. Start's last attempt takes it, and reports any error.
		_ = c.remove(removeContainers)
		select {
		case err := <-done:
			return err
		case <-time.After(250 * time.Millisecond):
		}
	}
}

// nameTaken reports whether kind or the engine refused the name because someone else got to it first.
func nameTaken(err error) bool {
	return err != nil && (strings.Contains(err.Error(), "already exist for a cluster") ||
		strings.Contains(err.Error(), "is already in use by"))
}

// chooseImage returns a node image that is in the engine, so that kind has nothing to pull.
func (c *Cluster) chooseImage(ctx context.Context, named string) (string, error) {
	stock, err := normalize(defaults.Image)
	if err != nil {
		return "", err
	}
	candidates := []string{LocalImage, stock}
	if named != "" {
		candidates = []string{named}
	}
	for _, name := range candidates {
		if stored, found := c.engine.findImage(ctx, name); found {
			return stored, nil
		}
	}
	switch {
	case named == LocalImage:
		return "", fmt.Errorf("%s does not have the node image: %s", c.engine, buildRemedy)
	case named != "":
		return "", fmt.Errorf("%s does not have the node image %s: run `%[1]s pull %[2]s`, or %s", c.engine, named, buildRemedy)
	}
	c.log.Infof("Pulling %s", defaults.Image)
	if _, err := c.engine.run(ctx, "pull", "--quiet", stock); err != nil {
		return "", fmt.Errorf("there is no node image, and kind's cannot be pulled: %s: %w", buildRemedy, err)
	}
	return defaults.Image, nil
}
