// Package watch follows the stored changes of a cluster and appends them to a trace.
//
// A [Watcher] delivers every change of a kind in the order in which the API server stored it, and says
// so with a [trace.Gap] whenever it cannot.
package watch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/settle-harness/settle/harness/cluster/catalog"
	"github.com/settle-harness/settle/harness/internal/poll"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
)

// ErrUnknownKind is wrapped by the error for a kind that the cluster does not serve.
var ErrUnknownKind = errors.New("the cluster serves no such kind")

// Options configures a watcher.
type Options struct {
	record.Scope

	// Secrets learns the values of the Secrets that are seen. By default the watcher has its own.
	Secrets *record.Secrets
	// Shared means that others use the cluster too. Content is then recorded only for objects that
	// were passed to [Watcher.Claim], and for their dependents.
	Shared bool
	// Catalog, if set, is kept up to date with the kinds that are served.
	Catalog *catalog.Catalog
	// KeptDown, if set, tells the workloads that are not meant to roll out.
	KeptDown func(workload gjson.Result) bool
	// Notify, if set, is called with each object's JSON before the watcher counts it as seen. It
	// must be quick and must not keep the watcher waiting.
	Notify func(resource catalog.Resource, object string, deleted bool)
}

// Watcher follows the stored changes of a cluster. It only ever gets, lists and watches.
type Watcher struct {
	Options

	Tape *record.Tape
	// Server is the address of the API server.
	Server *url.URL

	privacy *privacy
	authors *authors
	// addOnsMet is a set of field managers.
	addOnsMet sync.Map
	client    *http.Client
	ctx       context.Context //nolint:containedctx // Streams start whenever a CRD appears.
	cancel    context.CancelFunc
	wg        sync.WaitGroup

	mu      sync.Mutex
	streams map[schema.GroupResource][]*stream
	started bool
}

// Start starts a watcher, and returns once it has listed everything.
func Start(ctx context.Context, config *rest.Config, tape *record.Tape, options Options) (*Watcher, error) {
	config = rest.CopyConfig(config)
	config.Timeout, config.QPS, config.WarningHandler = 0, -1, rest.NoWarnings{}
	w := &Watcher{Options: options, Tape: tape, authors: newAuthors(), streams: map[schema.GroupResource][]*stream{}}
	if w.Secrets == nil {
		w.Secrets = record.NewSecrets()
	}
	if w.Shared {
		w.privacy = newPrivacy()
	}
	if w.Catalog == nil {
		w.Catalog = catalog.New()
	}
	var err error
	if w.client, err = rest.HTTPClientFor(config); err != nil {
		return nil, err
	}
	if w.Server, _, err = rest.DefaultServerUrlFor(config); err != nil {
		return nil, err
	}
	resources, err := w.discover(ctx, config)
	if err != nil {
		return nil, err
	}
	w.ctx, w.cancel = context.WithCancel(context.WithoutCancel(ctx))
	for _, resource := range resources {
		w.follow(resource, false)
	}
	if err := w.CatchUp(ctx); err != nil {
		w.Stop()
		return nil, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.started = true
	return w, nil
}

func (w *Watcher) discover(ctx context.Context, config *rest.Config) (resources []catalog.Resource, err error) {
	client, err := discovery.NewDiscoveryClientForConfigAndClient(config, w.client)
	if err != nil {
		return nil, err
	}
	lists, err := client.ServerPreferredResourcesWithContext(ctx)
	if failed, partial := discovery.GroupDiscoveryFailedErrorGroups(err); partial {
		for version := range failed {
			w.Tape.Append(trace.Event{Unchecked: &trace.Unchecked{What: "the kinds of " + version.String() + ": their API is unavailable"}})
		}
	} else if err != nil {
		return nil, fmt.Errorf("ask the cluster for its kinds: %w", err)
	}
	unmatched := slices.Clone(w.Kinds)
	for _, list := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "watch"}}, lists) {
		version, _ := schema.ParseGroupVersion(list.GroupVersion)
		for _, r := range list.APIResources {
			names := func(name string) bool { return named(r, version.Group, name) }
			unmatched = slices.DeleteFunc(unmatched, names)
			// events.k8s.io serves the core Events a second time.
			if version.Group != "events.k8s.io" && (len(w.Kinds) == 0 || slices.ContainsFunc(w.Kinds, names)) {
				resources = append(resources, catalog.Resource{GroupVersionResource: version.WithResource(r.Name), Kind: r.Kind, Namespaced: r.Namespaced})
			}
		}
	}
	if len(unmatched) > 0 {
		return nil, fmt.Errorf("%w: %s", ErrUnknownKind, strings.Join(unmatched, ", "))
	}
	return resources, nil
}

func named(r metav1.APIResource, group, name string) bool {
	name, wanted, qualified := strings.Cut(strings.ToLower(name), ".")
	return (!qualified || wanted == group) && (name == r.Name || name == strings.ToLower(r.Kind) || slices.Contains(r.ShortNames, name))
}

// follow starts watching a resource, or switches to another version of it. Edited means that its
// CRD has just changed.
func (w *Watcher) follow(resource catalog.Resource, edited bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if streams, ok := w.streams[resource.GroupResource()]; ok {
		for _, s := range streams {
			if s.redefine(resource, edited) {
				w.Catalog.Add(resource)
			}
		}
		return
	}
	namespaces := w.Namespaces
	if !resource.Namespaced || len(namespaces) == 0 {
		namespaces = []string{""}
	}
	for _, namespace := range namespaces {
		s := newStream(w, resource, namespace)
		w.streams[resource.GroupResource()] = append(w.streams[resource.GroupResource()], s)
		w.wg.Go(s.run)
	}
	w.Catalog.Add(resource)
}

// observeCRD keeps the set of streams in step with the CRDs.
func (w *Watcher) observeCRD(crd gjson.Result, edited, deleted bool) {
	spec := crd.Get("spec")
	resource := catalog.Resource{Kind: strings.Clone(spec.Get("names.kind").Str), Namespaced: spec.Get("scope").Str == "Namespaced"}
	resource.Group, resource.Resource = strings.Clone(spec.Get("group").Str), strings.Clone(spec.Get("names.plural").Str)
	for _, version := range spec.Get("versions").Array() {
		if version.Get("served").Bool() && (resource.Version == "" || version.Get("storage").Bool()) {
			resource.Version = strings.Clone(version.Get("name").Str)
		}
	}
	_, following := w.Catalog.Served(resource.GroupResource())
	switch {
	case deleted || resource.Version == "":
		w.Catalog.Remove(resource.GroupResource())
		w.mu.Lock()
		streams := w.streams[resource.GroupResource()]
		delete(w.streams, resource.GroupResource())
		w.mu.Unlock()
		for _, s := range streams {
			s.end()
		}
	case established(crd) && (following || len(w.Kinds) == 0):
		w.follow(resource, edited)
	}
}

func established(crd gjson.Result) bool {
	return crd.Get(`status.conditions.#(type=="Established").status`).Str == "True"
}

func (w *Watcher) all() []*stream {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Concat(slices.Collect(maps.Values(w.streams))...)
}

func (w *Watcher) stream(resource schema.GroupResource) *stream {
	w.mu.Lock()
	defer w.mu.Unlock()
	if streams := w.streams[resource]; len(streams) == 1 && w.LabelSelector == "" && w.FieldSelector == "" && streams[0].namespace == "" {
		return streams[0]
	}
	return nil
}

// Latest returns an object as last seen, or the zero Object. Followed is false if the watcher may not
// see every write to that resource.
func (w *Watcher) Latest(resource schema.GroupResource, ref trace.Ref) (object Object, followed bool) {
	s := w.stream(resource)
	if s == nil {
		return Object{}, false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if o := s.objects[ref]; o != nil {
		object = o.Object
	}
	return object, true
}

// Expect notes a write that the watcher is behind on until it has seen it: a version of the resource,
// or the deletion of the object with that UID.
func (w *Watcher) Expect(resource schema.GroupResource, ref trace.Ref, version uint64, deletedUID string) {
	if s := w.stream(resource); s != nil {
		s.expect(ref, version, deletedUID)
	}
}

// Behind names a kind whose watch is not connected or has yet to deliver a write that it was told to
// expect. It returns "" when the watcher has caught up.
func (w *Watcher) Behind() string {
	for _, s := range w.all() {
		if why := s.behind(); why != "" {
			return why
		}
	}
	return ""
}

// Readable reports whether at least one kind may be read.
func (w *Watcher) Readable() bool {
	return slices.ContainsFunc(w.all(), func(s *stream) bool { return !s.isForbidden() })
}

// RepeatGaps appends a gap once more for each kind that still cannot be read, so that a scenario
// that has just begun does not pass without it.
func (w *Watcher) RepeatGaps() {
	for _, s := range w.all() {
		s.mu.Lock()
		if s.gap != nil {
			w.Tape.Append(trace.Event{Gap: s.gap})
		}
		s.mu.Unlock()
	}
}

// CatchUp waits until the watcher is not behind.
func (w *Watcher) CatchUp(ctx context.Context) error { return poll.Until(ctx, w.Behind) }

// Object is one object as the watcher last saw it.
type Object struct {
	Resource catalog.Resource
	Ref      trace.Ref
	UID      string
	// Version is its resourceVersion.
	Version uint64
	// Owners holds the UIDs of its owners, and FirstOwners those that it had when it was first seen.
	Owners, FirstOwners []string
	Terminating         bool
	// Finalizers reports whether it has any, and LeaderLock whether it is used to elect a leader.
	Finalizers, LeaderLock bool
	// Pending is as in [trace.Change].
	Pending string
	// ByControlPlane means that Kubernetes itself created it.
	ByControlPlane bool
	// Edits counts content changes by anyone but the control plane.
	Edits int
}

// Objects returns everything that the watcher knows of.
func (w *Watcher) Objects() (objects []Object) {
	for _, s := range w.all() {
		s.mu.Lock()
		for _, o := range s.objects {
			objects = append(objects, o.Object)
		}
		s.mu.Unlock()
	}
	return objects
}

// Stop ends all watches. Nothing is appended to the tape after it returns.
func (w *Watcher) Stop() {
	w.cancel()
	w.wg.Wait()
}

// Forget tells the tape that every object is gone, for a stopped watcher whose cluster is replaced.
func (w *Watcher) Forget() {
	for _, s := range w.all() {
		s.end()
	}
}
