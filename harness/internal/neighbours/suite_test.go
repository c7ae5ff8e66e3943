package neighbours

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/settle-harness/settle/harness/cluster/catalog"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/internal/testenv"
)

func TestNeighbours(t *testing.T) { testenv.Run(t, "neighbours") }

// fakeCluster stores objects by kind and name, and shows each version to a runner.
type fakeCluster struct {
	runner *Runner
	kinds  *catalog.Catalog

	mu       sync.Mutex
	objects  map[string][]byte
	version  int
	managers []string
	refusing bool
}

func newCluster(neighbours ...Neighbour) *fakeCluster {
	c := &fakeCluster{kinds: catalog.New(), objects: map[string][]byte{}}
	c.kinds.Add(resourceOf("v1", "Secret"))
	c.runner = NewRunner(c.kinds, neighbours...)
	server := httptest.NewServer(c)
	ctx, cancel := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	Expect(c.runner.Run(ctx, &rest.Config{Host: server.URL, QPS: -1}, &wg)).To(Succeed())
	DeferCleanup(func() { cancel(); wg.Wait(); server.Close() })
	return c
}

func resourceOf(apiVersion, kind string) catalog.Resource {
	resource, _ := meta.UnsafeGuessKindToResource(schema.FromAPIVersionAndKind(apiVersion, kind))
	clusterScoped := kind == "ClusterIssuer" || strings.Contains(apiVersion, ".k8s.io/")
	return catalog.Resource{GroupVersionResource: resource, Kind: kind, Namespaced: !clusterScoped}
}

func (c *fakeCluster) store(text []byte) {
	c.version++
	text, err := jsonpatch.MergePatch(text, fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q}}`, strconv.Itoa(c.version)))
	Expect(err).NotTo(HaveOccurred())
	resource := resourceOf(gjson.GetBytes(text, "apiVersion").Str, gjson.GetBytes(text, "kind").Str)
	c.kinds.Add(resource)
	c.objects[resource.Kind+"/"+gjson.GetBytes(text, "metadata.name").Str] = text
	c.runner.Observe(resource, string(text), false)
}

func (c *fakeCluster) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	defer GinkgoRecover()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.refusing {
		w.WriteHeader(http.StatusInternalServerError)
		return
	}
	info, err := (&request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}).NewRequestInfo(r)
	Expect(err).NotTo(HaveOccurred())
	body, err := io.ReadAll(r.Body)
	Expect(err).NotTo(HaveOccurred())
	if r.Method == http.MethodPatch {
		resource, _ := c.kinds.Served(schema.GroupResource{Group: info.APIGroup, Resource: info.Resource})
		before := c.objects[resource.Kind+"/"+info.Name]
		patch, err := jsonpatch.DecodePatch(body)
		Expect(err).NotTo(HaveOccurred())
		body, err = patch.Apply(before)
		Expect(err).NotTo(HaveOccurred())
		if gjson.GetBytes(body, "metadata.resourceVersion").Str != gjson.GetBytes(before, "metadata.resourceVersion").Str {
			w.WriteHeader(http.StatusConflict)
			return
		}
	}
	c.managers = append(c.managers, r.URL.Query().Get("fieldManager"))
	c.store(body)
	_, _ = w.Write(body) //nolint:gosec // No browser reads it.
}

// apply stores objects, and waits until the neighbours say that they are done.
func (c *fakeCluster) apply(manifests ...string) {
	GinkgoHelper()
	c.mu.Lock()
	for _, manifest := range manifests {
		text, err := yaml.YAMLToJSON([]byte(manifest))
		Expect(err).NotTo(HaveOccurred())
		c.store(text)
	}
	c.mu.Unlock()
	Eventually(c.runner.Busy, "1m").Should(BeFalse())
}

func (c *fakeCluster) remove(key string) {
	GinkgoHelper()
	gone := c.get(key)
	c.mu.Lock()
	delete(c.objects, key)
	c.mu.Unlock()
	c.runner.Observe(resourceOf(gone.Get("apiVersion").Str, gone.Get("kind").Str), gone.Raw, true)
	c.apply()
}

func (c *fakeCluster) get(key string) object {
	c.mu.Lock()
	defer c.mu.Unlock()
	return object{Result: gjson.ParseBytes(c.objects[key])}
}

func (c *fakeCluster) refuse(refusing bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refusing = refusing
}

// writtenBy requires that all writes came from one field manager, which is a peer.
func (c *fakeCluster) writtenBy(manager string) {
	GinkgoHelper()
	c.mu.Lock()
	defer c.mu.Unlock()
	Expect(c.managers).To(HaveEach(manager))
	Expect(trace.ActorOf(manager)).To(Equal(trace.Peer))
}
