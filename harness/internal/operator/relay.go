package operator

import (
	"context"
	"io"
	"net"
	"sync"
)

// relay passes the connections that a listener accepts on to an address, which may be in another network.
type relay struct {
	listener net.Listener
	dialer   *net.Dialer
	address  string

	mu   sync.Mutex
	open map[net.Conn]bool
}

func startRelay(ctx context.Context, listener net.Listener, dialer *net.Dialer, address string) *relay {
	r := &relay{listener: listener, dialer: dialer, address: address, open: map[net.Conn]bool{}}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			r.mu.Lock()
			r.open[near] = true
			r.mu.Unlock()
			go r.pass(context.WithoutCancel(ctx), near)
		}
	}()
	return r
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
