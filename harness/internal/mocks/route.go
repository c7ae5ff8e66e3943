package mocks

import (
	"cmp"
	"io"
	"net/http"
	"net/http/httputil"
	"strconv"

	"github.com/settle-harness/settle/harness/internal/proxy"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/internal/wildcard"
)

// route serves a request to the proxy. It dials nothing but mocks.
func (m *Mocks) route(w http.ResponseWriter, r *http.Request) {
	ref, inCluster := m.options.Resolve(r.Context(), r.URL.Hostname())
	mock := m.mockOf(ref, cmp.Or(r.URL.Port(), "80"))
	switch {
	case !inCluster:
		proxy.Refuse(w, "settle has no mock for this host")
	case mock == nil:
		proxy.Refuse(w, trace.NothingRuns+ref.String())
	case r.Method == http.MethodConnect:
		tunnel(w, r, mock)
	default:
		forward := httputil.ReverseProxy{
			Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.Host = mock.port.Address() },
			Transport: &http.Transport{DisableKeepAlives: true, DisableCompression: true}, ErrorLog: silent,
		}
		forward.ServeHTTP(w, r)
	}
}

func (m *Mocks) mockOf(ref trace.Ref, port string) *process {
	for _, p := range m.processes {
		takesPort := p.Port == 0 || strconv.Itoa(p.Port) == port
		if takesPort && ref.Is("", "Service") && wildcard.MatchName(p.Service, ref.Namespace, ref.Name) {
			return p
		}
	}
	return nil
}

func tunnel(w http.ResponseWriter, r *http.Request, mock *process) {
	far, err := mock.dial(r.Context())
	if err != nil {
		proxy.Refuse(w, "the mock does not listen")
		return
	}
	defer func() { _ = far.Close() }()
	near, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer func() { _ = near.Close() }()
	_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(far, buffered)
		_ = far.Close()
	}()
	_, _ = io.Copy(near, far)
}
