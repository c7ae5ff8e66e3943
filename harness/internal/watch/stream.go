package watch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/settle-harness/settle/harness/cluster/catalog"
	"github.com/settle-harness/settle/harness/internal/poll"
	"github.com/settle-harness/settle/harness/trace"
)

const (
	pageSize = "500"
	// giveUpAfter is how long the API server may fail to list a kind before that is called a gap.
	giveUpAfter = 3 * time.Second
	// redefineWindow is how long after a change of its CRD a watch may expire without being a gap.
	redefineWindow = 30 * time.Second
)

// stream lists and watches one resource. It speaks HTTP itself because client-go's informers skip
// intermediate states and wait a second or more before they reconnect.
type stream struct {
	watcher   *Watcher
	namespace string
	ctx       context.Context //nolint:containedctx // It ends with the CRD, from another goroutine.
	cancel    context.CancelFunc
	// aggregated holds the ClusterRoles that have had an aggregation rule. Only the stream's own goroutine uses it.
	aggregated map[trace.Ref]bool

	mu       sync.Mutex
	resource catalog.Resource
	// hangUp ends the current connection.
	hangUp  context.CancelFunc
	objects map[trace.Ref]*stored
	// version is the resourceVersion seen, and wanted the highest that is known to have been written.
	version, wanted uint64
	deleting        map[trace.Ref]string
	// connected is true while changes arrive; excused while nothing should wait for them.
	connected, excused, forbidden bool
	// gap is set for as long as the kind cannot be read.
	gap *trace.Gap
	// listed is true after the first list, and relist when the next connection needs another.
	listed, relist bool
	// redefined is when the CRD last changed, which ends the watches on its kind soon after.
	redefined time.Time
}

// statusError is an answer other than 200.
type statusError struct {
	code    int
	message string
}

func (e *statusError) Error() string { return fmt.Sprintf("%d %s", e.code, e.message) }

func newStream(w *Watcher, resource catalog.Resource, namespace string) *stream {
	s := &stream{
		watcher: w, resource: resource, namespace: namespace, relist: true, listed: w.started, hangUp: func() {},
		objects: map[trace.Ref]*stored{}, deleting: map[trace.Ref]string{}, aggregated: map[trace.Ref]bool{},
	}
	if w.started {
		s.redefined = time.Now() // Its CRD is new.
	}
	s.ctx, s.cancel = context.WithCancel(w.ctx)
	return s
}

func (s *stream) run() {
	var failingSince time.Time
	for delay := time.Millisecond; s.ctx.Err() == nil; delay = min(2*delay, time.Second) {
		began := time.Now()
		err := s.connect()
		s.mu.Lock()
		if s.connected || failingSince.IsZero() {
			failingSince = time.Now()
		}
		if s.connected && time.Since(began) > delay {
			delay = time.Millisecond
		}
		s.connected = false
		if status := (*statusError)(nil); errors.As(err, &status) && s.ctx.Err() == nil {
			s.failed(status, time.Since(failingSince))
		}
		s.mu.Unlock()
		_ = poll.Sleep(s.ctx, delay) // The loop ends with the context.
	}
}

// failed decides what a refusal means. The lock is held.
func (s *stream) failed(status *statusError, failing time.Duration) {
	name := s.resource.GroupResource().String()
	switch {
	case status.code == http.StatusGone:
		if time.Since(s.redefined) > redefineWindow && !s.relist {
			s.watcher.Tape.Append(trace.Event{Gap: &trace.Gap{Resource: name, Reason: "the watch expired"}})
		}
		s.relist = true
	case s.excused:
	case (status.code == http.StatusForbidden || status.code == http.StatusBadRequest) && s.version == 0:
		if s.namespace != "" {
			name += " in " + s.namespace
		}
		why := ": not allowed to list and watch"
		if status.code == http.StatusBadRequest {
			why = ": " + status.message
		}
		s.excused, s.forbidden = true, true
		s.watcher.Tape.Append(trace.Event{Unchecked: &trace.Unchecked{What: name + why}})
	case failing > giveUpAfter && status.code != http.StatusTooManyRequests:
		s.excused, s.relist, s.gap = true, true, &trace.Gap{Resource: name, Reason: status.Error()}
		s.watcher.Tape.Append(trace.Event{Gap: s.gap})
	}
}

func (s *stream) connect() error {
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	s.mu.Lock()
	s.hangUp = cancel
	relist := s.relist
	s.mu.Unlock()
	if relist {
		if err := s.list(ctx); err != nil {
			return err
		}
	}
	return s.watch(ctx)
}

func (s *stream) get(ctx context.Context, query url.Values) (io.ReadCloser, error) {
	s.mu.Lock()
	resource := s.resource
	s.mu.Unlock()
	target := s.watcher.Server.JoinPath("apis", resource.Group, resource.Version)
	if resource.Group == "" {
		target = s.watcher.Server.JoinPath("api", resource.Version)
	}
	if s.namespace != "" {
		target = target.JoinPath("namespaces", s.namespace)
	}
	target = target.JoinPath(resource.Resource)
	query.Set("labelSelector", s.watcher.LabelSelector)
	query.Set("fieldSelector", s.watcher.FieldSelector)
	target.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	response, err := s.watcher.client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		defer func() { _ = response.Body.Close() }()
		body, _ := io.ReadAll(response.Body)
		return nil, &statusError{code: response.StatusCode, message: gjson.GetBytes(body, "message").Str}
	}
	return response.Body, nil
}

// list reads every object, and reports how they differ from what was known.
func (s *stream) list(ctx context.Context) error {
	present := map[trace.Ref]bool{}
	var version uint64
	for next := ""; ; {
		body, err := s.get(ctx, url.Values{"limit": {pageSize}, "continue": {next}})
		if err != nil {
			return err
		}
		data, err := io.ReadAll(body)
		if err = errors.Join(err, body.Close()); err != nil {
			return err
		}
		page := gjson.ParseBytes(data)
		for _, item := range page.Get("items").Array() {
			present[s.observe(item, false)] = true
		}
		version = page.Get("metadata.resourceVersion").Uint()
		if next = page.Get("metadata.continue").Str; next == "" {
			break
		}
	}
	s.forgetAllBut(present)
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() == nil {
		s.version, s.relist = version, false
	}
	return nil
}

func (s *stream) watch(ctx context.Context) error {
	s.mu.Lock()
	from := strconv.FormatUint(s.version, 10)
	s.mu.Unlock()
	body, err := s.get(ctx, url.Values{
		"watch": {"true"}, "resourceVersion": {from}, "allowWatchBookmarks": {"true"}, "timeoutSeconds": {"604800"},
	})
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	s.mu.Lock()
	s.connected, s.listed, s.excused, s.forbidden, s.gap = true, true, false, false, nil
	s.mu.Unlock()

	decoder := jsontext.NewDecoder(body, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for {
		value, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		event := gjson.ParseBytes(value)
		kind, object := event.Get("type").Str, event.Get("object")
		if kind == "ERROR" {
			return &statusError{code: int(object.Get("code").Int()), message: object.Get("message").Str}
		}
		if kind != "BOOKMARK" {
			s.observe(object, kind == "DELETED")
		}
		s.mu.Lock()
		s.version = max(s.version, object.Get("metadata.resourceVersion").Uint())
		s.mu.Unlock()
	}
}

// redefine takes the resource as its CRD now has it, and reports whether another version is to be read.
func (s *stream) redefine(resource catalog.Resource, edited bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if edited {
		s.redefined = time.Now()
	}
	if s.resource == resource {
		return false
	}
	s.resource, s.relist = resource, true
	s.hangUp()
	return true
}

// end stops the stream of a kind that is no longer served.
func (s *stream) end() {
	s.cancel()
	s.forgetAllBut(nil)
}

// expect notes a write that the stream must deliver; uid is set if it was a deletion.
func (s *stream) expect(ref trace.Ref, version uint64, uid string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.wanted = max(s.wanted, version)
	if uid != "" {
		s.deleting[ref] = uid
	}
}

func (s *stream) behind() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.excused:
		return ""
	case !s.connected:
		return "the watch on " + s.resource.GroupResource().String() + " is not connected"
	case s.version < s.wanted:
		return "the watch on " + s.resource.GroupResource().String() + " lags"
	}
	for ref, uid := range s.deleting {
		if o := s.objects[ref]; o != nil && o.UID == uid && !o.Terminating {
			return "the watch on " + s.resource.GroupResource().String() + " lags"
		}
		delete(s.deleting, ref)
	}
	return ""
}

func (s *stream) isForbidden() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.forbidden
}
