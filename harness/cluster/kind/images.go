package kind

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"strings"

	"github.com/distribution/reference"
	"sigs.k8s.io/kind/pkg/cluster/nodes"
	"sigs.k8s.io/kind/pkg/cluster/nodeutils"
)

// sandboxSetting matches the pause image's line in the configuration of containerd 1 or 2.
var sandboxSetting = regexp.MustCompile(`(?m)^\s*sandbox(?:_image)? = ["']([^"']+)["']`)

// LoadImages copies images from the engine into every node. It pulls nothing.
func (c *Cluster) LoadImages(ctx context.Context, names ...string) error {
	stored := make([]string, len(names))
	for i, name := range names {
		var found bool
		if stored[i], found = c.engine.findImage(ctx, name); !found {
			return cmp.Or(context.Cause(ctx), fmt.Errorf("%s does not have the image %s: build or pull it first", c.engine, name))
		}
	}
	for _, node := range c.nodes {
		for i, name := range names {
			err := c.engine.loadInto(ctx, node, stored[i])
			if err == nil && stored[i] != name {
				err = c.engine.tagIn(ctx, node.String(), stored[i], name)
			}
			if err != nil {
				return fmt.Errorf("load %s into %s: %w", name, node, withRemedy(err))
			}
		}
	}
	return nil
}

func (e Engine) loadInto(ctx context.Context, node nodes.Node, image string) error {
	var complaint strings.Builder
	save := exec.CommandContext(ctx, string(e), "save", "--", image)
	save.Stderr = &complaint
	archive, err := save.StdoutPipe()
	if err != nil {
		return err
	}
	if err := save.Start(); err != nil {
		return err
	}
	importErr := nodeutils.LoadImageArchive(node, archive)
	// If the import stopped early, the engine would block on the full pipe.
	_, _ = io.Copy(io.Discard, archive)
	saveErr := save.Wait()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return errors.Join(withOutput(saveErr, complaint.String()), explain(importErr))
}

// StandInImages gives the node's pause image each of the names, replacing any image of that name,
// so that pods which ask for them start and then do nothing. A container that sets its own command
// cannot start from a stand-in. On kind's stock image, a pull policy of Always bypasses it.
func (c *Cluster) StandInImages(ctx context.Context, names ...string) error {
	if len(names) == 0 {
		return nil
	}
	for _, node := range c.nodes {
		if err := c.engine.tagPauseImage(ctx, node.String(), names); err != nil {
			return fmt.Errorf("add stand-in images to %s: %w", node, err)
		}
	}
	return nil
}

// normalize spells out the registry and the tag, as the container runtime does before it looks for an image.
func normalize(name string) (string, error) {
	parsed, err := reference.ParseDockerRef(name)
	if err != nil {
		return "", fmt.Errorf("invalid image name %q: %w", name, err)
	}
	return parsed.String(), nil
}

func (e Engine) tagPauseImage(ctx context.Context, node string, names []string) error {
	config, err := e.run(ctx, "exec", node, "containerd", "config", "dump")
	if err != nil {
		return err
	}
	setting := sandboxSetting.FindStringSubmatch(config)
	if setting == nil {
		return errors.New("containerd's configuration names no sandbox image")
	}
	return e.tagIn(ctx, node, setting[1], names...)
}

// tagIn gives an image in a node further names.
func (e Engine) tagIn(ctx context.Context, node, image string, names ...string) error {
	var references []string
	for _, name := range names {
		full, err := normalize(name)
		if err != nil {
			return err
		}
		// A forced tag deletes its target first, which must not happen to the image itself.
		if full != image {
			references = append(references, full)
		}
	}
	if len(references) == 0 {
		return nil
	}
	_, err := e.run(ctx, append([]string{"exec", node, "ctr", "--namespace=k8s.io", "images", "tag", "--force", image}, references...)...)
	return err
}
