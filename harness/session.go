package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/settle-harness/settle/harness/cluster"
	"github.com/settle-harness/settle/harness/cluster/catalog"
	"github.com/settle-harness/settle/harness/internal/operator"
	"github.com/settle-harness/settle/harness/internal/pki"
	"github.com/settle-harness/settle/harness/internal/poll"
	"github.com/settle-harness/settle/harness/internal/proc"
	"github.com/settle-harness/settle/harness/internal/proxy"
	"github.com/settle-harness/settle/harness/internal/watch"
	"github.com/settle-harness/settle/harness/profile"
)

// requestTimeout bounds settle's own requests, and its waits for a cluster to do something simple.
const requestTimeout = 2 * time.Minute

// session is one cluster with everything attached to it.
type session struct {
	watchdog    *proc.Watchdog
	cluster     *cluster.Cluster
	certificate pki.Pair
	kinds       *catalog.Catalog
	watcher     *watch.Watcher
	traffic     *proxy.Traffic
	gate        proxy.Gate
	controllers *cluster.Controllers
	dynamic     dynamic.Interface
	typed       kubernetes.Interface
	operator    operator.Operator
	// local is the operator if it runs on this machine.
	local *operator.Local

	// alive ends when the control plane or the trace fails.
	alive context.Context //nolint:containedctx // It stands for the session's life, not for a call.
	// closers are run in reverse.
	closers []func() error

	// pristine maps the UID of each object that outlasts a reset to its number of edits.
	pristine map[string]int
	// lasting counts those of them that nothing should ever delete.
	lasting int
	// crds holds the setup's CRDs that are installed, by name.
	crds map[string]profile.Object
	// used means that a scenario has run since the last reset.
	used bool

	// targets holds the JSON of each component's target, or "" while it does not exist.
	targets sync.Map
	// conversions holds a conversion for each CRD that has a webhook for it, by name.
	conversions sync.Map
}

// connect starts the cluster.
func connect(ctx context.Context, h *Harness) (_ *session, err error) {
	s := &session{kinds: catalog.New(), crds: map[string]profile.Object{}}
	if s.watchdog, err = proc.NewWatchdog(); err != nil {
		return nil, err
	}
	s.onClose(s.watchdog.Close)
	if s.cluster, err = cluster.Start(ctx, h.run.Cluster, s.watchdog, h.logDir()); err != nil {
		return nil, errors.Join(err, s.close())
	}
	s.closers = append(s.closers, s.cluster.Stop)
	return s, nil
}

func (s *session) onClose(f func()) {
	s.closers = append(s.closers, func() error { f(); return nil })
}

func (s *session) close() (err error) {
	for len(s.closers) > 0 {
		last := len(s.closers) - 1
		err, s.closers = errors.Join(err, s.closers[last]()), s.closers[:last]
	}
	return err
}

// prepare attaches the recorder, the controllers and the operator, which it does not start.
func (s *session) prepare(ctx context.Context, h *Harness) error {
	s.monitor(h)
	for _, stage := range []func(context.Context, *Harness) error{s.observe, s.refuseOccupied, s.attachOperator} {
		if err := stage(ctx, h); err != nil {
			return err
		}
	}
	if s.cluster.Backend == cluster.Envtest {
		h.note("pods: on envtest none runs, and a stand-in makes every workload ready")
	}
	if err := s.drain(ctx); err != nil {
		return err
	}
	s.pristine = map[string]int{}
	for _, o := range s.watcher.Objects() {
		if s.pristine[o.UID] = o.Edits; lasts(o) {
			s.lasting++
		}
	}
	return nil
}

// monitor ends s.alive when the session fails.
func (s *session) monitor(h *Harness) {
	alive, die := context.WithCancelCause(context.Background())
	s.alive = alive
	stop := make(chan struct{})
	var wg sync.WaitGroup
	wg.Go(func() {
		for alive.Err() == nil {
			select {
			case <-stop:
				return
			case <-time.After(100 * time.Millisecond):
			}
			if err := s.failure(h); err != nil {
				die(err)
			}
		}
	})
	s.onClose(func() { close(stop); wg.Wait() })
}

func (s *session) failure(h *Harness) (err error) {
	h.tape.Pause(func() { err = h.file.Err() })
	return errors.Join(err, s.cluster.Err())
}

func (s *session) observe(ctx context.Context, h *Harness) (err error) {
	if s.certificate, err = pki.New(s.cluster.WebhookHost); err != nil {
		return err
	}
	for _, c := range h.run.Profile.Components {
		s.targets.Store(targetKey(c.Target), "")
	}
	s.controllers = s.cluster.NewControllers(s.kinds, s.certificate.Cert)
	bounded, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	s.watcher, err = watch.Start(bounded, s.cluster.Config, h.tape, watch.Options{
		Secrets: h.run.Secrets, Catalog: s.kinds,
		Notify: func(resource catalog.Resource, object string, deleted bool) {
			s.controllers.Observe(resource, object, deleted)
			s.noteTarget(resource, object, deleted)
			if resource.Ref("", "").IsCRD() {
				s.noteCRD(object, deleted)
			}
		},
	})
	if err != nil {
		return fmt.Errorf("watch the cluster: %w", err)
	}
	s.onClose(s.watcher.Stop)

	s.traffic = proxy.NewTraffic(s.watcher)
	config := rest.CopyConfig(s.cluster.Config)
	config.Wrap(s.traffic.Own)
	s.onClose(s.controllers.Stop)
	if err := s.controllers.Run(ctx, config); err != nil {
		return err
	}
	if s.typed, err = kubernetes.NewForConfig(config); err != nil {
		return err
	}
	config.Timeout = requestTimeout
	s.dynamic, err = dynamic.NewForConfig(config)
	if !s.cluster.Own && !h.run.Cluster.Keep {
		s.closers = append(s.closers, func() error { return s.leave(context.WithoutCancel(ctx)) })
	}
	return err
}

func (s *session) noteTarget(resource catalog.Resource, object string, deleted bool) {
	metadata := gjson.Get(object, "metadata")
	key := withoutDefaultNamespace(resource.Ref(metadata.Get("namespace").Str, metadata.Get("name").Str))
	if deleted {
		object = ""
	}
	if _, ok := s.targets.Load(key); ok {
		s.targets.Store(key, object)
	}
}

func (s *session) attachOperator(ctx context.Context, h *Harness) error {
	p := h.run.Profile
	var images []string
	if p.Operator.Deploy != nil {
		images = p.Operator.Deploy.Images
	}
	if err := s.cluster.ProvideImages(ctx, images, p.Setup.StandInImages); err != nil {
		return err
	}
	if p.Operator.Deploy != nil {
		return s.attachDeployed(ctx, h)
	}
	token, metricsToken, err := s.identities(ctx, p.Operator.RBAC)
	if err != nil {
		return fmt.Errorf("give the operator an identity: %w", err)
	}
	h.run.Secrets.LearnNew(token)
	h.run.Secrets.LearnNew(metricsToken)
	proxy, err := proxy.Serve(ctx, proxy.ServerOptions{Config: s.cluster.Config, Traffic: s.traffic, Certificate: s.certificate, Disturb: []proxy.Link{s.gate.Link}})
	if err != nil {
		return err
	}
	s.onClose(proxy.Close)
	s.local, err = operator.NewLocal(ctx, operator.LocalOptions{
		Profile: p, Watchdog: s.watchdog, Tape: h.tape, Secrets: h.run.Secrets, Certificate: s.certificate,
		Server: proxy.URL, Token: token, MetricsToken: metricsToken, Settle: h.run.Settle, BuildDir: h.run.watchdog.Dir,
		LogDir: h.logDir(), WebhookHost: s.cluster.WebhookHost,
	})
	if err != nil {
		return err
	}
	s.operator = s.local
	s.onClose(s.local.Close)
	return nil
}

func (s *session) attachDeployed(ctx context.Context, h *Harness) error {
	if s.cluster.Backend == cluster.Envtest {
		return errors.New("operator.deploy needs a cluster that runs pods: use --backend kind or existing")
	}
	deploy := h.run.Profile.Operator.Deploy
	for _, object := range deploy.Objects {
		if isWebhookConfiguration(object) {
			continue // They are registered once the operator can answer them.
		}
		if _, err := s.apply(ctx, object); err != nil {
			return fmt.Errorf("deploy the operator: %w", err)
		}
	}
	log, err := os.Create(filepath.Join(h.logDir(), "operator.log"))
	if err != nil {
		return err
	}
	s.closers = append(s.closers, log.Close)
	s.operator = operator.NewDeployed(s.typed, deploy, h.tape, h.run.Secrets, log)
	h.note("refused writes and writes that change nothing: a deployed operator's requests do not pass through settle")
	return s.operator.Stop(ctx)
}

// drain waits until every request has been answered, and the watcher has seen what it wrote.
func (s *session) drain(ctx context.Context) error {
	return until(ctx, func() string { return cmp.Or(s.controllersBusy(), s.traffic.Draining()) })
}

func (s *session) controllersBusy() string {
	if s.controllers.Busy() {
		return "the cluster's controllers are busy"
	}
	return ""
}

// until waits for as long as waiting names something to wait for, up to requestTimeout.
func until(ctx context.Context, waiting func() string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, requestTimeout, fmt.Errorf("gave up after %s", requestTimeout))
	defer cancel()
	return poll.Until(ctx, waiting)
}
