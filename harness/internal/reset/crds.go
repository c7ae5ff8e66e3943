package reset

import (
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/settle-harness/settle/harness/internal/client"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/trace"
)

// CRDs installs the CRDs of a profile's setup, which stay from one scenario to the next while nothing edits them.
type CRDs struct {
	Inventory *Inventory
	Client    *client.Client
	// Drain is as in [Wiper].
	Drain func(context.Context) error
	// Route, if set, returns a CRD with its conversion webhook pointed at the operator.
	Route func(profile.Object) profile.Object
	// Backdate allows setting a new CRD's status back.
	Backdate bool

	installed map[string]profile.Object
}

// Assume notes that a CRD needs no installing.
func (c *CRDs) Assume(crd profile.Object) {
	if c.installed == nil {
		c.installed = map[string]profile.Object{}
	}
	c.installed[crd.GetName()] = crd
}

// Install applies those of the CRDs that are not installed as they should be.
func (c *CRDs) Install(ctx context.Context, crds []profile.Object) error {
	missing := slices.DeleteFunc(slices.Clone(crds), func(crd profile.Object) bool { return c.installed[crd.GetName()] == crd })
	if len(missing) == 0 {
		return nil
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(client.Concurrency)
	for _, crd := range missing {
		c.Assume(crd)
		if c.Route != nil {
			crd = c.Route(crd)
		}
		group.Go(func() error { return c.install(groupCtx, crd) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if err := c.Drain(ctx); err != nil {
		return err
	}
	for _, o := range c.Inventory.Objects() {
		if o.Ref.IsCRD() && c.installed[o.Ref.Name] != nil {
			c.Inventory.pristine[o.UID] = o.Edits
		}
	}
	return nil
}

// longEstablished spares the operator the two seconds for which the API server delays the first
// creations of a new kind.
const longEstablished = `{"status":{"conditions":[
{"type":"NamesAccepted","status":"True","reason":"NoConflicts","message":"no conflicts found","lastTransitionTime":"2020-01-01T00:00:00Z"},
{"type":"Established","status":"True","reason":"InitialNamesAccepted","message":"the initial names have been accepted","lastTransitionTime":"2020-01-01T00:00:00Z"}]}}`

func (c *CRDs) install(ctx context.Context, crd profile.Object) error {
	w, err := c.Client.Apply(ctx, crd)
	if err != nil || w.Verb != trace.VerbCreate || !c.Backdate {
		return err
	}
	_, err = c.Client.Raw(w.Handle).Patch(ctx, w.Name, types.MergePatchType, []byte(longEstablished),
		metav1.PatchOptions{FieldManager: trace.ControllerManager}, "status")
	return err
}

// Discard leaves to the next wipe each installed CRD that was edited or deleted, or is not among the wanted ones.
func (c *CRDs) Discard(wanted []profile.Object) {
	inventory, intact := c.Inventory, map[string]bool{}
	for _, o := range inventory.Objects() {
		edits, pristine := inventory.pristine[o.UID]
		installed := c.installed[o.Ref.Name]
		if !pristine || !o.Ref.IsCRD() || installed == nil {
			continue
		}
		foreign := !inventory.Own && !inventory.Created(o.UID)
		unchanged := edits == o.Edits && !o.Terminating
		intact[o.Ref.Name] = foreign || unchanged && slices.Contains(wanted, installed)
		if !intact[o.Ref.Name] {
			delete(inventory.pristine, o.UID)
		}
	}
	maps.DeleteFunc(c.installed, func(name string, _ profile.Object) bool { return !intact[name] })
}
