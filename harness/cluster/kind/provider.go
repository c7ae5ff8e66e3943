package kind

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"

	"github.com/settle-harness/settle/harness/cluster"
	"github.com/settle-harness/settle/harness/record"
)

// Provider is the backend [cluster.Kind].
type Provider struct{}

// Capabilities implements [cluster.Provider].
func (Provider) Capabilities(o cluster.Options) (cluster.Capabilities, error) {
	return cluster.Capabilities{RunsPods: true, OutlivesSettle: true, Multiple: o.KindName == ""}, nil
}

// Start implements [cluster.Provider].
func (Provider) Start(ctx context.Context, o cluster.Options, host cluster.Host) (*cluster.Cluster, error) {
	log, err := record.OpenLog(filepath.Join(host.LogDir, "kind.log"), host.Secrets)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	engine, err := ChooseEngine(ctx)
	if err != nil {
		return nil, err
	}
	name := cmp.Or(o.KindName, NewName())
	guard := func() error { return host.Watchdog.OnExit(engine.RemoveCommand(name)) }
	// A name of the user's may be that of a cluster to reuse, which is not settle's to remove.
	if o.KindName == "" && !o.Keep {
		if err := guard(); err != nil {
			return nil, err
		}
	}
	nodes, err := Start(ctx, Options{Name: name, Image: o.KindImage, Dir: host.Dir, Log: log})
	if err != nil {
		return nil, err
	}
	c := &cluster.Cluster{
		Driver: driver{nodes: nodes, keep: o.Keep}, Config: nodes.Config(), Kubeconfig: nodes.Kubeconfig(), Own: nodes.Created(),
		Access: providerVariable + "=" + string(engine) + " kind export kubeconfig --name " + name,
	}
	c.Config.DisableCompression = true
	if c.Own && !o.Keep {
		err = guard()
	}
	if err == nil && o.WebhookHost == "" {
		c.WebhookHost, err = nodes.HostAddress(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, nodes.Delete())
	}
	return c, nil
}

// driver adds stand-ins only to a cluster that settle created.
type driver struct {
	cluster.Untouched

	nodes *Cluster
	keep  bool
}

func (d driver) ProvideImages(ctx context.Context, local, standIns []string) error {
	if len(local) > 0 {
		if err := d.nodes.LoadImages(ctx, local...); err != nil {
			return err
		}
	}
	if len(standIns) == 0 || !d.nodes.Created() {
		return nil
	}
	return d.nodes.StandInImages(ctx, standIns...)
}

func (d driver) ExportLogs(dir string) error { return d.nodes.ExportLogs(dir) }

func (d driver) Stop() error {
	if d.keep {
		return nil
	}
	return d.nodes.Delete()
}
