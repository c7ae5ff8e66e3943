package proxy

import (
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/settle-harness/settle/harness/internal/pki"
)

// Server stands between the operator and the API server, on loopback.
type Server struct {
	// URL is where it listens.
	URL string

	server *http.Server
	// hangUp ends the connections that were upgraded, which the HTTP server no longer knows.
	hangUp context.CancelFunc
}

// ServerOptions configures a [Server].
type ServerOptions struct {
	// Config reaches the API server. Its credentials are used only for the Loan.
	Config      *rest.Config
	Traffic     *Traffic
	Certificate pki.Pair
	// Disturb holds the links that a request passes before it is recorded.
	Disturb []Link
	// Loan is nil if each client can do only what its own token allows.
	Loan *Loan
	// Containers is nil if execs and the like all go to the API server.
	Containers *Containers
	// Admit is nil if only this machine can reach the server.
	Admit *ServiceAccounts
}

// Serve starts a server.
func Serve(ctx context.Context, o ServerOptions) (*Server, error) {
	pair, err := tls.X509KeyPair(o.Certificate.Cert, o.Certificate.Key)
	if err != nil {
		return nil, err
	}
	// For one exchange HTTP/1.1 costs both ends less than HTTP/2, and only it can be upgraded. Watches
	// are many and last long, so they share an HTTP/2 connection to the API server.
	shared, err := transportFor(o.Config, o.Loan)
	if err != nil {
		return nil, err
	}
	single, err := transportFor(o.Config, o.Loan, "http/1.1")
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}

	o.Traffic.watcher.FollowOperator()
	silent := log.New(io.Discard, "", 0) // A client that is killed mid-request is routine here.
	buffers := &bufferPool{}
	forward := func(next http.RoundTripper) http.Handler {
		return &httputil.ReverseProxy{
			Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(o.Traffic.watcher.Server) },
			Transport: o.Traffic.Operator(o.Disturb...)(next), ErrorLog: silent, BufferPool: buffers,
		}
	}
	watches, exchanges := forward(shared), forward(single)
	if o.Containers != nil {
		exchanges = containerHandler{Containers: o.Containers, traffic: o.Traffic, api: single, next: exchanges}
	}
	serving, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	p := &Server{URL: "https://" + listener.Addr().String(), hangUp: hangUp, server: &http.Server{
		BaseContext: func(net.Listener) context.Context { return serving },
		TLSConfig:   &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12},
		Protocols:   new(http.Protocols),
		ErrorLog:    silent, ReadHeaderTimeout: time.Minute,
		Handler: o.Admit.guard(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Query().Has("watch") && r.Header.Get("Upgrade") == "" {
				watches.ServeHTTP(w, r)
			} else {
				exchanges.ServeHTTP(w, r)
			}
		})),
	}}
	p.server.Protocols.SetHTTP1(true)
	go func() { _ = p.server.ServeTLS(listener, "", "") }()
	return p, nil
}

// Close ends all connections.
func (p *Server) Close() {
	p.hangUp()
	_ = p.server.Close()
}

type bufferPool struct{ pool sync.Pool }

func (b *bufferPool) Get() []byte {
	if buffer, ok := b.pool.Get().(*[]byte); ok {
		return *buffer
	}
	return make([]byte, 32<<10)
}

func (b *bufferPool) Put(buffer []byte) { b.pool.Put(&buffer) }
