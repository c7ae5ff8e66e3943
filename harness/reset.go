package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	runtimeclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/settle-harness/settle/harness/internal/poll"
	"github.com/settle-harness/settle/harness/internal/watch"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/trace"
)

// wipeTimeout is how long deleting may make no progress before the reset has failed.
const wipeTimeout = 20 * time.Second

// reset leaves the cluster with the given CRDs and nothing of any earlier scenario. If that cannot
// be verified, a cluster of settle's own is replaced.
func (h *Harness) reset(ctx context.Context, crds []profile.Object) error {
	if s := h.session; s.used {
		err := s.clean(ctx, crds)
		if err != nil && (!s.cluster.Own || ctx.Err() != nil || s.failure(h) != nil) {
			return err
		}
		if err != nil {
			h.tape.Append(trace.Event{Log: &trace.Log{Source: "settle", Text: "starting a fresh cluster: " + err.Error()}})
			if err := h.replaceSession(ctx); err != nil {
				return err
			}
		}
	}
	s := h.session
	s.used = true
	if s.local != nil {
		if err := s.local.Reset(); err != nil {
			return err
		}
	}
	return s.installCRDs(ctx, crds)
}

func (h *Harness) replaceSession(ctx context.Context) error {
	if err := h.session.close(); err != nil {
		return err
	}
	h.session.watcher.Forget()
	s, err := connect(ctx, h)
	if err != nil {
		return err
	}
	h.session = s
	return s.prepare(ctx, h)
}

func (s *session) clean(ctx context.Context, crds []profile.Object) error {
	if err := s.stopOperator(ctx); err != nil {
		return err
	}
	// A CRD of the setup that was edited, deleted or is of another version is installed anew.
	intact := map[string]bool{}
	for _, o := range s.watcher.Objects() {
		if edits, ok := s.pristine[o.UID]; ok && o.Ref.IsCRD() && s.crds[o.Ref.Name] != nil {
			foreign := !s.cluster.Own && !s.traffic.Created(o.UID)
			if foreign || edits == o.Edits && !o.Terminating && slices.Contains(crds, s.crds[o.Ref.Name]) {
				intact[o.Ref.Name] = true
			} else {
				delete(s.pristine, o.UID)
			}
		}
	}
	for name := range s.crds {
		if !intact[name] {
			delete(s.crds, name)
		}
	}
	if err := s.wipe(ctx, s.leftOver); err != nil {
		return err
	}
	return s.verify()
}

// leftOver reports whether a scenario or the operator made the object.
func (s *session) leftOver(o watch.Object) bool {
	if _, ok := s.pristine[o.UID]; ok {
		return false
	}
	return s.traffic.Created(o.UID) || s.cluster.Own && !o.ByControlPlane && !o.Ref.IsEvent()
}

// verify checks that what outlasts a reset is as it was. On somebody else's cluster it need not be.
func (s *session) verify() error {
	if !s.cluster.Own {
		return nil
	}
	lasting := 0
	for _, o := range s.watcher.Objects() {
		edits, ok := s.pristine[o.UID]
		if ok && !o.LeaderLock && !o.Ref.IsEvent() && s.local != nil && (edits != o.Edits || o.Terminating) {
			return fmt.Errorf("%s has been changed", o.Ref)
		}
		if ok && lasts(o) {
			lasting++
		}
	}
	if lasting < s.lasting {
		return errors.New("an object that the cluster began with has been deleted")
	}
	return nil
}

// lasts reports whether the object is one that only the operator or a scenario would delete.
func lasts(o watch.Object) bool {
	return !o.Ref.IsCRD() && !o.Ref.IsEvent() && !o.LeaderLock && len(o.Owners) == 0
}

// leave removes from somebody else's cluster what the run made, and nothing else.
func (s *session) leave(ctx context.Context) error {
	if err := s.drain(ctx); err != nil {
		return fmt.Errorf("clean up the cluster: %w", err)
	}
	if err := s.wipe(ctx, func(o watch.Object) bool { return s.traffic.Created(o.UID) }); err != nil {
		return fmt.Errorf("clean up the cluster: %w", err)
	}
	return nil
}

// made reports whether the run created the object, or something that it belongs to.
func (s *session) made(uid string) bool {
	return s.traffic.Created(uid) || slices.ContainsFunc(
		withDependents(s.watcher.Objects(), func(o watch.Object) bool { return s.traffic.Created(o.UID) }, map[string]bool{}),
		func(o watch.Object) bool { return o.UID == uid })
}

// withDependents returns the chosen objects with whatever they alone own or contain. It adds their
// UIDs to doomed, which may hold those of objects that are gone already.
func withDependents(objects []watch.Object, chosen func(watch.Object) bool, doomed map[string]bool) []watch.Object {
	namespaces := map[string]bool{}
	for grown := true; grown; {
		grown = false
		for _, o := range objects {
			owned := len(o.Owners) > 0 && !slices.ContainsFunc(o.Owners, func(uid string) bool { return !doomed[uid] })
			if !doomed[o.UID] && (owned || namespaces[o.Ref.Namespace] || chosen(o)) {
				doomed[o.UID], grown = true, true
			}
			if doomed[o.UID] && o.Ref.Is("", "Namespace") && !namespaces[o.Ref.Name] {
				namespaces[o.Ref.Name], grown = true, true
			}
		}
	}
	return slices.DeleteFunc(objects, func(o watch.Object) bool { return !doomed[o.UID] })
}

// wipe deletes the chosen objects and their dependents, whatever their finalizers.
func (s *session) wipe(ctx context.Context, chosen func(watch.Object) bool) error {
	doomed := map[string]bool{}
	fewest, progressed := 0, time.Now()
	for {
		left := withDependents(s.watcher.Objects(), chosen, doomed)
		if len(left) == 0 {
			return s.drain(ctx)
		}
		if len(left) != fewest {
			fewest, progressed = len(left), time.Now()
		}
		err := s.wipeRound(ctx, left, time.Since(progressed) > time.Second)
		if time.Since(progressed) > wipeTimeout {
			return errors.Join(fmt.Errorf("%s will not go away", left[0].Ref), err)
		}
		if err := errors.Join(poll.Sleep(ctx, min(time.Since(progressed)/10, time.Second)), until(ctx, s.watcher.Behind)); err != nil {
			return err
		}
	}
}

// wipeRound takes each object one stage nearer to being gone. Webhooks go first, since nothing
// answers them now. A CRD waits for its objects, and a namespace is released only when it is empty.
func (s *session) wipeRound(ctx context.Context, left []watch.Object, slow bool) error {
	if hooks := slices.DeleteFunc(slices.Clone(left), func(o watch.Object) bool {
		return !o.Ref.IsWebhookConfiguration()
	}); len(hooks) > 0 {
		left = hooks
	}
	namespaces, kinds := map[string]bool{}, map[string]bool{}
	for _, o := range left {
		namespaces[o.Ref.Namespace], kinds[o.Resource.GroupResource().String()] = true, true
	}
	var group errgroup.Group
	group.SetLimit(concurrency)
	for _, o := range left {
		group.Go(func() error {
			uid, client := types.UID(o.UID), s.client(handle{Ref: o.Ref, resource: o.Resource})
			var err error
			switch {
			case o.Ref.IsCRD() && !slow && (o.Terminating || kinds[o.Ref.Name]):
			case !o.Terminating || !o.Finalizers && o.Ref.Is("", "Pod"):
				err = client.Delete(ctx, o.Ref.Name, metav1.DeleteOptions{
					Preconditions: &metav1.Preconditions{UID: &uid}, GracePeriodSeconds: new(int64),
					PropagationPolicy: new(metav1.DeletePropagationBackground),
				})
			case o.Finalizers:
				_, err = client.Patch(ctx, o.Ref.Name, types.MergePatchType,
					fmt.Appendf(nil, `{"metadata":{"uid":%q,"finalizers":null}}`, uid), metav1.PatchOptions{})
			case o.Ref.Is("", "Namespace") && !namespaces[o.Ref.Name] && s.cluster.Own:
				err = s.finalize(ctx, o)
			}
			if apierrors.IsConflict(err) {
				return nil
			}
			return runtimeclient.IgnoreNotFound(err)
		})
	}
	return group.Wait()
}

// finalize releases an empty namespace, without the namespace controller's round of every kind.
func (s *session) finalize(ctx context.Context, o watch.Object) error {
	namespace, err := s.typed.CoreV1().Namespaces().Get(ctx, o.Ref.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	namespace.Spec = corev1.NamespaceSpec{}
	_, err = s.typed.CoreV1().Namespaces().Finalize(ctx, namespace, metav1.UpdateOptions{})
	return err
}

// stopOperator stops the operator and waits for the requests that it left behind.
func (s *session) stopOperator(ctx context.Context) error {
	if err := s.operator.Stop(ctx); err != nil {
		return err
	}
	return s.drain(ctx)
}

// releaseLeadership deletes the locks that the stopped operator held, so that the next need not
// wait for them to expire.
func (s *session) releaseLeadership(ctx context.Context) error {
	if !s.cluster.Own && s.local == nil {
		return nil
	}
	return s.wipe(ctx, func(o watch.Object) bool { return o.LeaderLock && s.leftOver(o) })
}
