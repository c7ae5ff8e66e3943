// Package recording joins a tape, the judge that reads it and the file that stores it.
package recording

import (
	"fmt"

	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

// Options configures a [Recording].
type Options struct {
	Header    trace.Header
	EndStates *verdict.EndStates
	Secrets   *record.Secrets
	// Path is the trace file, or empty for none.
	Path string
	// Read, if set, gets every event too.
	Read func(*trace.Event)
}

// Recording is a trace that is judged as it is written. It is safe for concurrent use.
type Recording struct {
	Tape *record.Tape

	// The tape's lock guards the rest.
	judge  *verdict.Judge
	file   *record.File
	closed bool
}

// New starts a recording.
func New(o Options) (_ *Recording, err error) {
	r := &Recording{judge: verdict.NewJudge(o.EndStates)}
	if o.Path != "" {
		if r.file, err = record.Create(o.Path, o.Secrets); err != nil {
			return nil, fmt.Errorf("create the trace: %w", err)
		}
	}
	r.Tape = record.NewTape(o.Header, func(e *trace.Event) {
		if r.closed {
			return
		}
		r.judge.Observe(e)
		if r.file != nil {
			r.file.Append(e)
		}
		if o.Read != nil {
			o.Read(e)
		}
	})
	return r, nil
}

// Append adds an event. After [Recording.Close] it does nothing.
func (r *Recording) Append(e trace.Event) { r.Tape.Append(e) }

// Unchecked records a check that cannot be made.
func (r *Recording) Unchecked(what string) {
	r.Append(trace.Event{Unchecked: &trace.Unchecked{What: what}})
}

// Ask returns the judge's answer to a question, once it has had every event so far.
func Ask[T any](r *Recording, question func(*verdict.Judge) T) (answer T) {
	r.Tape.Pause(func() { answer = question(r.judge) })
	return answer
}

// Err returns the first failure to write the file.
func (r *Recording) Err() (err error) {
	r.Tape.Pause(func() {
		if r.file != nil {
			err = r.file.Err()
		}
	})
	return err
}

// Close finishes the file, and ends a scenario that is still open. It may be called again.
func (r *Recording) Close() (err error) {
	r.Tape.Pause(func() {
		if !r.closed && r.file != nil {
			err = r.file.Close()
		}
		r.closed = true
		r.judge.Finish()
	})
	return err
}
