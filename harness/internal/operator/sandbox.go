package operator

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/settle-harness/settle/harness/internal/proc"
	"github.com/settle-harness/settle/harness/profile"
)

// sandbox is the operator's view of this machine: a home, a temporary and a scratch folder, ports,
// and a kubeconfig that knows one cluster.
type sandbox struct {
	options   LocalOptions
	dir       string
	variables map[string]string
	ports     map[string]*proc.Port
	network   network
	launcher  proc.Launcher
	// mounted holds the paths of volumes and copies that the process sees where a Pod would.
	mounted []string
}

func newSandbox(ctx context.Context, o LocalOptions) (*sandbox, error) {
	dir, err := os.MkdirTemp(o.Watchdog.Dir, "operator-")
	if err != nil {
		return nil, err
	}
	s := &sandbox{options: o, dir: dir, launcher: o.Watchdog, ports: map[string]*proc.Port{}, variables: map[string]string{
		"SETTLE": o.Settle, "BUILD_DIR": o.BuildDir, "SCRATCH": filepath.Join(dir, "scratch"),
		"KUBECONFIG": filepath.Join(dir, "home", ".kube", "config"),
	}}
	server := o.Server
	err = s.fill() // What is to be mounted must exist.
	if err == nil && Isolated(o.Profile.Operator) {
		server, err = s.isolate(ctx)
	}
	if err == nil {
		err = s.writeKubeconfig(server)
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *sandbox) writeKubeconfig(server string) error {
	const name = "settle"
	o, namespace := s.options, ""
	if pod := o.Profile.Operator.Pod; pod != nil {
		namespace = pod.Namespace
	}
	return clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: name,
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: namespace}},
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: server, CertificateAuthorityData: o.Certificate.CA}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: o.Token}},
	}, s.variables["KUBECONFIG"])
}

// lookup resolves settle's variables. A name that ends in _PORT gets a free port when first used.
func (s *sandbox) lookup(ctx context.Context) func(string) (string, bool) {
	return func(name string) (string, bool) {
		if _, ok := s.variables[name]; !ok && strings.HasSuffix(name, "_PORT") {
			if port, err := proc.FreePort(ctx); err == nil {
				number := strconv.Itoa(port.Number)
				s.variables[name], s.ports[number] = number, port
			}
		}
		value, ok := s.variables[name]
		return value, ok
	}
}

// claim reserves a port that the profile fixes. In a private network it is free.
func (s *sandbox) claim(ctx context.Context, port string) error {
	if s.ports[port] != nil || s.network.pod != nil {
		return nil
	}
	number, err := strconv.Atoi(port)
	if err != nil {
		return fmt.Errorf("%q is not a port", port)
	}
	claimed, err := proc.FixedPort(ctx, number)
	if err == nil {
		s.ports[port] = claimed
	}
	return err
}

// environment returns settle's own, without any way to another cluster, and with the profile's on top.
func (s *sandbox) environment(ctx context.Context, extra map[string]string) ([]string, error) {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "KUBERNETES_") || strings.HasPrefix(entry, "USE_EXISTING_CLUSTER=") || strings.HasPrefix(entry, "HELM_KUBE")
	})
	env = append(env, "HOME="+filepath.Join(s.dir, "home"), "TMPDIR="+filepath.Join(s.dir, "tmp"))
	env = append(env, s.podVariables()...)
	env = append(env, s.proxyVariables()...)
	for _, name := range slices.Sorted(maps.Keys(extra)) {
		value, err := profile.Expand(extra[name], s.lookup(ctx))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		env = append(env, name+"="+s.redirect(value))
	}
	return append(env, "KUBECONFIG="+s.variables["KUBECONFIG"]), nil
}

func (s *sandbox) close() {
	s.network.close()
	for _, port := range s.ports {
		port.Release()
	}
}
