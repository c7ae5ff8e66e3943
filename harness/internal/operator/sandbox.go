package operator

import (
	"context"
	"errors"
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
	if Isolated(o.Profile.Operator) {
		server, err = s.isolate(ctx)
	}
	if err == nil {
		err = s.writeCredentials(server)
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// writeCredentials writes the kubeconfig, and the certificate that the operator's webhooks serve.
func (s *sandbox) writeCredentials(server string) error {
	const name = "settle"
	o, namespace := s.options, ""
	if pod := o.Profile.Operator.Pod; pod != nil {
		namespace = pod.Namespace
	}
	err := clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: name,
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: namespace}},
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: server, CertificateAuthorityData: o.Certificate.CA}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: o.Token}},
	}, s.variables["KUBECONFIG"])
	certs := filepath.Join(s.dir, "tmp", certificateDir)
	return errors.Join(err, os.MkdirAll(certs, 0o700),
		os.WriteFile(filepath.Join(certs, "tls.crt"), o.Certificate.Cert, 0o600),
		os.WriteFile(filepath.Join(certs, "tls.key"), o.Certificate.Key, 0o600))
}

// fill makes the scratch folder anew, with the profile's copies in it.
func (s *sandbox) fill() error {
	scratch := s.variables["SCRATCH"]
	if err := errors.Join(os.RemoveAll(scratch), os.Mkdir(scratch, 0o700)); err != nil {
		return err
	}
	copies := s.options.Profile.Operator.Copy
	for _, name := range slices.Sorted(maps.Keys(copies)) {
		if err := copyPath(copies[name], filepath.Join(scratch, name)); err != nil {
			return fmt.Errorf("copy %s: %w", copies[name], err)
		}
	}
	return nil
}

func copyPath(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	if info.IsDir() {
		return os.CopyFS(to, os.DirFS(from))
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(filepath.Dir(to), 0o700), os.WriteFile(to, data, info.Mode()|0o600))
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
		env = append(env, name+"="+value)
	}
	return append(env, "KUBECONFIG="+s.variables["KUBECONFIG"]), nil
}

func (s *sandbox) close() {
	s.network.close()
	for _, port := range s.ports {
		port.Release()
	}
}
