// Package catalog keeps the kinds that a cluster serves. Its owner updates it from CRDs as they
// come and go, so it never waits for discovery.
package catalog

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/settle-harness/settle/harness/trace"
)

// Resource is one kind, in the version that settle reads it in.
type Resource struct {
	schema.GroupVersionResource

	Kind       string
	Namespaced bool
}

// Ref names an object of this kind.
func (r Resource) Ref(namespace, name string) trace.Ref {
	if !r.Namespaced {
		namespace = ""
	}
	return trace.Ref{Group: r.Group, Kind: r.Kind, Namespace: namespace, Name: name}
}

// Catalog is safe for concurrent use.
type Catalog struct {
	mu      sync.RWMutex
	served  map[schema.GroupResource]Resource
	byKind  map[schema.GroupKind]Resource
	changed chan struct{}
}

// New returns an empty catalog.
func New() *Catalog {
	return &Catalog{
		served: map[schema.GroupResource]Resource{}, byKind: map[schema.GroupKind]Resource{}, changed: make(chan struct{}),
	}
}

// Add notes that a resource is served.
func (c *Catalog) Add(r Resource) {
	c.update(func() {
		c.served[r.GroupResource()], c.byKind[schema.GroupKind{Group: r.Group, Kind: r.Kind}] = r, r
	})
}

// Remove notes that a resource is no longer served. Its kind can still be looked up.
func (c *Catalog) Remove(resource schema.GroupResource) {
	c.update(func() { delete(c.served, resource) })
}

func (c *Catalog) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	close(c.changed)
	c.changed = make(chan struct{})
}

// All returns the served resources, and a channel that is closed when they change.
func (c *Catalog) All() ([]Resource, <-chan struct{}) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.Collect(maps.Values(c.served)), c.changed
}

// Served looks a served resource up.
func (c *Catalog) Served(resource schema.GroupResource) (Resource, bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	r, ok := c.served[resource]
	return r, ok
}

// Kind looks up a kind that is served or has been.
func (c *Catalog) Kind(group, kind string) (Resource, bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	r, ok := c.byKind[schema.GroupKind{Group: group, Kind: kind}]
	return r, ok
}

// Named resolves "Kind", "Kind.group" or "CRD". Of two kinds with one name it takes the core
// one, or else the one with the given scope.
func (c *Catalog) Named(name string, namespaced bool) (Resource, error) {
	if name == "CRD" {
		name = trace.CRD("").Kind
	}
	kind, group, qualified := strings.Cut(name, ".")
	if r, ok := c.Kind(group, kind); ok {
		return r, nil
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	found := slices.DeleteFunc(slices.Collect(maps.Values(c.byKind)), func(r Resource) bool { return qualified || r.Kind != kind })
	if inScope := slices.DeleteFunc(slices.Clone(found), func(r Resource) bool { return r.Namespaced != namespaced }); len(inScope) > 0 {
		found = inScope
	}
	switch len(found) {
	case 0:
		return Resource{}, fmt.Errorf("the cluster has no kind %q", name)
	case 1:
		return found[0], nil
	}
	var names []string
	for _, r := range found {
		names = append(names, r.Kind+"."+r.Group)
	}
	slices.Sort(names)
	return Resource{}, fmt.Errorf("the kind %q is ambiguous: write %s", name, strings.Join(names, " or "))
}
