package operator

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	"github.com/settle-harness/settle/harness/internal/proc"
	"github.com/settle-harness/settle/harness/profile"
)

// An isolated operator finds the API server at the same address in every cluster, as it would in a Pod.
// The port is below those of ${..._PORT}, and is not one that operators listen on.
const (
	serviceHost    = "127.0.0.1"
	servicePort    = "16443"
	serviceAddress = serviceHost + ":" + servicePort
)

// IsolationRefused says why this system cannot isolate an operator, or returns nil. It tries once.
var IsolationRefused = sync.OnceValue(func() error {
	watchdog, err := proc.NewWatchdog()
	if err != nil {
		return err
	}
	defer watchdog.Close()
	pod, err := newPod(watchdog, watchdog.Dir, "settle")
	if err == nil {
		pod.Close()
	}
	return err
})

// Isolated reports whether each instance of the operator gets a private network and mounts.
func Isolated(o profile.Operator) bool {
	return o.Pod != nil && o.Pod.Isolation != profile.IsolationNone && IsolationRefused() == nil
}

// Missing says what an operator lacks that asks for isolation and does not get it, or returns nil.
func Missing(o profile.Operator) error {
	if o.Pod == nil || o.Pod.Isolation == profile.IsolationNone {
		return nil
	}
	return IsolationRefused()
}

func accountDir(dir string) string { return filepath.Join(dir, "serviceaccount") }

// certificateDir is where controller-runtime looks under the temporary folder.
const certificateDir = "k8s-webhook-server/serving-certs"

// newPod makes namespaces that show the files of a sandbox's folder where a Pod has them.
func newPod(watchdog *proc.Watchdog, dir, hostname string, more ...proc.Mount) (*proc.Pod, error) {
	hosts, certificates := filepath.Join(dir, "hosts"), filepath.Join(dir, "tmp", certificateDir)
	err := errors.Join(os.MkdirAll(accountDir(dir), 0o700), os.MkdirAll(certificates, 0o700),
		os.WriteFile(hosts, fmt.Appendf(nil, "127.0.0.1 localhost %s\n::1 localhost\n", hostname), 0o600))
	if err != nil {
		return nil, err
	}
	return proc.NewPod(watchdog, proc.PodOptions{Hostname: hostname, Mounts: append([]proc.Mount{
		{Source: hosts, At: "/etc/hosts"},
		{Source: accountDir(dir), At: "/var/run/secrets/kubernetes.io/serviceaccount", Veil: "/var/run"},
		{Source: certificates, At: "/tmp/" + certificateDir, Veil: "/tmp"},
	}, more...)})
}

// isolate moves the sandbox into namespaces of its own, from which only the proxy can be reached. It
// returns the proxy's URL there.
func (s *sandbox) isolate(ctx context.Context) (server string, err error) {
	o := s.options
	pod := o.Profile.Operator.Pod
	proxy, err := url.Parse(o.Server)
	if err != nil {
		return "", err
	}
	s.network.pod, err = newPod(o.Watchdog, s.dir, pod.Name, s.mounts()...)
	if err != nil {
		return "", err
	}
	s.launcher = s.network.pod
	for name, content := range map[string][]byte{"token": []byte(o.Token), "namespace": []byte(pod.Namespace), "ca.crt": o.Certificate.CA} {
		if err := os.WriteFile(filepath.Join(accountDir(s.dir), name), content, 0o600); err != nil {
			return "", err
		}
	}
	return "https://" + serviceAddress, errors.Join(s.network.admit(ctx, serviceAddress, proxy.Host), s.admitMocks(ctx))
}

// podVariables returns what a Pod's containers commonly have in their environment. Those that make a
// client read the service account's files are set only where the files are.
func (s *sandbox) podVariables() []string {
	pod := s.options.Profile.Operator.Pod
	if pod == nil {
		return nil
	}
	variables := []string{"POD_NAME=" + pod.Name, "POD_NAMESPACE=" + pod.Namespace, "POD_IP=127.0.0.1", "HOSTNAME=" + pod.Name}
	if s.network.pod == nil {
		return variables
	}
	return append(variables, "KUBERNETES_SERVICE_HOST="+serviceHost, "KUBERNETES_SERVICE_PORT="+servicePort,
		"KUBERNETES_SERVICE_PORT_HTTPS="+servicePort, "KUBERNETES_PORT=tcp://"+serviceAddress)
}
