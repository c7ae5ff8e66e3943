package operator

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"

	"github.com/settle-harness/settle/harness/internal/proc"
)

// network is where the operator listens and dials: this machine's, or the private one of a pod.
type network struct {
	// pod is nil on this machine's network.
	pod    *proc.Pod
	relays []*relay
}

// dialer reaches what the operator listens on.
func (n *network) dialer() *net.Dialer {
	if n.pod == nil {
		return &net.Dialer{}
	}
	return &net.Dialer{Control: n.pod.Control}
}

// trustingDialer speaks TLS with the operator, whatever its certificate.
func (n *network) trustingDialer() *tls.Dialer {
	return &tls.Dialer{NetDialer: n.dialer(), Config: &tls.Config{InsecureSkipVerify: true}} //nolint:gosec // It is settle's own child, on loopback.
}

// admit lets an operator in a private network reach an address of this machine, at an address of its own.
func (n *network) admit(ctx context.Context, inside, outside string) error {
	listener, err := (&net.ListenConfig{Control: n.pod.Control}).Listen(ctx, "tcp", inside)
	if err != nil {
		return err
	}
	n.relays = append(n.relays, startRelay(ctx, listener, &net.Dialer{}, outside))
	return nil
}

// expose returns an address on host that leads to a loopback address of the operator's, so that it
// need not listen beyond loopback. With front, clients see its certificate in place of the operator's.
func (n *network) expose(ctx context.Context, host, loopback string, front *tls.Config) (string, error) {
	_, port, _ := net.SplitHostPort(loopback)
	if localIP(host).IsLoopback() && n.pod == nil && front == nil {
		return net.JoinHostPort(host, port), nil
	}
	listener, port, err := listenAt(ctx, host)
	if err != nil {
		return "", fmt.Errorf("listen for webhooks (--webhook-host names another address): %w", err)
	}
	var far dialer = n.dialer()
	if front != nil {
		listener, far = tls.NewListener(listener, front), n.trustingDialer()
	}
	n.relays = append(n.relays, startRelay(ctx, listener, far, loopback))
	return net.JoinHostPort(host, port), nil
}

// localIP returns where on this machine the cluster arrives when it dials host.
func localIP(host string) net.IP {
	if ip := net.ParseIP(host); ip != nil {
		return ip
	}
	return net.IPv4(127, 0, 0, 1) // A name such as host.docker.internal leads to loopback itself.
}

// listenAt listens on a free port for what dials host.
func listenAt(ctx context.Context, host string) (_ net.Listener, port string, _ error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(localIP(host).String(), "0"))
	if err != nil {
		return nil, "", err
	}
	_, port, _ = net.SplitHostPort(listener.Addr().String())
	return listener, port, nil
}

// cut ends the connections that are relayed.
func (n *network) cut() {
	for _, r := range n.relays {
		r.cut()
	}
}

func (n *network) close() {
	for _, r := range n.relays {
		r.close()
	}
	if n.pod != nil {
		n.pod.Close()
	}
}
