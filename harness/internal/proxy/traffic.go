package proxy

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/settle-harness/settle/harness/internal/watch"
	"github.com/settle-harness/settle/harness/trace"
)

const (
	// syncPoll covers the 100 ms at which client-go asks whether a new informer has synced. Until
	// then its objects are in no queue.
	syncPoll = 120 * time.Millisecond
	// rewatchPatience covers an informer's first backoff, after the API server ended its watch.
	rewatchPatience = 2 * time.Second
)

// Traffic follows the requests of the operator and of settle itself, so that it can tell when none
// is in flight and the watcher has seen what they wrote. Only the operator's go on the tape.
type Traffic struct {
	// OnCreated, if set before the first request, is told the UID of each object that is created.
	OnCreated func(uid string)

	watcher  *watch.Watcher
	inFlight atomic.Int64
	count    atomic.Uint64
	sequence atomic.Uint64

	mu sync.Mutex
	// answered holds the resourceVersion of the latest answer about each object.
	answered map[trace.Ref]uint64
	created  map[string]bool
	// forbidden holds the kinds and objects that the operator was not allowed to read.
	forbidden map[trace.Ref]bool
	reads     map[schema.GroupResource]*reads
	lastWatch time.Time
}

// reads is how the running operator has read one resource.
type reads struct {
	watched bool
	open    int
	// cut is when the API server ended the last open watch.
	cut time.Time
}

// NewTraffic returns a Traffic that reports to the watcher's tape.
func NewTraffic(watcher *watch.Watcher) *Traffic {
	return &Traffic{
		watcher: watcher, answered: map[trace.Ref]uint64{}, created: map[string]bool{},
		forbidden: map[trace.Ref]bool{}, reads: map[schema.GroupResource]*reads{},
	}
}

// Count rises with every request, and with every delivery to one of the operator's watches.
func (t *Traffic) Count() uint64 { return t.count.Load() }

// Draining names a request in flight or a write that the watcher has not seen, or returns "".
func (t *Traffic) Draining() string {
	if t.inFlight.Load() > 0 {
		return "a request is in flight"
	}
	return t.watcher.Behind()
}

// Busy is like [Traffic.Draining], and also names the operator's watches that are not yet delivering.
func (t *Traffic) Busy() string {
	if why := t.Draining(); why != "" {
		return why
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(t.lastWatch) < syncPoll {
		return "the operator is filling its caches"
	}
	for resource, r := range t.reads {
		if _, served := t.watcher.Catalog.Served(resource); served && r.open == 0 && time.Since(r.cut) < rewatchPatience {
			return "the operator's watch on " + resource.String() + " is reconnecting"
		}
	}
	return ""
}

// Restarted forgets what the operator has read, because another process takes its place.
func (t *Traffic) Restarted() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reads, t.answered = map[schema.GroupResource]*reads{}, map[trace.Ref]uint64{}
}

// Reads reports whether the running operator has read the resource in any way, and by watching.
func (t *Traffic) Reads(resource schema.GroupResource) (read, watched bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.reads[resource]
	return r != nil, r != nil && r.watched
}

// ReadsAny reports whether the running operator has read anything.
func (t *Traffic) ReadsAny() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.reads) > 0
}

// Created reports whether one of the requests created the object with that UID.
func (t *Traffic) Created(uid string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.created[uid]
}

// Record is the link that follows requests.
func (t *Traffic) Record(next Handler) Handler {
	return func(r *Request) (*http.Response, error) {
		reviewing := strings.HasSuffix(r.Resource.Resource, "reviews") // Scraping secure metrics causes these.
		if r.byOperator() && r.Method != http.MethodGet {
			t.watcher.OperatorWrites(r.manager())
		}
		switch watching := r.Verb == "watch"; {
		case r.Writes():
			return t.write(r, next)
		case reviewing, r.Object.Routine() && !watching, !r.byOperator() && watching:
			return next(r)
		}
		return t.read(r, next)
	}
}

// begin counts a request as in flight until the returned function is called, once or more.
func (t *Traffic) begin() (end func()) {
	t.inFlight.Add(1)
	return sync.OnceFunc(func() {
		t.count.Add(1)
		t.inFlight.Add(-1)
	})
}
