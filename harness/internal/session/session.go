// Package session starts one cluster with everything that is attached to it: the watcher, the proxy,
// the missing controllers and the operator.
package session

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"

	"github.com/settle-harness/settle/harness/cluster"
	"github.com/settle-harness/settle/harness/cluster/pods"
	"github.com/settle-harness/settle/harness/internal/client"
	"github.com/settle-harness/settle/harness/internal/components"
	"github.com/settle-harness/settle/harness/internal/disturb"
	"github.com/settle-harness/settle/harness/internal/mocks"
	"github.com/settle-harness/settle/harness/internal/neighbours"
	"github.com/settle-harness/settle/harness/internal/operator"
	"github.com/settle-harness/settle/harness/internal/pki"
	"github.com/settle-harness/settle/harness/internal/poll"
	"github.com/settle-harness/settle/harness/internal/proc"
	"github.com/settle-harness/settle/harness/internal/proxy"
	"github.com/settle-harness/settle/harness/internal/recording"
	"github.com/settle-harness/settle/harness/internal/reset"
	"github.com/settle-harness/settle/harness/internal/users"
	"github.com/settle-harness/settle/harness/internal/watch"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
)

const loopback = "127.0.0.1"

// Options is what a [Session] needs. All fields are required.
type Options struct {
	Profile      *profile.Profile
	Provider     cluster.Provider
	Choice       cluster.Options
	Capabilities cluster.Capabilities
	Secrets      *record.Secrets
	// Settle is the value of ${SETTLE}, and BuildDir that of ${BUILD_DIR}.
	Settle, BuildDir string
	LogDir           string
	// Note takes a line for the user.
	Note func(string)
}

// Session is one cluster with everything attached to it.
type Session struct {
	Options

	Cluster     *cluster.Cluster
	Recording   *recording.Recording
	Watcher     *watch.Watcher
	Traffic     *proxy.Traffic
	Targets     *components.Targets
	Conversions *users.Conversions
	Containers  proxy.Containers
	Injector    *disturb.Injector
	// User writes on behalf of a scenario, and Peer on that of somebody else.
	User, Peer *client.Client
	Operator   *Operator

	// name is that of the run's own objects in the cluster.
	name         string
	watchdog     *proc.Watchdog
	certificate  pki.Pair
	controllers  cluster.Controllers
	neighbours   *neighbours.Runner
	housekeeping *client.Client
	gate         proxy.Gate
	mocks        mocks.Mocks
	volumes      *operator.Volumes
	wiper        reset.Wiper
	crds         *reset.CRDs
	podRules     atomic.Pointer[pods.Rules]
	// guest is nil on a cluster of settle's own.
	guest *guest
	// used means that a scenario has run.
	used bool
	// alive ends when the control plane or the trace fails.
	alive context.Context //nolint:containedctx // It stands for the session's life, not for a call.
	// closers are run in reverse.
	closers []func() error
}

// Connect starts the cluster. [Session.Attach] must follow.
func Connect(ctx context.Context, o Options) (_ *Session, err error) {
	s := &Session{Options: o, name: "settle-" + strings.ToLower(rand.Text()[:8]), volumes: operator.NewVolumes(o.Profile.Operator.Pod)}
	if s.watchdog, err = proc.NewWatchdog(); err != nil {
		return nil, err
	}
	s.onClose(s.watchdog.Close)
	s.Cluster, err = o.Provider.Start(ctx, o.Choice, cluster.Host{
		Dir: s.watchdog.Dir, LogDir: o.LogDir, Secrets: o.Secrets, Watchdog: s.watchdog, APIServerFlags: apiServerFlags(o.Profile),
	})
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.closers = append(s.closers, s.Cluster.Stop)
	s.Cluster.WebhookHost = cmp.Or(o.Choice.WebhookHost, s.Cluster.WebhookHost, loopback)
	config := s.Cluster.Config
	config.QPS, config.UserAgent, config.WarningHandler = -1, trace.Manager, rest.NoWarnings{}
	return s, nil
}

func (s *Session) onClose(f func()) {
	s.closers = append(s.closers, func() error { f(); return nil })
}

// Close undoes all that the session did. It may be called again.
func (s *Session) Close() (err error) {
	for len(s.closers) > 0 {
		last := len(s.closers) - 1
		err, s.closers = errors.Join(err, s.closers[last]()), s.closers[:last]
	}
	return err
}

// Err returns an error once the control plane, the trace, a mock or a volume has failed.
func (s *Session) Err() error {
	return errors.Join(s.Recording.Err(), s.Cluster.Err(), s.mocks.Err(), s.volumes.Err())
}

// Bound returns a context that also ends when [Session.Err] is set.
func (s *Session) Bound(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(s.alive, func() { cancel(context.Cause(s.alive)) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// monitor ends s.alive when the session fails.
func (s *Session) monitor(context.Context) error {
	alive, die := context.WithCancelCause(context.Background())
	s.alive = alive
	var wg sync.WaitGroup
	wg.Go(func() {
		for poll.Sleep(alive, 100*time.Millisecond) == nil {
			if err := s.Err(); err != nil {
				die(err)
			}
		}
	})
	s.onClose(func() {
		die(errors.New("the cluster has been stopped"))
		wg.Wait()
	})
	return nil
}

// Drain waits until every request has been answered, and the watcher has seen what it wrote.
func (s *Session) Drain(ctx context.Context) error {
	return poll.Patiently(ctx, func() string {
		// Work passes from the watcher to a queue, and from there to a request, so none may end in between.
		requests := s.Traffic.Count()
		why := cmp.Or(s.Traffic.Draining(), s.ControllersBusy(), s.Traffic.Draining())
		if why == "" && s.controllers.Node() != nil && s.Traffic.Count() != requests {
			return "requests are being made"
		}
		return why
	})
}

// Ours reports whether settle may change the object with that UID.
func (s *Session) Ours(uid string) bool { return s.wiper.Inventory.Ours(uid) }

// ControllersBusy says so if the controllers that settle runs have work, and returns "" otherwise.
func (s *Session) ControllersBusy() string {
	if s.controllers.Busy() {
		return "the cluster's controllers are busy"
	}
	return ""
}

// errSpoiled is wrapped by the error of a reset after which only a new cluster will do.
var errSpoiled = errors.New("starting a fresh cluster")

// reset leaves the cluster with the given CRDs and nothing of any earlier scenario.
func (s *Session) reset(ctx context.Context, crds []profile.Object) error {
	ctx, cancel := s.Bound(ctx)
	defer cancel()
	resume := s.neighbours.Pause()
	defer resume()
	if s.used {
		err := s.Operator.stop(ctx)
		if err == nil && s.guest != nil {
			err = s.guest.adoptions.Release(ctx)
		}
		if err == nil {
			s.crds.Discard(crds)
			err = s.wiper.Scenario(ctx, s.Operator.local == nil)
		}
		if err != nil && s.Cluster.Own && ctx.Err() == nil && s.Err() == nil {
			return fmt.Errorf("%w: %w", errSpoiled, err)
		}
		if err != nil {
			return err
		}
	}
	s.used = true
	if err := s.resetOperands(ctx); err != nil {
		return err
	}
	s.setPodRules(s.Profile.Setup.Pods)
	if local := s.Operator.local; local != nil {
		if err := local.Reset(); err != nil {
			return err
		}
	}
	if err := s.createPod(ctx); err != nil {
		return err
	}
	return s.crds.Install(ctx, crds)
}

// PastDeadWebhooks makes a user's write, on a cluster of settle's own even if an operand's webhook is down.
func (s *Session) PastDeadWebhooks(ctx context.Context, write func() error) error {
	if !s.Cluster.Own {
		return write()
	}
	return users.DeadWebhooks{
		Client: s.housekeeping, Watcher: s.Watcher, Gate: &s.gate, Own: s.Operator.Webhooks(), Unchecked: s.Recording.Unchecked,
	}.Pass(ctx, write)
}
