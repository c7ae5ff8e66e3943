package session

import (
	"context"
	"fmt"

	"github.com/tidwall/gjson"

	"k8s.io/client-go/rest"

	"github.com/settle-harness/settle/harness/cluster/catalog"
	"github.com/settle-harness/settle/harness/internal/client"
	"github.com/settle-harness/settle/harness/internal/components"
	"github.com/settle-harness/settle/harness/internal/operator"
	"github.com/settle-harness/settle/harness/internal/pki"
	"github.com/settle-harness/settle/harness/internal/poll"
	"github.com/settle-harness/settle/harness/internal/proxy"
	"github.com/settle-harness/settle/harness/internal/recording"
	"github.com/settle-harness/settle/harness/internal/reset"
	"github.com/settle-harness/settle/harness/internal/users"
	"github.com/settle-harness/settle/harness/internal/watch"
	"github.com/settle-harness/settle/harness/trace"
)

// Attach starts recording the cluster, and prepares the operator without starting it.
func (s *Session) Attach(ctx context.Context, r *recording.Recording) error {
	s.Recording = r
	for _, action := range []func(context.Context) error{
		s.prepareOperands, s.prepareDisturbances, s.monitor, s.prepareObservers, s.startWatcher, s.startClients, s.checkIn, s.provideImages, s.attachOperator, s.Drain,
	} {
		if err := action(ctx); err != nil {
			return err
		}
	}
	if !s.Capabilities.RunsPods {
		r.Unchecked("pods: on envtest their node is simulated, and no container runs")
	} else if len(s.Profile.Setup.Pods) > 0 {
		r.Unchecked("setup.pods: this cluster's Pods are real, and take the states that they take")
	}
	for _, what := range s.Profile.Operator.LeftOut {
		r.Unchecked(what)
	}
	s.wiper.Inventory.MarkPristine()
	return nil
}

// prepareObservers makes what the watcher feeds.
func (s *Session) prepareObservers(context.Context) (err error) {
	if s.certificate, err = pki.New(s.Cluster.WebhookHost); err != nil {
		return err
	}
	s.Targets = components.NewTargets(s.Profile)
	s.Conversions = &users.Conversions{Kinds: catalog.New(), RunsPods: s.Capabilities.RunsPods}
	s.neighbours = s.newNeighbours()
	s.controllers = append(s.Cluster.Controllers(s.Conversions.Kinds), s.neighbours)
	if !s.Cluster.Own {
		s.guest, err = newGuest(s.Cluster.Config, s.name)
	}
	return err
}

func (s *Session) startWatcher(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, poll.Patience)
	defer cancel()
	s.Watcher, err = watch.Start(ctx, s.Cluster.Config, s.Recording.Tape, watch.Options{
		Secrets: s.Secrets, Catalog: s.Conversions.Kinds, Shared: !s.Cluster.Own, KeptDown: s.keptDown,
		Notify: func(resource catalog.Resource, object string, deleted bool) {
			s.controllers.Observe(resource, object, deleted)
			s.Targets.Observe(resource, object, deleted)
			s.volumes.Observe(resource, object, deleted)
			s.Conversions.Observe(resource, object, deleted)
			s.Injector.Observe(resource, object, deleted)
			if deleted && s.guest != nil {
				s.guest.ledger.Deleted(gjson.Get(object, "metadata.uid").Str)
			}
		},
	})
	if err != nil {
		return fmt.Errorf("watch the cluster: %w", err)
	}
	s.onClose(s.Watcher.Stop)
	return nil
}

// startClients starts everything of settle's own that writes to the cluster.
func (s *Session) startClients(ctx context.Context) (err error) {
	s.Traffic = proxy.NewTraffic(s.Watcher)
	config := rest.CopyConfig(s.Cluster.Config)
	config.Wrap(s.Traffic.Own)
	inventory := &reset.Inventory{Objects: s.Watcher.Objects, Created: s.Traffic.Created, Own: s.Cluster.Own}
	if s.User, err = client.New(config, trace.Manager, s.Watcher, inventory.Ours); err != nil {
		return err
	}
	if s.Peer, err = client.New(config, trace.PeerManager, s.Watcher, inventory.Ours); err != nil {
		return err
	}
	if s.housekeeping, err = client.New(config, trace.HousekeepingManager, s.Watcher, inventory.Ours); err != nil {
		return err
	}
	s.wiper = reset.Wiper{Inventory: inventory, Client: s.housekeeping, Watcher: s.Watcher, Drain: s.Drain, Pause: s.controllers.Pause}
	s.crds = &reset.CRDs{Inventory: inventory, Client: s.User, Drain: s.Drain, Backdate: s.Capabilities.BackdatesCRDs}
	stop, err := s.controllers.Run(ctx, config)
	s.onClose(stop)
	return err
}

func (s *Session) provideImages(ctx context.Context) error {
	var images []string
	if deploy := s.Profile.Operator.Deploy; deploy != nil {
		images = deploy.Images
	}
	return s.Cluster.ProvideImages(ctx, images, s.Profile.Setup.StandInImages)
}

func (s *Session) attachOperator(ctx context.Context) error {
	if s.Profile.Operator.Deploy != nil {
		return s.attachDeployed(ctx)
	}
	identity, err := s.accounts().identity(ctx, s.Profile.Operator.RBAC)
	if err != nil {
		return fmt.Errorf("give the operator an identity: %w", err)
	}
	s.Secrets.Learn(identity.token)
	s.Secrets.Learn(identity.metricsToken)
	server, err := s.serveProxy(ctx, proxy.ServerOptions{Loan: identity.loan})
	if err != nil {
		return err
	}
	local, err := operator.NewLocal(ctx, operator.LocalOptions{
		Profile: s.Profile, Watchdog: s.watchdog, Tape: s.Recording.Tape, Secrets: s.Secrets, Certificate: s.certificate,
		Server: server.URL, Token: identity.token, MetricsToken: identity.metricsToken, Settle: s.Settle, BuildDir: s.BuildDir,
		LogDir: s.LogDir, WebhookHost: s.Cluster.WebhookHost, Mocks: s.mocks.Address(), Volumes: s.volumes,
	})
	if err != nil {
		return err
	}
	s.Operator, s.crds.Route = &Operator{Operator: local, local: local, session: s}, local.RouteConversion
	s.onClose(local.Close)
	return nil
}

// serveProxy starts the proxy, given the options that say who may use it.
func (s *Session) serveProxy(ctx context.Context, o proxy.ServerOptions) (*proxy.Server, error) {
	o.Config, o.Traffic, o.Certificate, o.Containers = s.Cluster.Config, s.Traffic, s.certificate, &s.Containers
	o.Disturb = []proxy.Link{s.Injector.Link, s.gate.Link}
	if s.guest != nil {
		o.Disturb = append(o.Disturb, s.guest.adoptions.Link)
	}
	server, err := proxy.Serve(ctx, o)
	if err == nil {
		s.onClose(server.Close)
	}
	return server, err
}
