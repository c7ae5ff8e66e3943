// Package observe records and judges a cluster that somebody else drives. It joins a watcher, a
// judge and a trace file, for settle watch and for the matchers, and decides nothing itself.
//
// It sends nothing but GET requests, and what it returns holds no value of a Secret that it has seen.
package observe

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"time"

	"k8s.io/client-go/rest"

	"github.com/settle-harness/settle/harness/internal/watch"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

// ErrUnknownKind is wrapped by the error for a kind that the cluster does not serve.
var ErrUnknownKind = watch.ErrUnknownKind

// Options configures an [Observer].
type Options struct {
	// Scope limits what is watched. By default that is everything.
	Scope record.Scope
	// Header holds the rules to judge by.
	Header trace.Header
	// Trace is a file to record into. By default there is none.
	Trace string
	// Amend, if set, may change each event from the cluster before it is judged and stored. It gets
	// one event at a time.
	Amend func(*trace.Event)
}

// Observer follows one cluster. It is safe for concurrent use.
type Observer struct {
	// Watcher follows the stored changes.
	Watcher *watch.Watcher

	secrets *record.Secrets
	tape    *record.Tape

	// The tape's lock guards the rest.
	header  trace.Header
	judge   *verdict.Judge
	file    *record.File
	now     time.Duration
	gaps    []trace.Gap
	stopped bool
}

// Start returns once everything in scope has been listed. The context limits only that.
// Nothing is judged before [Observer.Begin].
func Start(ctx context.Context, config *rest.Config, options Options) (_ *Observer, err error) {
	o := &Observer{secrets: record.NewSecrets(), judge: verdict.NewJudge(new(verdict.EndStates))}
	o.secrets.Learn(config.BearerToken)
	o.secrets.Learn(config.Password)
	if options.Trace != "" {
		if o.file, err = record.Create(options.Trace, o.secrets); err != nil {
			return nil, fmt.Errorf("create the trace: %w", err)
		}
	}
	o.tape = record.NewTape(options.Header, o.read)
	// Amending on the way to the real tape keeps the verdict a function of the stored trace.
	raw := record.NewTape(options.Header, func(e *trace.Event) {
		if e.Header != nil {
			return
		}
		if options.Amend != nil {
			options.Amend(e)
		}
		o.tape.Append(*e)
	})

	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return readOnly{next} })
	if o.Watcher, err = watch.Start(ctx, config, raw, watch.Options{Scope: options.Scope, Secrets: o.secrets}); err != nil {
		if o.file != nil {
			err = errors.Join(err, o.file.Close(), os.Remove(options.Trace))
		}
		return nil, err
	}
	return o, nil
}

func (o *Observer) read(e *trace.Event) {
	if o.stopped {
		return
	}
	switch o.now = e.At; {
	case e.Header != nil:
		o.header = *e.Header
	case e.Gap != nil && !slices.Contains(o.gaps, *e.Gap):
		o.gaps = append(o.gaps, *e.Gap)
	}
	if o.judge.Observe(e); o.file != nil {
		o.file.Append(e)
	}
}

// Begin opens a scenario. It has a gap from the start if some kind cannot be read.
func (o *Observer) Begin(name string) {
	o.Append(trace.Event{Scenario: &trace.Scenario{Name: name}})
	o.Watcher.RepeatGaps()
}

// Append adds an event of the caller's own: a step, a sample, an end or a result. After
// [Observer.Stop] it does nothing.
func (o *Observer) Append(e trace.Event) { o.tape.Append(e) }

// Stop ends the watches and the trace, and returns the verdict on the whole. A scenario that is
// still open is inconclusive. It may be called again.
func (o *Observer) Stop() (recording verdict.Recording, err error) {
	o.Watcher.Stop()
	o.tape.Pause(func() {
		if !o.stopped && o.file != nil {
			err = o.file.Close()
		}
		o.stopped = true
		o.judge.Finish()
		recording = verdict.Recording{Header: o.header, Unchecked: o.secrets.ScrubAll(o.judge.Unchecked())}
		for _, scenario := range o.judge.Scenarios() {
			recording.Scenarios = append(recording.Scenarios, scenario.Scrubbed(o.secrets))
		}
	})
	return recording, err
}

// readOnly lets no request through that could change a cluster.
type readOnly struct{ next http.RoundTripper }

func (t readOnly) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method != http.MethodGet {
		return nil, fmt.Errorf("an observer only reads, so it does not send %s", r.Method)
	}
	return t.next.RoundTrip(r)
}
