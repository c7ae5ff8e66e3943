package kind

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/distribution/reference"
	"sigs.k8s.io/kind/pkg/cluster/nodes"
	"sigs.k8s.io/kind/pkg/cluster/nodeutils"
)

// sandboxSetting matches the pause image's line in the configuration of containerd 1 or 2.
var sandboxSetting = regexp.MustCompile(`(?m)^\s*sandbox(?:_image)? = ["']([^"']+)["']`)

// LoadImages copies images from the local Docker engine into every node. It pulls nothing.
func (c *Cluster) LoadImages(ctx context.Context, names ...string) error {
	if len(names) == 0 {
		return nil
	}
	for _, name := range names {
		if !hasImage(ctx, name) {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return fmt.Errorf("image %s is not in the Docker engine: build or pull it first", name)
		}
	}
	for _, node := range c.nodes {
		if err := loadInto(ctx, node, names); err != nil {
			return fmt.Errorf("load %s into %s: %w", strings.Join(names, ", "), node, err)
		}
	}
	return nil
}

func loadInto(ctx context.Context, node nodes.Node, names []string) error {
	var complaint strings.Builder
	save := exec.CommandContext(ctx, "docker", append([]string{"save", "--"}, names...)...)
	save.Stderr = &complaint
	archive, err := save.StdoutPipe()
	if err != nil {
		return err
	}
	if err := save.Start(); err != nil {
		return err
	}
	importErr := nodeutils.LoadImageArchive(node, archive)
	// If the import stopped early, docker would block on the full pipe.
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
	references, err := normalize(names)
	if err != nil {
		return err
	}
	for _, node := range c.nodes {
		if err := tagPauseImage(ctx, node.String(), references); err != nil {
			return fmt.Errorf("add stand-in images to %s: %w", node, err)
		}
	}
	return nil
}

// normalize spells out the registry and the tag, as the container runtime does before it looks for an image.
func normalize(names []string) ([]string, error) {
	references := make([]string, len(names))
	for i, name := range names {
		parsed, err := reference.ParseDockerRef(name)
		if err != nil {
			return nil, fmt.Errorf("invalid image name %q: %w", name, err)
		}
		references[i] = parsed.String()
	}
	return references, nil
}

func tagPauseImage(ctx context.Context, node string, references []string) error {
	config, err := docker(ctx, "exec", node, "containerd", "config", "dump")
	if err != nil {
		return err
	}
	setting := sandboxSetting.FindStringSubmatch(config)
	if setting == nil {
		return errors.New("containerd's configuration names no sandbox image")
	}
	pause := setting[1]
	// A forced tag deletes its target first, which must not happen to the pause image itself.
	references = slices.DeleteFunc(slices.Clone(references), func(r string) bool { return r == pause })
	if len(references) == 0 {
		return nil
	}
	_, err = docker(ctx, append([]string{"exec", node, "ctr", "--namespace=k8s.io", "images", "tag", "--force", pause}, references...)...)
	return err
}
