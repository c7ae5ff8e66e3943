package disturb

import (
	"io"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/settle-harness/settle/harness/internal/proxy"
	"github.com/settle-harness/settle/harness/trace"
)

const (
	// catchUp is how long the operator is given for the events that were held back.
	catchUp = 120 * time.Millisecond
	// relistPatience covers the backoff of an informer whose watch has expired.
	relistPatience = 5 * time.Second
)

// hold is the state of a disturbance of watches.
type hold struct {
	released   chan struct{}
	releasedAt time.Time
	// expiring counts the streams that were cut, and whose next watch is to be told that it has expired.
	expiring int
	// relisting means that the operator has yet to list the kind again.
	relisting bool
	over      bool
	// version holds, for a stale list, the resourceVersion to list each kind at.
	version map[trace.Ref]string
}

func (h *hold) release() {
	if h.releasedAt.IsZero() {
		h.releasedAt = time.Now()
		close(h.released)
	}
}

func (r *rule) holds() bool { return r.Kind.Part() == trace.Lag && r.fired && !r.hold.over }

// Holding reports whether events are held back, and whether that is behind a stale list.
func (in *Injector) Holding() (holding, stale bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, r := range in.rules {
		if r.holds() && r.hold.releasedAt.IsZero() {
			holding, stale = true, stale || r.Kind.Restarts()
		}
	}
	return holding, stale
}

// Release lets go of the events that are held back.
func (in *Injector) Release() {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, r := range in.rules {
		if r.holds() && r.hold.releasedAt.IsZero() {
			r.hold.relisting = r.Kind == trace.MissStates
			r.hold.release()
		}
	}
}

// CatchUp records the end of each hold that the operator has had the time to get over.
func (in *Injector) CatchUp() {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, r := range in.rules {
		patience := catchUp
		if r.hold.relisting {
			patience = relistPatience
		}
		if r.holds() && !r.hold.releasedAt.IsZero() && time.Since(r.hold.releasedAt) >= patience {
			r.hold.over = true
			in.announce(r, trace.Released, trace.Ref{})
		}
	}
}

// watch opens a watch whose events can be held back later.
func (in *Injector) watch(r *proxy.Request, next proxy.Handler) (*http.Response, error) {
	lists := r.URL.Query().Get("sendInitialEvents") == "true"
	if lists {
		in.relisted(r.Object)
	} else if in.expires(r.Object) {
		expired := status(apierrors.NewResourceExpired("too old resource version"))
		return answer(r, http.StatusOK, &metav1.WatchEvent{Type: string(watch.Error), Object: runtime.RawExtension{Object: expired}}), nil
	}
	response, err := next(r)
	if err != nil || response.StatusCode >= http.StatusMultipleChoices {
		return response, err
	}
	held := &stream{ReadCloser: response.Body, injector: in, kind: r.Object, closed: r.Context().Done()}
	if lists {
		held.listed = time.Now()
	}
	connection, upgraded := response.Body.(io.Writer)
	response.Body, held.upgraded = held, upgraded
	if upgraded {
		response.Body = webSocket{stream: held, Writer: connection}
	}
	return response, nil
}

// expires reports whether a watch resumes a stream that was cut.
func (in *Injector) expires(kind trace.Ref) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, r := range in.rules {
		if r.hold.expiring > 0 && namesKind(r.Object.Kind, kind) {
			r.hold.expiring--
			return true
		}
	}
	return false
}

// relisted notes that the operator lists a kind.
func (in *Injector) relisted(kind trace.Ref) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, r := range in.rules {
		if r.hold.relisting && namesKind(r.Object.Kind, kind) {
			r.hold.relisting, r.hold.expiring, r.hold.releasedAt = false, 0, time.Now()
		}
	}
}

// holder returns the rule that holds back what has just arrived on a stream, or nil.
func (in *Injector) holder(s *stream) *rule {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, r := range in.rules {
		applies := r.Kind == trace.HoldWatch || r.Kind == trace.MissStates && !s.upgraded || r.Kind.Restarts() && r.fired
		// An informer that starts within the step gets its first objects, or it would only hang.
		starting := s.listed.After(r.armed) && time.Since(s.listed) < catchUp
		if !applies || starting || !r.hold.releasedAt.IsZero() || !namesKind(r.Object.Kind, s.kind) {
			continue
		}
		if !r.fired {
			in.announce(r, trace.Held, s.kind)
		}
		if r.Kind == trace.MissStates {
			r.hold.expiring++
		}
		return r
	}
	return nil
}

// stream is the body of a watch. It is held as a whole, so its events keep their order.
type stream struct {
	io.ReadCloser

	injector *Injector
	kind     trace.Ref
	closed   <-chan struct{}
	// listed is when it began, if it starts with the objects that exist.
	listed   time.Time
	upgraded bool
}

// webSocket is a stream that the client writes to as well.
type webSocket struct {
	*stream
	io.Writer
}

func (s *stream) Read(p []byte) (int, error) {
	n, err := s.ReadCloser.Read(p)
	if n == 0 {
		return n, err
	}
	r := s.injector.holder(s)
	if r == nil {
		return n, err
	}
	select {
	case <-r.hold.released:
	case <-s.closed:
	}
	if r.Kind == trace.MissStates {
		return 0, io.EOF
	}
	return n, err
}
