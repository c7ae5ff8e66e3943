// Package observe records and judges a cluster that somebody else drives, for settle watch and for
// the matchers. It decides nothing itself.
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

	"github.com/settle-harness/settle/harness/internal/proxy"
	"github.com/settle-harness/settle/harness/internal/recording"
	"github.com/settle-harness/settle/harness/internal/wait"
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
	watcher   *watch.Watcher
	traffic   *proxy.Traffic
	secrets   *record.Secrets
	recording *recording.Recording
	timers    wait.Timers
	bounds    trace.Bounds

	// The recording's lock guards the rest.
	header trace.Header
	now    time.Duration
	gaps   []trace.Gap
}

// Start returns once everything in scope has been listed. The context limits only that.
// Nothing is judged before [Observer.Begin].
func Start(ctx context.Context, config *rest.Config, options Options) (_ *Observer, err error) {
	o := &Observer{secrets: record.NewSecrets(), bounds: options.Header.Bounds}
	o.secrets.Learn(config.BearerToken)
	o.secrets.Learn(config.Password)
	o.secrets.LearnEnvironment(os.Environ())
	o.recording, err = recording.New(recording.Options{
		Header: options.Header, EndStates: new(verdict.EndStates), Secrets: o.secrets, Path: options.Trace, Read: o.read,
	})
	if err != nil {
		return nil, err
	}
	// Amending on the way to the real tape keeps the verdict a function of the stored trace.
	raw := record.NewTape(options.Header, func(e *trace.Event) {
		if e.Header != nil {
			return
		}
		if options.Amend != nil {
			options.Amend(e)
		}
		o.recording.Append(*e)
	})
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return readOnly{next} })
	if o.watcher, err = watch.Start(ctx, config, raw, watch.Options{Scope: options.Scope, Secrets: o.secrets}); err != nil {
		if options.Trace != "" {
			err = errors.Join(err, o.recording.Close(), os.Remove(options.Trace))
		}
		return nil, err
	}
	o.traffic = proxy.NewTraffic(o.watcher)
	return o, nil
}

func (o *Observer) read(e *trace.Event) {
	o.now = e.At
	switch {
	case e.Header != nil:
		o.header = *e.Header
	case e.Gap != nil && !slices.Contains(o.gaps, *e.Gap):
		o.gaps = append(o.gaps, *e.Gap)
	}
}

// Begin opens a scenario. It has a gap from the start if some kind cannot be read.
func (o *Observer) Begin(name string) {
	o.Append(trace.Event{Scenario: &trace.Scenario{Name: name}})
	o.watcher.RepeatGaps()
}

// Append adds an event of the caller's own: a step, an end or a result. After [Observer.Stop] it does nothing.
func (o *Observer) Append(e trace.Event) { o.recording.Append(e) }

// Operator wraps the transport of an operator in this process, so that its requests are recorded.
func (o *Observer) Operator(next http.RoundTripper) http.RoundTripper {
	return o.traffic.Operator()(next)
}

// Stop ends the watches and the trace, and returns the verdict on the whole. A scenario that is
// still open is inconclusive. It may be called again.
func (o *Observer) Stop() (verdict.Recording, error) {
	o.watcher.Stop()
	err := o.recording.Close()
	return recording.Ask(o.recording, func(j *verdict.Judge) verdict.Recording {
		return record.Clean(o.secrets, verdict.Recording{Header: o.header, Unchecked: j.Unchecked(), Scenarios: j.Scenarios()})
	}), err
}

// readOnly lets no request through that could change a cluster.
type readOnly struct{ next http.RoundTripper }

func (t readOnly) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method != http.MethodGet {
		return nil, fmt.Errorf("an observer only reads, so it does not send %s", r.Method)
	}
	return t.next.RoundTrip(r)
}
