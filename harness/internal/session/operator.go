package session

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/settle-harness/settle/harness/internal/client"
	"github.com/settle-harness/settle/harness/internal/operator"
	"github.com/settle-harness/settle/harness/internal/poll"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/trace"
)

// Operator is the operator under test, on a session's cluster.
type Operator struct {
	operator.Operator

	// local is nil for an operator that is deployed in the cluster.
	local *operator.Local
	// direct means that its requests do not pass through settle.
	direct  bool
	session *Session
	// starting is when it was last seen to be starting, until it is up.
	starting time.Time
}

// Launch registers the operator's webhooks, and starts a version. With wait set, it returns only once
// the operator is up or has crashed.
func (o *Operator) Launch(ctx context.Context, version string, wait bool) error {
	for _, configuration := range o.Webhooks() {
		if _, err := o.session.User.Apply(ctx, configuration); err != nil {
			return err
		}
	}
	if err := o.start(ctx, version); err != nil || !wait {
		return err
	}
	return poll.Patiently(ctx, func() string {
		if why := o.Starting(ctx); o.Crash() == nil {
			return why
		}
		return ""
	})
}

func (o *Operator) start(ctx context.Context, version string) error {
	s := o.session
	s.Traffic.Restarted()
	o.starting = time.Now()
	s.Recording.Append(trace.Event{Process: &trace.Process{Name: "operator", Awaited: s.Targets.AnyExists()}})
	return o.Start(ctx, cmp.Or(version, profile.Current))
}

// stop stops the operator and waits for the requests that it left behind.
func (o *Operator) stop(ctx context.Context) error {
	if err := o.Stop(ctx); err != nil {
		return err
	}
	return o.session.Drain(ctx)
}

// Pause stops the operator between scenarios, so that a looping one takes no CPU from other clusters.
func (o *Operator) Pause(ctx context.Context) {
	if !o.session.Choice.Keep {
		_ = o.Stop(ctx) // The next reset tries again, and reports the error.
	}
}

// Replace stops the operator and prepares the cluster for a version, over the state that it leaves.
// The returned function starts that version.
func (o *Operator) Replace(ctx context.Context, version string) (start func() error, err error) {
	s := o.session
	err = o.stop(ctx)
	if err == nil && (s.Cluster.Own || o.Proxied()) {
		err = s.wiper.LeaderLocks(ctx)
	}
	if err == nil {
		err = s.crds.Install(ctx, CRDs(s.Profile, version))
	}
	return func() error { return o.start(ctx, version) }, err
}

// CRDs returns those of a version of the operator. An empty version means the current one.
func CRDs(p *profile.Profile, version string) []profile.Object {
	return p.Operator.Versions[cmp.Or(version, profile.Current)].CRDs
}

// Webhooks returns the operator's own webhook configurations.
func (o *Operator) Webhooks() []profile.Object {
	if o.local != nil {
		return o.local.Webhooks()
	}
	return slices.DeleteFunc(slices.Clone(o.session.Profile.Operator.Deploy.Objects), func(o profile.Object) bool { return !isWebhookConfiguration(o) })
}

func isWebhookConfiguration(object profile.Object) bool {
	return trace.Ref{Group: object.GroupVersionKind().Group, Kind: object.GetKind()}.IsWebhookConfiguration()
}

// HookedGroups returns the API groups in which the admission or conversion webhooks of a version have a say.
func (o *Operator) HookedGroups(version string) (map[string]bool, error) {
	hooked := map[string]bool{}
	for _, configuration := range o.Webhooks() {
		text, err := configuration.MarshalJSON()
		if err != nil {
			return nil, err
		}
		for _, group := range gjson.GetBytes(text, `webhooks.#.rules.#.apiGroups|@flatten:{"deep":true}`).Array() {
			hooked[group.Str] = group.Str != ""
		}
	}
	for _, crd := range CRDs(o.session.Profile, version) {
		if group, _, _ := unstructured.NestedString(crd.Object, "spec", "group"); operator.Converts(crd) {
			hooked[group] = true
		}
	}
	return hooked, nil
}

// Watches reports whether the operator is known to watch the kind of an object.
func (o *Operator) Watches(h client.Handle) bool {
	_, watched := o.session.Traffic.Reads(h.Resource.GroupResource())
	return watched
}

// Local returns the operator's processes, or nil if it is deployed in the cluster.
func (o *Operator) Local() *operator.Local { return o.local }

// Proxied reports whether the operator's requests pass through settle.
func (o *Operator) Proxied() bool { return !o.direct }
