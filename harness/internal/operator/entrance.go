package operator

import (
	"context"
	"net"
)

// Entrance is the address at which a deployed operator's Pod reaches the proxy. It is shut while the
// operator is stopped, so that a Pod which is slow to end can write no more than a killed process.
type Entrance struct {
	// Host and Port are as the Pod dials them.
	Host, Port string

	listener net.Listener
	relay    *relay
}

// NewEntrance listens at an address of this machine that the cluster can reach.
func NewEntrance(ctx context.Context, host string) (*Entrance, error) {
	listener, port, err := listenAt(ctx, host)
	if err != nil {
		return nil, err
	}
	return &Entrance{Host: host, Port: port, listener: listener}, nil
}

// LeadTo starts passing connections on to the proxy's address.
func (e *Entrance) LeadTo(ctx context.Context, address string) {
	e.relay = startRelay(ctx, e.listener, &net.Dialer{}, address)
}

// Close stops listening. The proxy ends the connections that are open.
func (e *Entrance) Close() { _ = e.listener.Close() }

func (e *Entrance) setShut(shut bool) {
	if e != nil {
		e.relay.setShut(shut)
	}
}

// hint returns advice if nobody has come in.
func (e *Entrance) hint() string {
	if e == nil || e.relay.used.Load() {
		return ""
	}
	return "The operator's Pod never reached settle at " + net.JoinHostPort(e.Host, e.Port) + ", where KUBERNETES_SERVICE_HOST points it. " +
		"If it tried, and a firewall or a NetworkPolicy is in the way, name another address with --webhook-host, " +
		"or set operator.deploy.direct: true. That also suits an operator that finds the API server otherwise."
}
