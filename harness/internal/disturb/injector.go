// Package disturb is the link of the proxy's chain that kills the operator at a write, fails its requests and
// holds back its watches. It shows the operator no history that Kubernetes could not produce.
package disturb

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/settle-harness/settle/harness/internal/proxy"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/internal/wildcard"
)

// Injector holds the disturbances of one cluster. It is safe for concurrent use.
type Injector struct {
	// Record takes the events for the trace.
	Record func(trace.Event)
	// Touch gives the object of a request a new resourceVersion.
	Touch func(context.Context, *proxy.Request) error
	// Elects reports whether a request is about a leader's lock, which may be a ConfigMap.
	Elects func(*proxy.Request) bool

	mu    sync.Mutex
	rules []*rule
	// dying is not nil from a crash point until the process is gone.
	dying chan struct{}
	// footprints means that reads are recorded.
	footprints bool
	past       past
}

// rule is a disturbance that is armed or under way.
type rule struct {
	trace.Disturbance

	number int
	armed  time.Time
	// seen counts the matching requests that have had an effect.
	seen  int
	fired bool
	hold  hold
}

// Begin forgets all of an earlier scenario. With footprints set, the operator's reads are recorded.
func (in *Injector) Begin(footprints bool) {
	in.Disarm()
	in.mu.Lock()
	defer in.mu.Unlock()
	in.footprints, in.past = footprints, past{}
}

// Arm has a disturbance wait for its request or event. Its number is its place in the scenario.
func (in *Injector) Arm(number int, d trace.Disturbance) {
	in.mu.Lock()
	defer in.mu.Unlock()
	r := &rule{Disturbance: d, number: number, armed: time.Now(), hold: hold{released: make(chan struct{})}}
	if d.Kind.Restarts() {
		r.hold.version = in.past.versions(d.Kind)
	}
	in.rules = append(in.rules, r)
	in.announce(r, trace.Armed, trace.Ref{})
}

// Disarm drops every disturbance, and lets go of whatever is held.
func (in *Injector) Disarm() {
	in.Killed()
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, r := range in.rules {
		r.hold.release()
	}
	in.rules = nil
}

func (in *Injector) announce(r *rule, phase trace.Phase, object trace.Ref) {
	r.fired = r.fired || phase != trace.Armed
	in.Record(trace.Event{Injection: &trace.Injection{Number: r.number, Text: r.Text(), Kind: r.Kind, Phase: phase, Object: object}})
}

// Dying reports whether the operator has reached a crash point. Its writes then wait for [Injector.Killed].
func (in *Injector) Dying() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.dying != nil
}

// Killed says that the operator's processes are gone.
func (in *Injector) Killed() {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.dying != nil {
		close(in.dying)
		in.dying = nil
	}
}

// Link is the injector's stage of a chain. Leader election and Events are never disturbed.
func (in *Injector) Link(next proxy.Handler) proxy.Handler {
	return func(r *proxy.Request) (*http.Response, error) {
		if r.Writes() {
			if err := in.awaitDeath(); err != nil {
				return nil, err
			}
		}
		if r.Object.Kind == "" || r.Object.Routine() {
			return next(r)
		}
		operation := r.Operation()
		cached := operation == trace.ListObjects && r.URL.Query().Get("resourceVersion") == "0"
		in.mu.Lock()
		armed := len(in.rules) > 0
		if in.footprints && !operation.Writes() {
			in.Record(trace.Event{Access: &trace.Access{Operation: operation, Object: r.Object, Cached: cached}})
		}
		in.mu.Unlock()
		switch {
		case operation == trace.WatchObjects:
			return in.watch(r, next)
		case !armed || in.Elects(r):
			return next(r)
		case cached:
			return next(in.backdated(r))
		}
		return in.exchange(r, next)
	}
}

var errKilled = errors.New("the operator has been killed")

// awaitDeath keeps a request of a dying operator until the process is gone, and then fails it.
func (in *Injector) awaitDeath() error {
	in.mu.Lock()
	dying := in.dying
	in.mu.Unlock()
	if dying == nil {
		return nil
	}
	<-dying
	return errKilled
}

// namesKind reports whether a step's word, in the singular or the plural, stands for a kind.
func namesKind(word string, ref trace.Ref) bool {
	word, group, qualified := strings.Cut(word, ".")
	isKind := word == ref.Kind || word == trace.Plural(ref.Kind) || ref.IsCRD() && (word == "CRD" || word == "CRDs")
	return isKind && (!qualified || group == ref.Group)
}

// Names reports whether an object is one that a disturbance names.
func Names(d trace.Disturbance, ref trace.Ref) bool {
	return namesKind(d.Object.Kind, ref) && (d.Object.Name == "" || wildcard.MatchName(d.Object.Name, ref.Namespace, ref.Name))
}
