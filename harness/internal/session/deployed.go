package session

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes"

	"github.com/settle-harness/settle/harness/cluster"
	"github.com/settle-harness/settle/harness/internal/operator"
	"github.com/settle-harness/settle/harness/internal/proxy"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/record"
)

// attachDeployed applies the operator's manifests, with no replica.
func (s *Session) attachDeployed(ctx context.Context) error {
	reader, err := kubernetes.NewForConfig(s.Cluster.Config)
	if err != nil {
		return err
	}
	fitting, err := s.fitting(ctx, reader)
	if err != nil {
		return err
	}
	metricsToken, err := s.accounts().open(ctx)
	if err != nil {
		return fmt.Errorf("make an account to read the operator's metrics: %w", err)
	}
	s.Secrets.Learn(metricsToken)
	if err := s.deploy(ctx, fitting); err != nil {
		return fmt.Errorf("deploy the operator: %w", err)
	}
	log, err := record.OpenLog(filepath.Join(s.LogDir, "operator.log"), s.Secrets)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, log.Close)
	deployed := operator.NewDeployed(operator.DeployedOptions{
		Profile: s.Profile, Writer: s.housekeeping.Typed, Reader: reader, Config: s.Cluster.Config, Entrance: fitting.Entrance,
		MetricsToken: metricsToken, Tape: s.Recording.Tape, Secrets: s.Secrets, Log: log,
	})
	s.onClose(deployed.Close)
	s.Operator = &Operator{Operator: deployed, direct: fitting.Entrance == nil, session: s}
	if s.Choice.Keep {
		s.closers = append(s.closers, func() error { return s.handOver(context.WithoutCancel(ctx), fitting) })
	}
	return nil
}

// fitting starts the proxy for the operator's Pod, if that can reach it, and returns what its Deployment needs.
func (s *Session) fitting(ctx context.Context, reader kubernetes.Interface) (f operator.Fitting, err error) {
	if s.Choice.Backend == cluster.Kind {
		f.Loaded = s.Profile.Operator.Deploy.Images
	}
	if f.Entrance, err = s.entrance(ctx); f.Entrance == nil {
		return f, err
	}
	s.onClose(f.Entrance.Close)
	server, err := s.serveProxy(ctx, proxy.ServerOptions{Admit: &proxy.ServiceAccounts{Reviews: reader.AuthenticationV1().TokenReviews()}})
	if err != nil {
		return f, err
	}
	f.Entrance.LeadTo(ctx, strings.TrimPrefix(server.URL, "https://"))
	root, err := reader.CoreV1().ConfigMaps(metav1.NamespaceDefault).Get(ctx, "kube-root-ca.crt", metav1.GetOptions{})
	if err != nil {
		return f, fmt.Errorf("read the cluster's certificate authority: %w", err)
	}
	f.Trusted = slices.Concat(s.certificate.CA, []byte(root.Data["ca.crt"]))
	return f, nil
}

// entrance returns nil for an operator that calls the API server itself, and records what goes unchecked then.
// On somebody else's cluster that is so much that the profile must ask for it.
func (s *Session) entrance(ctx context.Context) (*operator.Entrance, error) {
	const unseen = "refused writes, writes that change nothing, and all else that needs the operator's requests: "
	if s.Profile.Operator.Deploy.Direct {
		s.Recording.Unchecked(unseen + "operator.deploy.direct is set")
		if !s.Cluster.Own {
			s.Recording.Unchecked("what the operator makes with no owner of the run's: on this cluster it cannot be told from others' objects, and is left behind")
		}
		return nil, nil
	}
	err := errors.New("no address of this machine is known that its Pod can reach")
	if s.Cluster.WebhookHost != loopback {
		var entrance *operator.Entrance
		if entrance, err = operator.NewEntrance(ctx, s.Cluster.WebhookHost); err == nil {
			return entrance, nil
		}
	}
	if s.Cluster.Own && s.Choice.WebhookHost == "" {
		s.Recording.Unchecked(unseen + "the cluster's gateway is not on this machine, so name an address that is with --webhook-host")
		return nil, nil
	}
	return nil, fmt.Errorf("the operator's requests cannot pass through settle: %w\n"+
		"Name one with --webhook-host, or set operator.deploy.direct: true, which checks less and leaves behind what has no owner", err)
}

// deploy leaves out the webhook configurations, which each scenario registers anew.
func (s *Session) deploy(ctx context.Context, fitting operator.Fitting) error {
	// The manifests may hold objects of the profile's kinds, such as a neighbour's Certificate.
	s.wiper.Inventory.MarkPristine()
	if err := s.crds.Install(ctx, CRDs(s.Profile, "")); err != nil {
		return err
	}
	deploy := s.Profile.Operator.Deploy
	for _, object := range deploy.Objects {
		var err error
		if operator.IsDeployment(deploy, object) {
			object, err = fitting.Fit(object)
		}
		if err == nil && !isWebhookConfiguration(object) {
			_, err = s.User.Apply(ctx, object)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// handOver has the operator of a cluster that is kept call the API server itself, since the proxy ends with settle.
func (s *Session) handOver(ctx context.Context, fitting operator.Fitting) error {
	deploy := s.Profile.Operator.Deploy
	fitting.Entrance = nil
	object, err := fitting.Fit(deploy.Objects[slices.IndexFunc(deploy.Objects, func(o profile.Object) bool { return operator.IsDeployment(deploy, o) })])
	if err == nil {
		err = unstructured.SetNestedField(object.Object, int64(1), "spec", "replicas")
	}
	if err == nil {
		_, err = s.User.Apply(ctx, object)
	}
	return err
}
