package kind

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"sigs.k8s.io/kind/pkg/apis/config/defaults"
	kindcluster "sigs.k8s.io/kind/pkg/cluster"
	kindexec "sigs.k8s.io/kind/pkg/exec"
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
		err = explainCreation(err)
	case <-ctx.Done():
		err = errors.Join(context.Cause(ctx), explain(c.abort(done)))
	}
	c.created = !nameTaken(err)
	return err
}

func explainCreation(err error) error {
	failed := kindexec.RunErrorForError(err)
	if failed != nil && strings.Contains(string(failed.Output), "unable to apply caps") {
		return fmt.Errorf("this Docker engine cannot start the privileged container that a kind node is, "+
			"because it asks for a capability that the host withholds: use another engine or host, or --backend envtest: %w",
			withOutput(failed.Inner, string(failed.Output)))
	}
	return explain(err)
}

// abort ends a creation, which kind cannot cancel, by removing the node from under it.
// The node may not exist yet, so it keeps trying until kind gives up, and returns kind's error.
func (c *Cluster) abort(done <-chan error) error {
	for {
		_ = c.removeContainers() // Start's last attempt reports the error.
		select {
		case err := <-done:
			return err
		case <-time.After(250 * time.Millisecond):
		}
	}
}

// nameTaken reports whether kind or Docker refused the name because someone else got to it first.
func nameTaken(err error) bool {
	return err != nil && (strings.Contains(err.Error(), "already exist for a cluster") ||
		strings.Contains(err.Error(), "is already in use by container"))
}

// chooseImage returns a node image that is in the engine, so that kind has nothing to pull.
func (c *Cluster) chooseImage(ctx context.Context, named string) (string, error) {
	switch {
	case named != "" && hasImage(ctx, named):
		return named, nil
	case named == LocalImage:
		return "", fmt.Errorf("the node image is not in the Docker engine: %s", buildRemedy)
	case named != "":
		return "", fmt.Errorf("node image %s is not in the Docker engine: run `docker pull %[1]s`, or %s", named, buildRemedy)
	case hasImage(ctx, LocalImage):
		return LocalImage, nil
	case hasImage(ctx, defaults.Image):
		return defaults.Image, nil
	}
	c.log.Infof("Pulling %s", defaults.Image)
	if _, err := docker(ctx, "pull", "--quiet", defaults.Image); err != nil {
		return "", fmt.Errorf("there is no node image, and kind's cannot be pulled: %s: %w", buildRemedy, err)
	}
	return defaults.Image, nil
}

func hasImage(ctx context.Context, name string) bool {
	_, err := docker(ctx, "image", "inspect", "--format", "{{.Id}}", "--", name)
	return err == nil
}
