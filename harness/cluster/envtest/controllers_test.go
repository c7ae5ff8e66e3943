package envtest

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/settle-harness/settle/harness/cluster"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/settle-harness/settle/harness/cluster/catalog"
	"github.com/settle-harness/settle/harness/cluster/envtest/internal/embedded"
)

// onStop is a controller that only reports being stopped.
type onStop func()

func (onStop) Observe(catalog.Resource, string, bool) {}
func (onStop) Busy() bool                             { return false }

func (stopped onStop) Run(ctx context.Context, _ *rest.Config, _ *sync.WaitGroup) error {
	context.AfterFunc(ctx, stopped)
	return nil
}

var _ = It("stopped controllers leave the rest of their queue undone", func(ctx SpecContext) {
	const orphans = 500
	kinds := catalog.New()
	configMaps := catalog.Resource{GroupVersionResource: corev1.SchemeGroupVersion.WithResource("configmaps"), Kind: "ConfigMap", Namespaced: true}
	kinds.Add(configMaps)
	controllers := cluster.Controllers{embedded.NewControllers(kinds)}
	for i := range orphans {
		controllers.Observe(configMaps, fmt.Sprintf(`{"metadata": {"name": "orphan%d", "namespace": "ns", "uid": "%[1]d",
			"ownerReferences": [{"apiVersion": "v1", "kind": "ConfigMap", "name": "gone", "uid": "gone"}]}}`, i), false)
	}

	// The server answers nothing about an orphan until the controllers have been told to stop.
	var asked atomic.Int64
	var stopping sync.WaitGroup
	stopping.Add(1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "/configmaps/orphan") {
			asked.Add(1)
			stopping.Wait()
		}
		http.NotFound(w, r)
	}))
	DeferCleanup(server.Close)
	stop, err := append(controllers, onStop(stopping.Done)).Run(ctx, &rest.Config{Host: server.URL, QPS: -1})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() {
		stop()
		Expect(asked.Load()).To(BeNumerically("<", orphans/10))
	})
	Eventually(asked.Load, "1m").Should(BeNumerically(">", 0))
})
