package watch

import (
	"context"
	"slices"
	"sync"

	"github.com/settle-harness/settle/harness/trace"
)

// authors knows who made the writes that pass through settle. An object's managedFields do not tell
// who removed a field, nor who made an object without any.
type authors struct {
	mu sync.Mutex
	// sending holds the writes in flight.
	sending map[*authored]bool
	// stored holds, for each object, the writes that the watcher has yet to see.
	stored map[trace.Ref][]*authored
	// operators holds the field managers that the operator has used. It is nil unless all of the
	// operator's requests pass through settle.
	operators map[string]bool
}

// authored is one write. Version is set before answered is closed.
type authored struct {
	object   trace.Ref
	manager  string
	version  uint64
	answered chan struct{}
}

func newAuthors() *authors {
	return &authors{sending: map[*authored]bool{}, stored: map[trace.Ref][]*authored{}}
}

// Sign announces who is about to write to an object. The returned function must be called with the
// object's name and the resourceVersion that the write stored, or 0 if it stored none.
func (w *Watcher) Sign(ref trace.Ref, manager string) (answered func(name string, version uint64)) {
	a, write := w.authors, &authored{object: ref, manager: manager, answered: make(chan struct{})}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.sending[write] = true
	return func(name string, version uint64) {
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.sending, write)
		ref.Name, write.version = name, version
		if version != 0 {
			a.stored[ref] = append(a.stored[ref], write)
		}
		close(write.answered)
	}
}

// FollowOperator declares that every request of the operator passes through settle. A writer that was
// never passed to [Watcher.OperatorWrites] is then a peer.
func (w *Watcher) FollowOperator() {
	w.authors.mu.Lock()
	defer w.authors.mu.Unlock()
	w.authors.operators = map[string]bool{}
}

// OperatorWrites notes a field manager of the operator's, before the request is sent.
func (w *Watcher) OperatorWrites(manager string) {
	w.authors.mu.Lock()
	defer w.authors.mu.Unlock()
	if w.authors.operators != nil {
		w.authors.operators[manager] = true
	}
}

func (a *authors) followsOperator() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.operators != nil
}

// isStranger reports whether a field manager is known not to be the operator's.
func (a *authors) isStranger(manager string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.operators != nil && manager != "" && !a.operators[manager]
}

// of returns who stored a version of an object, if that write passed through settle. A watch can deliver
// a change before its answer arrives, so it waits for the writes in flight.
func (a *authors) of(ctx context.Context, ref trace.Ref, version uint64) (manager string, found bool) {
	for _, write := range a.candidates(ref) {
		select {
		case <-write.answered:
		case <-ctx.Done():
			return "", false
		}
		if write.version == version {
			return write.manager, true
		}
	}
	return "", false
}

// candidates returns the writes that may have stored an object's next version, the answered ones first.
func (a *authors) candidates(ref trace.Ref) []*authored {
	a.mu.Lock()
	defer a.mu.Unlock()
	writes, unnamed := slices.Clone(a.stored[ref]), ref
	unnamed.Name = ""
	for write := range a.sending {
		if write.object == ref || write.object == unnamed {
			writes = append(writes, write)
		}
	}
	return writes
}

// forget drops the writes to an object up to a version that the watcher has seen.
func (a *authors) forget(ref trace.Ref, seen uint64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.stored[ref] = slices.DeleteFunc(a.stored[ref], func(write *authored) bool { return write.version <= seen })
	if len(a.stored[ref]) == 0 {
		delete(a.stored, ref)
	}
}
