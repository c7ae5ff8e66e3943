// Package proxy follows requests to the API server, which show what no watch can: writes that were
// refused or changed nothing.
//
// A request passes along a chain of links: those that disturb it, [Traffic.Record], and the transport
// that forwards it. A [Server] puts another process's requests through such a chain.
package proxy

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/settle-harness/settle/harness/trace"
)

// Request is an HTTP request as the API server will understand it.
type Request struct {
	*http.Request

	// Sequence numbers the operator's requests in the order of their arrival. It is 0 for settle's own.
	Sequence          uint64
	Verb, Subresource string
	Resource          schema.GroupResource
	// Object is zero for what is not stored, such as a TokenReview.
	Object trace.Ref
	// Outcome is set once a write has been answered.
	Outcome trace.Outcome

	dryRun bool
}

// Writes reports whether the request asks to change a stored object.
func (r *Request) Writes() bool { return r.Method != http.MethodGet && r.Object.Kind != "" }

func (r *Request) byOperator() bool { return r.Sequence > 0 }

// manager returns the field manager under which the API server files a write.
func (r *Request) manager() string {
	agent, _, _ := strings.Cut(r.UserAgent(), "/")
	return cmp.Or(r.URL.Query().Get("fieldManager"), agent)
}

// Handler answers a request.
type Handler func(*Request) (*http.Response, error)

// Link is one stage of a chain. It may delay a request, answer it itself, or pass it on to next.
type Link func(next Handler) Handler

// Operator returns a wrapper for the operator's transport, which passes each request through the
// disturbing links in order, records it, and forwards it.
func (t *Traffic) Operator(disturb ...Link) func(http.RoundTripper) http.RoundTripper {
	return func(forward http.RoundTripper) http.RoundTripper {
		return t.newChain(forward, func() uint64 { return t.sequence.Add(1) }, disturb)
	}
}

// Own wraps the transport of one of settle's own clients, whose requests are waited for but not recorded.
func (t *Traffic) Own(forward http.RoundTripper) http.RoundTripper {
	return t.newChain(forward, func() uint64 { return 0 }, nil)
}

type chain struct {
	traffic  *Traffic
	sequence func() uint64
	handle   Handler
	forward  http.RoundTripper
}

func (t *Traffic) newChain(forward http.RoundTripper, sequence func() uint64, disturb []Link) *chain {
	handle := t.Record(func(r *Request) (*http.Response, error) { return forward.RoundTrip(r.Request) })
	for _, link := range slices.Backward(disturb) {
		handle = link(handle)
	}
	return &chain{traffic: t, sequence: sequence, handle: handle, forward: forward}
}

var (
	requestInfo = request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}
	streaming   = sets.New("log", "exec", "attach", "portforward", "proxy")
)

// RoundTrip implements [http.RoundTripper].
func (c *chain) RoundTrip(r *http.Request) (*http.Response, error) {
	watcher := c.traffic.watcher
	local, address := *r, *r.URL
	address.Path = strings.TrimPrefix(address.Path, strings.TrimSuffix(watcher.Server.Path, "/"))
	local.URL = &address
	info, err := requestInfo.NewRequestInfo(&local)
	if err != nil || streaming.Has(info.Subresource) {
		return c.forward.RoundTrip(r)
	}
	parsed := &Request{
		Request: r, Sequence: c.sequence(), Verb: info.Verb, Subresource: info.Subresource,
		Resource: schema.GroupResource{Group: info.APIGroup, Resource: info.Resource},
	}
	if parsed.Resource.Group == "events.k8s.io" {
		parsed.Resource.Group = ""
	}
	if resource, ok := watcher.Catalog.Served(parsed.Resource); ok && info.Subresource != "token" {
		parsed.Object = resource.Ref(info.Namespace, info.Name)
	}
	return c.handle(parsed)
}
