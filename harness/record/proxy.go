package record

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
)

// Proxy stands between the operator and the API server, on loopback. It adds no credential of its
// own, so a client can do through it only what its own token allows.
type Proxy struct {
	// URL is where it listens.
	URL string

	server *http.Server
}

// NewProxy starts a proxy to the API server of config, serving the given PEM certificate and key.
func NewProxy(ctx context.Context, config *rest.Config, traffic *Traffic, cert, key []byte) (*Proxy, error) {
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return nil, err
	}
	config = rest.AnonymousClientConfig(config)
	config.DisableCompression, config.UserAgent = true, ""
	// For one exchange HTTP/1.1 costs both ends less than HTTP/2, and only it can be upgraded. Watches
	// are many and last long, so they share an HTTP/2 connection to the API server.
	shared, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	config.NextProtos = []string{"http/1.1"}
	single, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}

	silent := log.New(io.Discard, "", 0) // A client that is killed mid-request is routine here.
	buffers := &bufferPool{}
	forward := func(next http.RoundTripper) http.Handler {
		return &httputil.ReverseProxy{
			Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(traffic.watcher.server) },
			Transport: &transport{Traffic: traffic, next: next, operator: true}, ErrorLog: silent, BufferPool: buffers,
		}
	}
	watches, exchanges := forward(shared), forward(single)
	p := &Proxy{URL: "https://" + listener.Addr().String(), server: &http.Server{
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12},
		Protocols: new(http.Protocols),
		ErrorLog:  silent, ReadHeaderTimeout: time.Minute,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Query().Has("watch") && r.Header.Get("Upgrade") == "" {
				watches.ServeHTTP(w, r)
			} else {
				exchanges.ServeHTTP(w, r)
			}
		}),
	}}
	p.server.Protocols.SetHTTP1(true)
	go func() { _ = p.server.ServeTLS(listener, "", "") }()
	return p, nil
}

// Close ends all connections.
func (p *Proxy) Close() { _ = p.server.Close() }

type bufferPool struct{ pool sync.Pool }

func (b *bufferPool) Get() []byte {
	if buffer, ok := b.pool.Get().(*[]byte); ok {
		return *buffer
	}
	return make([]byte, 32<<10)
}

func (b *bufferPool) Put(buffer []byte) { b.pool.Put(&buffer) }
