package record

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

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"

	"github.com/settle-harness/settle/harness/trace"
)

func init() {
	SetDefaultEventuallyTimeout(20 * time.Second)
	SetDefaultEventuallyPollingInterval(time.Millisecond)
}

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

// server plays an API server, and keeps the tape of a watcher on it.
type server struct {
	config *rest.Config
	// named answers every request within a namespace, which the watcher itself never makes.
	named http.HandlerFunc

	mu sync.Mutex
	// items and codes hold what a list of each resource gives, and from where its last watch began.
	items, from map[string]string
	codes       map[string]int
	feeds       map[string]chan string
	events      []trace.Event
	tape        *Tape
}

func newServer() *server {
	s := &server{items: map[string]string{}, from: map[string]string{}, codes: map[string]int{}, feeds: map[string]chan string{}}
	for _, resource := range []string{"configmaps", "secrets", "customresourcedefinitions", "widgets", "gadgets"} {
		s.feeds[resource] = make(chan string, 10)
	}
	listener := httptest.NewUnstartedServer(s)
	listener.EnableHTTP2 = true
	listener.StartTLS()
	DeferCleanup(func() { listener.CloseClientConnections(); listener.Close() })
	s.config = &rest.Config{Host: listener.URL, BearerToken: "admin", TLSClientConfig: rest.TLSClientConfig{Insecure: true}}
	return s
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	resource := path.Base(r.URL.Path)
	var items string
	var code int
	s.locked(func() { items, code = s.items[resource], s.codes[resource] })
	switch {
	case discoveryPages[r.URL.Path] != "":
		_, _ = io.WriteString(w, discoveryPages[r.URL.Path])
	case strings.Contains(r.URL.Path, "/namespaces/"):
		s.named(w, r)
	case code != 0:
		w.WriteHeader(code)
	case !r.URL.Query().Has("watch"):
		_, _ = fmt.Fprintf(w, `{"metadata":{"resourceVersion":"10"},"items":[%s]}`, items)
	default:
		s.locked(func() { s.from[resource] = r.URL.Query().Get("resourceVersion") })
		feed(w, r, s.feeds[resource])
	}
}

// feed streams lines until an empty one, or an error event.
func feed(w http.ResponseWriter, r *http.Request, lines <-chan string) {
	for http.NewResponseController(w).Flush() == nil {
		select {
		case <-r.Context().Done():
			return
		case line := <-lines:
			if _, _ = io.WriteString(w, line); line == "" || line == expired {
				return
			}
		}
	}
}

const expired = `{"type":"ERROR","object":{"code":410}}`

func (s *server) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *server) send(resource, kind, object string) {
	s.feeds[resource] <- `{"type":"` + kind + `","object":` + object + "}\n"
}

func (s *server) watch(ctx context.Context) *Watcher {
	s.tape = NewTape(trace.Header{}, func(e *trace.Event) { s.locked(func() { s.events = append(s.events, *e) }) })
	w, err := Watch(ctx, s.config, s.tape, WatchOptions{})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(w.Stop)
	return w
}

// taped returns the tape in brief.
func (s *server) taped() (lines []string) {
	s.tape.Pause(func() {})
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.events {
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

func objectJSON(name string, version int) string {
	return fmt.Sprintf(`{"metadata":{"name":%q,"namespace":"ns","uid":%[1]q,"resourceVersion":"%d"},"data":{"v":"%[2]d"}}`, name, version)
}
