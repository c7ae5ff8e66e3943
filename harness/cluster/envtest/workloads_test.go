package envtest

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/settle-harness/settle/harness/cluster"
	"github.com/settle-harness/settle/harness/cluster/catalog"
	"github.com/settle-harness/settle/harness/cluster/pods"
	"github.com/settle-harness/settle/harness/internal/poll"
	"github.com/settle-harness/settle/harness/internal/proc"
	"github.com/settle-harness/settle/harness/internal/proxy"
	"github.com/settle-harness/settle/harness/internal/watch"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
)

// live is a cluster with its controllers. Each write returns at rest, so no assertion has to wait.
type live struct {
	Gomega

	client      rest.Interface
	controllers cluster.Controllers
	traffic     *proxy.Traffic
}

func startLive(ctx context.Context, g Gomega, cleanup func(func())) *live {
	watchdog, err := proc.NewWatchdog()
	g.Expect(err).NotTo(HaveOccurred())
	cleanup(watchdog.Close)
	c, err := start(ctx, watchdog)
	g.Expect(err).NotTo(HaveOccurred())
	cleanup(func() { g.Expect(c.Stop()).To(Succeed()) })
	kinds := catalog.New()
	l := &live{Gomega: g, controllers: c.Controllers(kinds)}
	c.Config.WarningHandler = rest.NoWarnings{}
	watcher, err := watch.Start(ctx, c.Config, record.NewTape(trace.Header{}), watch.Options{Catalog: kinds, Notify: l.controllers.Observe})
	g.Expect(err).NotTo(HaveOccurred())
	cleanup(watcher.Stop)
	l.traffic = proxy.NewTraffic(watcher)
	config := rest.CopyConfig(c.Config)
	config.Wrap(l.traffic.Own)
	l.client = kubernetes.NewForConfigOrDie(config).Discovery().RESTClient()
	stop, err := l.controllers.Run(ctx, config)
	cleanup(stop)
	g.Expect(err).NotTo(HaveOccurred())
	l.rest(ctx)
	return l
}

func (l *live) rest(ctx context.Context) {
	l.Expect(poll.Patiently(ctx, func() string {
		requests := l.traffic.Count()
		why := l.traffic.Draining()
		if l.controllers.Busy() || l.traffic.Count() != requests {
			return "the controllers are busy"
		}
		return cmp.Or(why, l.traffic.Draining())
	})).To(Succeed())
}

// apply takes the fields of an object as YAML, and more of its metadata as entries of a flow mapping.
func (l *live) apply(ctx context.Context, path, kind, fields string, metadata ...string) {
	version, _, _ := strings.Cut(strings.SplitN(path, "/", 3)[2], "/namespaces")
	body := fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s, %s}\n%s", version, kind, filepath.Base(path), strings.Join(metadata, ", "), fields)
	l.Expect(l.client.Patch(types.ApplyPatchType).AbsPath(path).Param("fieldManager", "test").Body([]byte(body)).Do(ctx).Error()).To(Succeed())
	l.rest(ctx)
}

func (l *live) delete(ctx context.Context, path string) {
	l.Expect(l.client.Delete().AbsPath(path).Do(ctx).Error()).To(Succeed())
	l.rest(ctx)
}

// get returns what a gjson query finds in an object or a list.
func (l *live) get(ctx context.Context, path, query string) string {
	body, err := l.client.Get().AbsPath(path).DoRaw(ctx)
	l.Expect(err).NotTo(HaveOccurred())
	return gjson.GetBytes(body, query).String()
}

func workload(app string, replicas int) string {
	return fmt.Sprintf(`spec:
  replicas: %d
  selector: {matchLabels: {app: %s}}
  template: {metadata: {labels: {app: %[2]s}}, spec: {containers: [{name: c, image: "example.com/%[2]s:1"}]}}
`, replicas, app)
}

const service = "spec: {type: LoadBalancer, selector: {app: web}, ports: [{port: 80}]}"

var _ = Describe("A cluster at rest", Ordered, ContinueOnFailure, func() {
	var (
		l          *live
		core, apps string
		namespaces int
	)
	in := func(group string) string { return fmt.Sprintf("/apis/%s/v1/namespaces/n%d/", group, namespaces) }
	BeforeAll(func(ctx SpecContext) { l = startLive(ctx, Default, func(f func()) { DeferCleanup(f) }) })
	BeforeEach(func(ctx SpecContext) {
		namespaces++
		core, apps = fmt.Sprintf("/api/v1/namespaces/n%d/", namespaces), in("apps")
		l.controllers.Node().KeepPods(nil)
		l.apply(ctx, core, "Namespace", "")
	})
	const readiness = `items.#.status.conditions.#(type=="Ready").status`

	It("has a default ServiceAccount and the root CA in each namespace, and fills in tokens", func(ctx SpecContext) {
		Expect(l.get(ctx, core+"serviceaccounts", "items.#.metadata.name")).To(Equal(`["default"]`))
		Expect(l.get(ctx, core+"configmaps/kube-root-ca.crt", `data.ca\.crt`)).To(ContainSubstring("BEGIN CERTIFICATE"))
		l.apply(ctx, core+"secrets/token", "Secret", "type: kubernetes.io/service-account-token", "annotations: {kubernetes.io/service-account.name: default}")
		Expect(l.get(ctx, core+"secrets/token", "data.token")).NotTo(BeEmpty())
	})

	It("has a Deployment's Pods ready behind their Service, unless a rule keeps them down", func(ctx SpecContext) {
		l.apply(ctx, core+"services/web", "Service", service)
		l.apply(ctx, apps+"deployments/web", "Deployment", workload("web", 2)+"  minReadySeconds: 300")
		l.apply(ctx, in("policy")+"poddisruptionbudgets/web", "PodDisruptionBudget", "spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}")
		expect := func(ready bool, available, mayDisrupt string) {
			GinkgoHelper()
			Expect(l.get(ctx, in("discovery.k8s.io")+"endpointslices", "items.#.endpoints.#.conditions.ready|@flatten")).To(Equal(fmt.Sprintf("[%t,%[1]t]", ready)))
			Expect(l.get(ctx, apps+"deployments/web", "status.availableReplicas")).To(Equal(available))
			Expect(l.get(ctx, in("policy")+"poddisruptionbudgets/web", "status.disruptionsAllowed")).To(Equal(mayDisrupt))
			Expect(l.controllers.Node().KeepsPodsDown()).To(Equal(!ready))
		}
		expect(true, "2", "1")
		Expect(l.get(ctx, core+"pods", readiness)).To(Equal(`["True","True"]`))
		Expect(l.get(ctx, core+"endpoints/web", "subsets.0.addresses.#")).To(Equal("2"))
		Expect(l.get(ctx, core+"services/web", "status.loadBalancer.ingress.0.ip")).NotTo(BeEmpty())

		l.controllers.Node().KeepPods(pods.Rules{{Image: "example.com/web", State: pods.Failing}})
		l.rest(ctx)
		expect(false, "", "0")
		Expect(l.get(ctx, core+"pods", "items.0.status.containerStatuses.0.state.waiting.reason")).To(Equal("CrashLoopBackOff"))
		l.controllers.Node().KeepPods(pods.Rules{{Image: "example.com/web:2", State: pods.Failing}, {Label: "app=db", State: pods.Unready}})
		l.rest(ctx)
		expect(true, "2", "1")

		l.delete(ctx, apps+"deployments/web")
		Expect(l.get(ctx, core+"pods", "items.#")).To(Equal("0"))
	})

	It("runs a bare Pod and a DaemonSet", func(ctx SpecContext) {
		l.apply(ctx, core+"pods/bare", "Pod", "spec: {containers: [{name: c, image: bare}]}")
		l.apply(ctx, apps+"daemonsets/agent", "DaemonSet", strings.Replace(workload("agent", 1), "  replicas: 1\n", "", 1))
		Expect(l.get(ctx, core+"pods", readiness)).To(Equal(`["True","True"]`))
		Expect(l.get(ctx, core+"pods/bare", "[spec.nodeName,status.phase]")).To(Equal(`["settle-node","Running"]`))
	})

	It("has rolled a StatefulSet to its latest revision, with claims that bind, grow and go", func(ctx SpecContext) {
		const claim = "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"
		set := workload("db", 2) + "  volumeClaimTemplates: [{metadata: {name: data}, " + claim + "}]"
		l.apply(ctx, apps+"statefulsets/db", "StatefulSet", set)
		first := l.get(ctx, apps+"statefulsets/db", "status.currentRevision")
		l.apply(ctx, apps+"statefulsets/db", "StatefulSet", strings.Replace(set, "db:1", "db:2", 1))
		latest := l.get(ctx, apps+"statefulsets/db", "status.updateRevision")
		Expect(latest).NotTo(Equal(first))
		Expect(l.get(ctx, apps+"statefulsets/db", "[status.currentRevision,status.readyReplicas]")).To(Equal(fmt.Sprintf(`[%q,2]`, latest)))
		Expect(l.get(ctx, core+"persistentvolumeclaims", "items.#.status.phase")).To(Equal(`["Bound","Bound"]`))

		own := core + "persistentvolumeclaims/own"
		l.apply(ctx, own, "PersistentVolumeClaim", claim)
		l.apply(ctx, own, "PersistentVolumeClaim", strings.Replace(claim, "1Gi", "2Gi", 1))
		Expect(l.get(ctx, own, "status.capacity.storage")).To(Equal("2Gi"))
		l.delete(ctx, own)
		Expect(l.get(ctx, "/api/v1/persistentvolumes", "items.#")).To(Equal("2"))
	})

	It("has finished its Jobs, and deleted those whose time is up", func(ctx SpecContext) {
		job := func(image, more string) string {
			return "spec: {backoffLimit: 2, " + more + "template: {spec: {restartPolicy: Never, containers: [{name: c, image: " + image + "}]}}}"
		}
		l.controllers.Node().KeepPods(pods.Rules{{Image: "bad", State: pods.Failing}})
		jobs := in("batch") + "jobs/"
		l.apply(ctx, jobs+"bad", "Job", job("bad", ""))
		l.apply(ctx, jobs+"brief", "Job", job("good", "ttlSecondsAfterFinished: 0, "))
		l.apply(ctx, jobs+"good", "Job", job("good", ""))
		Expect(l.get(ctx, jobs, "items.#.status.conditions.1.type")).To(Equal(`["Failed","Complete"]`))
	})

	It("has counted what a quota limits", func(ctx SpecContext) {
		l.apply(ctx, core+"resourcequotas/q", "ResourceQuota", `spec: {hard: {pods: "5", count/deployments.apps: "2"}}`)
		l.apply(ctx, apps+"deployments/few", "Deployment", workload("few", 2))
		Expect(l.get(ctx, core+"resourcequotas/q", "status.used")).To(MatchJSON(`{"pods": "2", "count/deployments.apps": "1"}`))
		l.delete(ctx, apps+"deployments/few")
		Expect(l.get(ctx, core+"resourcequotas/q", "status.used")).To(MatchJSON(`{"pods": "0", "count/deployments.apps": "0"}`))
	})

	It("keeps a dependent whose owner's version is not served", func(ctx SpecContext) {
		for _, version := range []string{"v1", "v2", "v2beta1"} {
			l.apply(ctx, core+"secrets/"+version, "Secret", "",
				"ownerReferences: [{apiVersion: autoscaling/"+version+", kind: HorizontalPodAutoscaler, name: gone, uid: gone}]")
		}
		Expect(l.get(ctx, core+"secrets", "items.#.metadata.name")).To(Equal(`["v2beta1"]`))
	})
})

// BenchmarkPods brings the Pods of one Deployment to rest behind a Service. The memory is what settle's
// own process keeps for them.
func BenchmarkPods(b *testing.B) {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	for _, count := range []int{100, 1000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			const deployment = "/apis/apps/v1/namespaces/default/deployments/web"
			ctx := b.Context()
			l := startLive(ctx, NewWithT(b), b.Cleanup)
			l.apply(ctx, "/api/v1/namespaces/default/services/web", "Service", service)
			before, began := heap(), time.Now()
			l.apply(ctx, deployment, "Deployment", workload("web", count))
			b.ReportMetric(time.Since(began).Seconds()*1000/float64(count), "ms/pod")
			b.ReportMetric((heap()-before)/1024/float64(count), "KiB/pod")
			l.Expect(l.get(ctx, deployment, "status.availableReplicas")).To(Equal(fmt.Sprint(count)))
		})
	}
}
