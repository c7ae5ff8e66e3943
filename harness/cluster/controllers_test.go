package cluster

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/settle-harness/settle/harness/cluster/catalog"
)

var _ = It("stopped controllers leave the rest of their queue undone", func(ctx SpecContext) {
	const orphans = 500
	kinds := catalog.New()
	configMaps := catalog.Resource{GroupVersionResource: corev1.SchemeGroupVersion.WithResource("configmaps"), Kind: "ConfigMap", Namespaced: true}
	kinds.Add(configMaps)
	controllers := (&Cluster{Backend: Envtest}).NewControllers(kinds, nil)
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
	Expect(controllers.Run(ctx, &rest.Config{Host: server.URL, QPS: -1})).To(Succeed())
	stop := controllers.stop
	controllers.stop = func() { stop(); stopping.Done() }
	DeferCleanup(func() {
		controllers.Stop()
		Expect(asked.Load()).To(BeNumerically("<", orphans/10))
	})
	Eventually(asked.Load, "1m").Should(BeNumerically(">", 0))
})
