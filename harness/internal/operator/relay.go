package operator

import (
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
)

type dialer interface {
	DialContext(ctx context.Context, network, address string) (net.Conn, error)
}

// relay passes the connections that a listener accepts on to an address, which may be in another network.
type relay struct {
	listener net.Listener
	dialer   dialer
	address  string
	// used means that it has accepted a connection.
	used atomic.Bool

	mu   sync.Mutex
	open map[net.Conn]bool
	shut bool
}

func startRelay(ctx context.Context, listener net.Listener, dialer dialer, address string) *relay {
	r := &relay{listener: listener, dialer: dialer, address: address, open: map[net.Conn]bool{}}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if r.admit(near) {
				go r.pass(context.WithoutCancel(ctx), near)
			} else {
				_ = near.Close()
			}
		}
	}()
	return r
}

func (r *relay) admit(near net.Conn) bool {
	r.used.Store(true)
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.shut {
		r.open[near] = true
	}
	return !r.shut
}

// setShut ends all connections and those to come, or lets them pass again.
func (r *relay) setShut(shut bool) {
	r.mu.Lock()
	r.shut = shut
	r.mu.Unlock()
	if shut {
		r.cut()
	}
}

func (r *relay) pass(ctx context.Context, near net.Conn) {
	defer func() {
		_ = near.Close()
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.open, near)
	}()
	far, err := r.dialer.DialContext(ctx, "tcp", r.address)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(far, near)
		_ = far.Close()
	}()
	_, _ = io.Copy(near, far)
}

// cut ends the open connections, so that nothing of a stopped operator's is delivered later.
func (r *relay) cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for near := range r.open {
		_ = near.Close()
	}
}

func (r *relay) close() {
	_ = r.listener.Close()
	r.cut()
}
