// Package fakeapi plays an API server for the tests of the watcher and the proxy.
package fakeapi

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	"k8s.io/client-go/rest"

	"github.com/settle-harness/settle/harness/internal/watch"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
)

func init() {
	gomega.SetDefaultEventuallyTimeout(20 * time.Second)
	gomega.SetDefaultEventuallyPollingInterval(time.Millisecond)
}

// Telltale is a value to plant in a Secret.
const Telltale = "hunter2-correct-horse"

const verbs = `"verbs":["list","watch"]`

var discoveryPages = map[string]string{
	"/api": `{"versions":["v1"]}`,
	"/apis": `{"groups":[{"name":"apiextensions.k8s.io","versions":[{"groupVersion":"apiextensions.k8s.io/v1","version":"v1"}]},
		{"name":"example.com","versions":[{"groupVersion":"example.com/v1","version":"v1"}]}]}`,
	"/api/v1": `{"groupVersion":"v1","resources":[{"name":"configmaps","kind":"ConfigMap","namespaced":true,` + verbs + `},
		{"name":"secrets","kind":"Secret","namespaced":true,` + verbs + `}]}`,
	"/apis/apiextensions.k8s.io/v1": `{"groupVersion":"apiextensions.k8s.io/v1",
		"resources":[{"name":"customresourcedefinitions","kind":"CustomResourceDefinition",` + verbs + `}]}`,
	"/apis/example.com/v1": `{"groupVersion":"example.com/v1","resources":[{"name":"widgets","kind":"Widget",` + verbs + `}]}`,
}

// Server plays an API server, and keeps the tape of a watcher on it.
type Server struct {
	Config *rest.Config
	// Named answers every request within a namespace, which the watcher itself never makes.
	Named http.HandlerFunc

	mu sync.Mutex
	// Items and Codes hold what a list of each resource gives, and From where its last watch began.
	Items, From map[string]string
	Codes       map[string]int
	Feeds       map[string]chan string
	Events      []trace.Event
	tape        *record.Tape
}

// New starts a server for the length of a spec.
func New() *Server {
	s := &Server{Items: map[string]string{}, From: map[string]string{}, Codes: map[string]int{}, Feeds: map[string]chan string{}}
	for _, resource := range []string{"configmaps", "secrets", "customresourcedefinitions", "widgets", "gadgets"} {
		s.Feeds[resource] = make(chan string, 10)
	}
	listener := httptest.NewUnstartedServer(s)
	listener.EnableHTTP2 = true
	listener.StartTLS()
	ginkgo.DeferCleanup(func() { listener.CloseClientConnections(); listener.Close() })
	s.Config = &rest.Config{Host: listener.URL, BearerToken: "admin", TLSClientConfig: rest.TLSClientConfig{Insecure: true}}
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	resource := path.Base(r.URL.Path)
	var items string
	var code int
	s.Locked(func() { items, code = s.Items[resource], s.Codes[resource] })
	switch {
	case discoveryPages[r.URL.Path] != "":
		_, _ = io.WriteString(w, discoveryPages[r.URL.Path])
	case strings.Contains(r.URL.Path, "/namespaces/"):
		s.Named(w, r)
	case code != 0:
		w.WriteHeader(code)
	case !r.URL.Query().Has("watch"):
		_, _ = fmt.Fprintf(w, `{"metadata":{"resourceVersion":"10"},"items":[%s]}`, items)
	default:
		s.Locked(func() { s.From[resource] = r.URL.Query().Get("resourceVersion") })
		Feed(w, r, s.Feeds[resource])
	}
}

// Feed streams lines until an empty one, or an error event.
func Feed(w http.ResponseWriter, r *http.Request, lines <-chan string) {
	for http.NewResponseController(w).Flush() == nil {
		select {
		case <-r.Context().Done():
			return
		case line := <-lines:
			if _, _ = io.WriteString(w, line); line == "" || line == Expired {
				return
			}
		}
	}
}

// Expired ends a watch as too old.
const Expired = `{"type":"ERROR","object":{"code":410}}`

// Locked runs do while the server's fields do not change.
func (s *Server) Locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// Send delivers an event to the watch on a resource.
func (s *Server) Send(resource, kind, object string) {
	s.Feeds[resource] <- `{"type":"` + kind + `","object":` + object + "}\n"
}

// Watch starts a watcher on the server.
func (s *Server) Watch(ctx context.Context, options watch.Options) *watch.Watcher {
	s.tape = record.NewTape(trace.Header{}, func(e *trace.Event) { s.Locked(func() { s.Events = append(s.Events, *e) }) })
	w, err := watch.Start(ctx, s.Config, s.tape, options)
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	ginkgo.DeferCleanup(w.Stop)
	return w
}

// Taped returns the tape in brief.
func (s *Server) Taped() (lines []string) {
	s.tape.Pause(func() {})
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.Events {
		switch {
		case e.Change != nil:
			lines = append(lines, fmt.Sprint(e.Change.Op, " ", e.Change.Object.Name))
		case e.Request != nil:
			lines = append(lines, strings.TrimSpace(fmt.Sprint(e.Request.Verb, " ", e.Request.Outcome, " ", e.Request.Message)))
		case e.Gap != nil:
			lines = append(lines, "gap "+e.Gap.Resource)
		case e.Unchecked != nil:
			lines = append(lines, "unchecked "+e.Unchecked.What)
		}
	}
	return lines
}

// Object returns the JSON of an object at a version.
func Object(name string, version int) string {
	return fmt.Sprintf(`{"metadata":{"name":%q,"namespace":"ns","uid":%[1]q,"resourceVersion":"%d"},"data":{"v":"%[2]d"}}`, name, version)
}
