package session

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"

	"github.com/settle-harness/settle/harness/internal/reset"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/trace"
)

// guest is what a session needs on somebody else's cluster.
type guest struct {
	ledger    *reset.Ledger
	adoptions *reset.Adoptions
}

func newGuest(config *rest.Config, name string) (*guest, error) {
	leases, err := coordinationv1.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &guest{ledger: reset.NewLedger(leases, name)}, nil
}

// checkIn removes what killed runs left on somebody else's cluster, and arranges for this one to leave nothing.
func (s *Session) checkIn(ctx context.Context) error {
	g := s.guest
	if g == nil {
		return nil
	}
	s.Traffic.OnCreated = g.ledger.Created
	g.adoptions = &reset.Adoptions{Inventory: s.wiper.Inventory, Client: s.housekeeping, Watcher: s.Watcher, OnAdopted: g.ledger.Adopted}
	notes, err := reset.Recover(ctx, g.ledger, s.wiper, g.adoptions)
	for _, note := range notes {
		s.Note(note)
	}
	if err == nil {
		err = s.refuseOccupied()
	}
	if err == nil {
		err = g.ledger.Open(ctx)
	}
	if err != nil {
		return err
	}
	s.closers = append(s.closers, func() error { return s.checkOut(context.WithoutCancel(ctx)) })
	return nil
}

// checkOut removes what the run made, and nothing else. If that fails, the ledger stays for the next run.
func (s *Session) checkOut(ctx context.Context) error {
	g := s.guest
	defer g.ledger.Stop()
	actions := []func(context.Context) error{s.Drain, g.adoptions.Release, s.wiper.Run, g.ledger.Remove}
	if s.Choice.Keep {
		actions = []func(context.Context) error{s.Drain, g.adoptions.Anchor, g.ledger.Remove}
	}
	for _, action := range actions {
		if err := action(ctx); err != nil {
			return fmt.Errorf("clean up the cluster: %w", err)
		}
	}
	return nil
}

// KeepAdopted makes sure that a deletion to come takes no object of somebody else's with it.
func (s *Session) KeepAdopted(ctx context.Context) error {
	if s.guest == nil {
		return nil
	}
	return s.guest.adoptions.Anchor(ctx)
}

// refuseOccupied keeps a run off a cluster in which it would write to somebody else's objects.
func (s *Session) refuseOccupied() error {
	p := s.Profile
	wanted := slices.Concat(slices.DeleteFunc(slices.Clone(p.Setup.CRDs), isStub), p.Setup.Objects)
	for _, c := range p.Components {
		wanted = slices.Concat(wanted, c.Manifest, c.UserObjects)
	}
	if p.Operator.Deploy != nil {
		wanted = append(wanted, p.Operator.Deploy.Objects...)
	}
	present := map[trace.Ref]bool{}
	for _, o := range s.Watcher.Objects() {
		present[o.Ref] = true
	}
	var held []string
	for _, object := range wanted {
		if handle, err := s.User.HandleOf(object); err == nil && present[handle.Ref] && !handle.Is("", "Namespace") {
			held = append(held, handle.String())
		}
	}
	if len(held) > 0 {
		return fmt.Errorf("the cluster already holds objects of the profile, and settle changes only what it made: %s", strings.Join(held, ", "))
	}
	// Where the real CRD of a stub is there, it serves.
	for _, crd := range p.Setup.CRDs {
		if present[trace.CRD(crd.GetName())] {
			s.crds.Assume(crd)
		}
	}
	return nil
}

// isStub reports whether a CRD has no schema.
func isStub(crd profile.Object) bool {
	versions, _, _ := unstructured.NestedSlice(crd.Object, "spec", "versions")
	return !slices.ContainsFunc(versions, func(version any) bool {
		fields, _ := version.(map[string]any)
		_, found, _ := unstructured.NestedFieldNoCopy(fields, "schema", "openAPIV3Schema", "properties")
		return found
	})
}
