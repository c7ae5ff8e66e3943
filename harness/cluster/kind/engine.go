package kind

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	kindcluster "sigs.k8s.io/kind/pkg/cluster"
)

// Engine is the command of the container engine that runs the nodes.
type Engine string

// The engines.
const (
	Docker Engine = "docker"
	Podman Engine = "podman"
)

const (
	providerVariable = "KIND_EXPERIMENTAL_PROVIDER"
	engineTimeout    = 30 * time.Second
)

// ChooseEngine returns the engine that the kind command would use: the one that KIND_EXPERIMENTAL_PROVIDER
// names, or else Docker, or else Podman.
func ChooseEngine(ctx context.Context) (Engine, error) {
	engines := []Engine{Docker, Podman}
	switch named := Engine(os.Getenv(providerVariable)); {
	case slices.Contains(engines, named):
		return named, nil
	case named != "":
		return "", fmt.Errorf("%s is %.80q, and settle runs kind only on docker or podman", providerVariable, named)
	}
	// A docker command may be Podman under another name.
	for i, banner := range []string{"Docker version", "podman version"} {
		if out, err := engines[i].run(ctx, "-v"); err == nil && strings.HasPrefix(out, banner) {
			return engines[i], nil
		}
	}
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	return "", errors.New("kind needs Docker or Podman, and neither is on the PATH: install one, or use --backend envtest")
}

func (e Engine) check(ctx context.Context) error {
	limited, cancel := context.WithTimeout(ctx, engineTimeout)
	defer cancel()
	_, err := e.run(limited, "version")
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return fmt.Errorf("%s does not answer: start it and check that this user may use it, choose another engine with %s, "+
		"or use --backend envtest: %w", e, providerVariable, err)
}

func (e Engine) provider() kindcluster.ProviderOption {
	if e == Podman {
		return kindcluster.ProviderWithPodman()
	}
	return kindcluster.ProviderWithDocker()
}

func (e Engine) run(ctx context.Context, args ...string) (string, error) {
	out, err := output(ctx, string(e), args...)
	if err != nil {
		return out, fmt.Errorf("%s %s: %w", e, args[0], err)
	}
	return out, nil
}

// findImage returns the name under which the engine keeps an image. Podman puts localhost/ before a
// short name that it builds or loads, where kind and the node would put the default registry.
func (e Engine) findImage(ctx context.Context, name string) (stored string, found bool) {
	tags, err := e.run(ctx, "image", "inspect", "--format", "{{range .RepoTags}}{{.}} {{end}}", "--", name)
	if err != nil || e != Podman {
		return name, err == nil
	}
	names := strings.Fields(tags)
	i := slices.IndexFunc(names, func(tag string) bool {
		return strings.HasSuffix("/"+tag, "/"+name) || strings.HasSuffix("/"+tag, "/"+name+":latest")
	})
	if i < 0 {
		return name, true
	}
	return names[i], true
}
