package record

import (
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/settle-harness/settle/harness/trace"
)

// Operator wraps the transport of an operator that runs in this process, and so needs no [Proxy].
func (t *Traffic) Operator(next http.RoundTripper) http.RoundTripper {
	return &transport{Traffic: t, next: next, operator: true}
}

// Own wraps the transport of one of settle's own clients.
func (t *Traffic) Own(next http.RoundTripper) http.RoundTripper {
	return &transport{Traffic: t, next: next}
}

// transport follows the requests of one client.
type transport struct {
	*Traffic

	next     http.RoundTripper
	operator bool
}

var requestInfo = request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}

// call is one request, as the API server will understand it.
type call struct {
	*request.RequestInfo

	resource schema.GroupResource
	// ref is zero for what is not stored, such as a TokenReview.
	ref trace.Ref
	// routine marks leader election and Events, which go on in a cluster at rest.
	routine bool
}

func (t *transport) RoundTrip(r *http.Request) (*http.Response, error) {
	local := *r
	local.URL = copyWith(r.URL, func(u *url.URL) { u.Path = strings.TrimPrefix(u.Path, strings.TrimSuffix(t.watcher.server.Path, "/")) })
	info, err := requestInfo.NewRequestInfo(&local)
	if err != nil || streaming.Has(info.Subresource) {
		return t.next.RoundTrip(r)
	}
	c := call{RequestInfo: info, resource: schema.GroupResource{Group: info.APIGroup, Resource: info.Resource}}
	if c.resource.Group == "events.k8s.io" {
		c.resource.Group = ""
	}
	if resource, ok := t.watcher.Catalog.Served(c.resource); ok && info.Subresource != "token" {
		c.ref = resource.Ref(info.Namespace, info.Name)
	}
	c.routine = c.ref.Routine()
	reviewing := strings.HasSuffix(info.Resource, "reviews") // Scraping secure metrics causes these.
	if r.Method != http.MethodGet && c.ref.Kind != "" {
		return t.write(r, c)
	}
	if reviewing || c.routine && c.Verb != "watch" || !t.operator && c.Verb == "watch" {
		return t.next.RoundTrip(r)
	}
	return t.read(r, c)
}

var streaming = sets.New("log", "exec", "attach", "portforward", "proxy")

// begin counts a request as in flight until the returned function is called, once or more.
func (t *Traffic) begin() (end func()) {
	t.inFlight.Add(1)
	return sync.OnceFunc(func() {
		t.count.Add(1)
		t.inFlight.Add(-1)
	})
}

func (t *transport) read(r *http.Request, c call) (*http.Response, error) {
	end := t.begin()
	response, err := t.next.RoundTrip(r)
	if err != nil {
		end()
		return nil, err
	}
	body := &followedBody{ReadCloser: response.Body, onRead: func() {}, onClose: func(bool) { end() }}
	if t.operator && c.ref.Kind != "" {
		t.noteRead(response, c, body)
	}
	if c.Verb == "watch" && response.StatusCode == http.StatusOK {
		// A streaming list is in flight until its first bytes arrive; any other watch is not.
		if r.URL.Query().Get("sendInitialEvents") != "true" {
			end()
		}
		body.onRead = func() {
			if end(); !c.routine {
				t.count.Add(1)
			}
		}
	}
	response.Body = body
	return response, nil
}

// noteRead remembers what the operator reads, and records a read that it is not allowed.
func (t *transport) noteRead(response *http.Response, c call, body *followedBody) {
	ok := response.StatusCode == http.StatusOK || response.StatusCode == http.StatusNotFound
	record := &trace.Request{Verb: c.Verb, Object: c.ref, Code: response.StatusCode, Outcome: trace.NoOp}
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case response.StatusCode == http.StatusForbidden:
		t.forbidden[c.ref] = true
		record.Outcome, record.Message = trace.Refused, "the operator may not "+c.Verb+" "+c.resource.String()
		t.watcher.tape.Append(trace.Event{Request: record})
	case ok && t.forbidden[c.ref] && c.Verb != "list":
		delete(t.forbidden, c.ref)
		t.watcher.tape.Append(trace.Event{Request: record})
	}
	if !ok {
		return
	}
	seen := t.reads[c.resource]
	if seen == nil {
		seen = &reads{}
		t.reads[c.resource] = seen
	}
	if c.Verb != "watch" || response.StatusCode != http.StatusOK {
		return
	}
	seen.watched, seen.open, t.lastWatch = true, seen.open+1, time.Now()
	end := body.onClose
	body.onClose = func(byServer bool) {
		end(byServer)
		t.mu.Lock()
		defer t.mu.Unlock()
		if seen.open--; byServer {
			seen.cut = time.Now()
		}
	}
}

// followedBody reports the reading and closing of a response.
type followedBody struct {
	io.ReadCloser

	onRead      func()
	onClose     func(byServer bool)
	eof, closed atomic.Bool
}

func (b *followedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if n > 0 {
		b.onRead()
	}
	if errors.Is(err, io.EOF) {
		b.eof.Store(true)
	}
	return n, err
}

func (b *followedBody) Close() error {
	if !b.closed.Swap(true) {
		b.onClose(b.eof.Load())
	}
	return b.ReadCloser.Close()
}
