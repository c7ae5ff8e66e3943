package envtest

import (
	"context"
	"testing"

	"github.com/settle-harness/settle/harness/cluster"
	"github.com/settle-harness/settle/harness/record"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/settle-harness/settle/harness/cluster/envtest/internal/embedded"
	"github.com/settle-harness/settle/harness/internal/proc"
	"github.com/settle-harness/settle/internal/testenv"
)

func TestEnvtest(t *testing.T) { testenv.Run(t, "envtest") }

func start(ctx context.Context, watchdog *proc.Watchdog) (*cluster.Cluster, error) {
	c, err := Provider{}.Start(ctx, cluster.Options{}, cluster.Host{Dir: watchdog.Dir, LogDir: watchdog.Dir, Secrets: record.NewSecrets(), Watchdog: watchdog})
	if err == nil {
		c.Config.QPS = -1
	}
	return c, err
}

// stockEnvtest returns envtest with its own settings, on the embedded servers' own commands.
func stockEnvtest(g Gomega, watchdog *proc.Watchdog) *envtest.Environment {
	log.SetLogger(logr.Discard())
	environment := &envtest.Environment{UseExistingCluster: new(false), ControlPlane: envtest.ControlPlane{Etcd: &envtest.Etcd{}}}
	var err error
	environment.ControlPlane.Etcd.Path, err = embedded.Link(watchdog.Dir+"/stock", embedded.Etcd, "")
	g.Expect(err).NotTo(HaveOccurred())
	environment.ControlPlane.GetAPIServer().Path, err = embedded.Link(watchdog.Dir+"/stock", embedded.APIServer, "")
	g.Expect(err).NotTo(HaveOccurred())
	return environment
}

// defaults returns the roles, bindings and priority classes of a cluster, without what differs by chance.
func defaults(ctx context.Context, config *rest.Config) (objects []unstructured.Unstructured) {
	rbac := schema.GroupVersion{Group: "rbac.authorization.k8s.io", Version: "v1"}
	for _, resource := range []schema.GroupVersionResource{
		rbac.WithResource("clusterroles"), rbac.WithResource("clusterrolebindings"), rbac.WithResource("roles"), rbac.WithResource("rolebindings"),
		{Group: "scheduling.k8s.io", Version: "v1", Resource: "priorityclasses"},
	} {
		list, err := dynamic.NewForConfigOrDie(config).Resource(resource).List(ctx, metav1.ListOptions{})
		Expect(err).NotTo(HaveOccurred())
		Expect(list.Items).NotTo(BeEmpty())
		for _, object := range list.Items {
			for _, field := range []string{"uid", "resourceVersion", "creationTimestamp", "managedFields"} {
				unstructured.RemoveNestedField(object.Object, "metadata", field)
			}
			objects = append(objects, object)
		}
	}
	return objects
}

var _ = It("the quick start leads to the same defaults as Kubernetes' own", func(ctx SpecContext) {
	watchdog, err := proc.NewWatchdog()
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(watchdog.Close)
	environment := stockEnvtest(Default, watchdog)
	stock, err := environment.Start()
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(environment.Stop)

	quick, err := start(ctx, watchdog)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(quick.Stop)
	Expect(defaults(ctx, quick.Config)).To(BeComparableTo(defaults(ctx, stock)))
})
