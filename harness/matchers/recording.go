package matchers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/rest"

	"github.com/settle-harness/settle/harness/observe"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
)

// listWithin is how long a cluster may take to list its objects.
const listWithin = 2 * time.Minute

// Options configures a recording. The zero value suits a plain envtest.
type Options struct {
	// QuietFor is how long nothing may change before the cluster counts as at rest; the default is 10
	// seconds. It must be longer than the operator's slowest reconcile and than any requeue that matters.
	QuietFor time.Duration
	// Metrics is the registry of a manager in this process: controller-runtime's metrics.Registry. With
	// it a wait ends as soon as the controllers have reconciled and are idle, and QuietFor applies only
	// if none has reconciled since the last wait. Work put off with RequeueAfter is waited for, up to QuietFor,
	// until the recording has learned that the timer is longer, or changes nothing.
	Metrics prometheus.Gatherer
	// SettleWithin is the deadline of a wait; the default is a minute.
	SettleWithin time.Duration
	// MaxChanges is how often one object may change during a wait; the default is 6.
	MaxChanges int
	// Accept masks findings that are known.
	Accept []trace.Accept
	// Strict has warnings fail a matcher too.
	Strict bool
	// Scope limits what is recorded. By default that is every kind, those of later CRDs included.
	Scope record.Scope
	// FullCluster says that Kubernetes' own controllers run, as on kind, so that a wait also covers
	// rollouts, garbage collection and the deletion of namespaces. It needs the default Scope.
	FullCluster bool
	// Trace is a file to record into, for settle check. By default there is none.
	Trace string
}

func (o Options) validate() error {
	scope := o.Scope
	switch {
	case o.QuietFor < 0 || o.SettleWithin < 0 || o.MaxChanges < 0:
		return errors.New("QuietFor, SettleWithin and MaxChanges must not be negative")
	case o.FullCluster && (len(scope.Kinds)+len(scope.Namespaces) > 0 || scope.LabelSelector+scope.FieldSelector != ""):
		return errors.New("FullCluster needs the default Scope: an owner out of scope would look deleted")
	}
	return nil
}

func (o Options) bounds() trace.Bounds {
	b := trace.DefaultBounds()
	b.QuietFor, b.SettleWithin = cmp.Or(o.QuietFor, b.QuietFor), cmp.Or(o.SettleWithin, b.SettleWithin)
	b.MaxChanges = cmp.Or(o.MaxChanges, b.MaxChanges)
	return b
}

// Recording is a cluster being followed. It is safe for concurrent use; waits take turns.
type Recording struct {
	options  Options
	observer *observe.Observer
	stop     func() error
	// running ends when the recording is stopped.
	running context.Context //nolint:containedctx // Gomega gives a matcher none.
	cancel  context.CancelCauseFunc
	// events counts changes and writes, leader election apart.
	events atomic.Uint64
	causes causes

	// mu is held for the length of a wait, and guards last.
	mu   sync.Mutex
	last outcome
}

// Record starts to follow a cluster, which it only reads, and returns once it has listed everything.
// The context limits only that: the recording lasts until [Recording.Stop].
func Record(ctx context.Context, config *rest.Config, options Options) (*Recording, error) {
	if config == nil {
		return nil, errors.New("record the cluster: the rest.Config is nil")
	}
	if err := options.validate(); err != nil {
		return nil, fmt.Errorf("record the cluster: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, listWithin)
	defer cancel()
	r := &Recording{options: options}
	bare := bareCluster{}
	var err error
	r.observer, err = observe.Start(ctx, config, observe.Options{
		Scope: options.Scope, Trace: options.Trace,
		Header: trace.Header{
			Bounds: options.bounds(), Thresholds: trace.DefaultThresholdsFor(options.FullCluster), Accept: options.Accept, Strict: options.Strict,
		},
		Amend: func(e *trace.Event) {
			if e.Request != nil || e.Change != nil && !e.Change.Object.IsLease() {
				r.events.Add(1)
			}
			if e.Change != nil {
				r.causes.add(e.Change)
			}
			if e.Change != nil && !options.FullCluster {
				bare.amend(e.Change)
			}
		},
	})
	if err != nil {
		return nil, fmt.Errorf("record the cluster: %w", err)
	}
	r.running, r.cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	r.stop = sync.OnceValue(r.finish)
	r.begin()

	// An API that is down stores no change. A kind that may not be read could hide a loop.
	unread := slices.DeleteFunc(r.observer.State().Unchecked, func(what string) bool { return strings.HasPrefix(what, "the kinds of ") })
	if len(unread) > 0 {
		err := fmt.Errorf("record the cluster: narrow Options.Scope to what can be read: %s", strings.Join(unread, "; "))
		return nil, errors.Join(err, r.Stop())
	}
	return r, nil
}

// Operator returns a copy of config whose requests are recorded as the operator's. Give it to the
// manager: only then are refused writes, and writes that change nothing, seen.
func (r *Recording) Operator(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.Wrap(r.observer.Operator)
	return config
}

// AsTest returns a copy of config whose writes [HaveChangedAtMost] leaves out, unless they name a
// field manager of their own. Give it to the test's client. It needs no recording.
func AsTest(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.UserAgent = trace.Manager
	return config
}

// Reset forgets the findings, refusals and counts of changes so far, so that one recording can
// serve many specs. A gap in a watch is forgotten too, unless that kind still cannot be read.
func (r *Recording) Reset() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.end()
	r.begin()
}

// Stop ends the recording and any wait. Only writing [Options.Trace] can fail. It may be called again.
func (r *Recording) Stop() error { return r.stop() }

// GomegaString keeps Gomega from printing a recording's insides, which hold credentials.
func (r *Recording) GomegaString() string { return "a recording of the cluster" }

func (r *Recording) begin() {
	r.last = outcome{}
	r.observer.Begin("a recording for the matchers")
	r.idle()
}

func (r *Recording) end() {
	r.observer.Append(trace.Event{End: &trace.End{Unawaited: true}})
	r.observer.Append(trace.Event{Result: &trace.Result{}})
}

func (r *Recording) finish() error {
	r.cancel(errStopped)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.end()
	_, err := r.observer.Stop()
	return err
}
