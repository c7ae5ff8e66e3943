package harness

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/settle-harness/settle/harness/cluster"
	"github.com/settle-harness/settle/harness/internal/operator"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/trace"
)

// concurrency is how many requests settle sends at once where their order does not matter.
const concurrency = 8

// refuseOccupied keeps a run off a cluster in which it would write to somebody else's objects.
func (s *session) refuseOccupied(_ context.Context, h *Harness) error {
	if s.cluster.Own {
		return nil
	}
	p := h.run.Profile
	wanted := slices.Concat(slices.DeleteFunc(slices.Clone(p.Setup.CRDs), isStub), p.Setup.Objects)
	for _, c := range p.Components {
		wanted = slices.Concat(wanted, c.Manifest, c.UserObjects)
	}
	if p.Operator.Deploy != nil {
		wanted = append(wanted, p.Operator.Deploy.Objects...)
	}
	present := map[trace.Ref]bool{}
	for _, o := range s.watcher.Objects() {
		present[o.Ref] = true
	}
	var held []string
	for _, object := range wanted {
		if handle, err := s.handleOf(object); err == nil && present[handle.Ref] && !handle.Is("", "Namespace") {
			held = append(held, handle.String())
		}
	}
	if len(held) > 0 {
		return fmt.Errorf("the cluster already holds objects of the profile, and settle changes only what it made: %s", strings.Join(held, ", "))
	}
	// Where the real CRD of a stub is there, it serves.
	for _, crd := range p.Setup.CRDs {
		if present[trace.CRD(crd.GetName())] {
			s.crds[crd.GetName()] = crd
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

// installCRDs applies those of a version's CRDs that are not installed as they should be.
func (s *session) installCRDs(ctx context.Context, crds []profile.Object) error {
	missing := slices.DeleteFunc(slices.Clone(crds), func(crd profile.Object) bool { return s.crds[crd.GetName()] == crd })
	if len(missing) == 0 {
		return nil
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(concurrency)
	for _, crd := range missing {
		s.crds[crd.GetName()] = crd
		if s.local != nil {
			crd = s.local.RouteConversion(crd)
		}
		group.Go(func() error { return s.installCRD(groupCtx, crd) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if err := s.drain(ctx); err != nil {
		return err
	}
	for _, o := range s.watcher.Objects() {
		if o.Ref.IsCRD() && s.crds[o.Ref.Name] != nil {
			s.pristine[o.UID] = o.Edits
		}
	}
	return nil
}

// longEstablished spares the operator the two seconds for which the API server delays the first
// creations of a new kind.
const longEstablished = `{"status":{"conditions":[
{"type":"NamesAccepted","status":"True","reason":"NoConflicts","message":"no conflicts found","lastTransitionTime":"2020-01-01T00:00:00Z"},
{"type":"Established","status":"True","reason":"InitialNamesAccepted","message":"the initial names have been accepted","lastTransitionTime":"2020-01-01T00:00:00Z"}]}}`

func (s *session) installCRD(ctx context.Context, crd profile.Object) error {
	w, err := s.apply(ctx, crd)
	if err != nil || w.verb != trace.VerbCreate || s.cluster.Backend != cluster.Envtest {
		return err
	}
	_, err = s.client(w.handle).Patch(ctx, w.Name, types.MergePatchType, []byte(longEstablished),
		metav1.PatchOptions{FieldManager: trace.ControllerManager}, "status")
	return err
}

// webhooks returns the operator's own webhook configurations.
func (h *Harness) webhooks() []profile.Object {
	if h.session.local != nil {
		return h.session.local.Webhooks()
	}
	return slices.DeleteFunc(slices.Clone(h.run.Profile.Operator.Deploy.Objects), func(o profile.Object) bool { return !isWebhookConfiguration(o) })
}

// setupObjects returns the profile's objects with every component switched off. Those that the
// operator's webhooks have a say in are late: they must wait until it is up.
func (h *Harness) setupObjects() (early, late []profile.Object, err error) {
	s := h.session
	hooked := map[string]bool{}
	for _, configuration := range h.webhooks() {
		text, err := configuration.MarshalJSON()
		if err != nil {
			return nil, nil, err
		}
		for _, group := range gjson.GetBytes(text, `webhooks.#.rules.#.apiGroups|@flatten:{"deep":true}`).Array() {
			hooked[group.Str] = group.Str != ""
		}
	}
	for _, crd := range s.crds {
		if group, _, _ := unstructured.NestedString(crd.Object, "spec", "group"); operator.Converts(crd) {
			hooked[group] = true
		}
	}
	for _, object := range h.run.Profile.Setup.Objects {
		if object, err = h.switched(object); err != nil {
			return nil, nil, err
		}
		if hooked[object.GroupVersionKind().Group] {
			late = append(late, object)
		} else {
			early = append(early, object)
		}
	}
	return early, late, nil
}

func (s *session) applyAll(ctx context.Context, objects []profile.Object) error {
	for _, object := range objects {
		if _, err := s.apply(ctx, object); err != nil {
			return err
		}
	}
	return nil
}
