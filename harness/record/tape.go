// Package record holds what decides the content of a recording: its [Scope], the [Secrets] that are kept
// out of it, and the [Tape] and [File] that it is written to. Nothing here judges.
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

	// queued holds the events of [Tape.Queue] that the readers have yet to get.
	queueLock sync.Mutex
	queued    []trace.Event
}

// NewTape returns a tape that begins with the header, whose thresholds are the defaults unless it has
// its own. Readers must not change an event.
func NewTape(header trace.Header, readers ...func(*trace.Event)) *Tape {
	header.Version, header.Started = trace.FormatVersion, time.Now()
	header.Thresholds = header.Thresholds.OrDefault()
	t := &Tape{started: header.Started, readers: readers}
	t.Append(trace.Event{Header: &header})
	return t
}

// Append adds an event.
func (t *Tape) Append(e trace.Event) { t.Pause(func() { t.deliver(&e) }) }

// Queue adds an event without waiting for the readers. They get it before any event that is added
// later, and before any [Tape.Pause] that begins later.
func (t *Tape) Queue(e trace.Event) {
	t.queueLock.Lock()
	defer t.queueLock.Unlock()
	t.queued = append(t.queued, e)
	if len(t.queued) == 1 {
		go t.Pause(func() {})
	}
}

// Pause runs f while no reader is being called, so that f can look at their state.
func (t *Tape) Pause(f func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.queueLock.Lock()
	queued := t.queued
	t.queued = nil
	t.queueLock.Unlock()
	for i := range queued {
		t.deliver(&queued[i])
	}
	f()
}

func (t *Tape) deliver(e *trace.Event) {
	e.At = time.Since(t.started)
	for _, read := range t.readers {
		read(e)
	}
}
