package matchers

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"

	"github.com/settle-harness/settle/harness/trace"
)

// signs keeps the evidence that an operator's metrics would otherwise give: whether anything has
// happened, and whether a retry is to come.
type signs struct {
	mu     sync.Mutex
	events int
	// failed holds the latest write to each object, if it met a server error such as a webhook that is down.
	failed map[trace.Ref]*trace.Request
}

func newSigns() *signs { return &signs{failed: map[trace.Ref]*trace.Request{}} }

func (s *signs) note(e *trace.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case e.Change != nil && !e.Change.Object.Is("coordination.k8s.io", "Lease"):
		if s.events++; e.Change.Op == trace.Deleted {
			delete(s.failed, e.Change.Object)
		}
	case e.Request != nil:
		object := e.Request.Object
		if s.events++; e.Request.Code >= http.StatusInternalServerError && !object.Is("", "Event") {
			s.failed[object] = e.Request
			return
		}
		delete(s.failed, object)
		object.Name = "" // A failed creation under a generated name has none.
		delete(s.failed, object)
	}
}

// count rises with every change and every write.
func (s *signs) count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.events
}

// retrying names a write that the operator has yet to get through, or returns "".
func (s *signs) retrying() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.failed) == 0 {
		return ""
	}
	r := s.failed[slices.MinFunc(slices.Collect(maps.Keys(s.failed)), trace.Ref.Compare)]
	return fmt.Sprintf("a write to %s has not got through: %d %s", r.Object, r.Code, r.Message)
}

func (s *signs) reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.failed)
}
