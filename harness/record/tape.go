// Package record observes a cluster and appends what it sees to a trace.
//
// A [Watcher] follows stored changes. It delivers every change of a kind in the order in which the
// API server stored it, and says so with a [trace.Gap] whenever it cannot. A [Traffic] follows
// requests, which show what no watch can: writes that were refused or changed nothing. A [Proxy]
// puts another process's requests through it. Nothing here judges.
package record

import (
	"sync"
	"time"

	"github.com/settle-harness/settle/harness/trace"
)

// Tape stamps events with their time and hands them, one at a time, to whoever reads the trace.
type Tape struct {
	mu      sync.Mutex
	started time.Time
	readers []func(*trace.Event)
}

// NewTape returns a tape that begins with the header. Readers must not change an event.
func NewTape(header trace.Header, readers ...func(*trace.Event)) *Tape {
	header.Version, header.Started = trace.FormatVersion, time.Now()
	t := &Tape{started: header.Started, readers: readers}
	t.Append(trace.Event{Header: &header})
	return t
}

// Append adds an event.
func (t *Tape) Append(e trace.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	e.At = time.Since(t.started)
	for _, read := range t.readers {
		read(&e)
	}
}

// Pause runs f while no reader is being called, so that f can look at their state.
func (t *Tape) Pause(f func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	f()
}
