package envtest

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/settle-harness/settle/harness/internal/pki"
	"github.com/settle-harness/settle/harness/internal/proc"
	"github.com/settle-harness/settle/harness/internal/proxy"
	"github.com/settle-harness/settle/harness/internal/watch"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

func median(durations []time.Duration) float64 {
	slices.Sort(durations)
	return durations[len(durations)/2].Seconds()
}

func watchdog(b *testing.B) *proc.Watchdog {
	b.Helper()
	w, err := proc.NewWatchdog()
	NewWithT(b).Expect(err).NotTo(HaveOccurred())
	b.Cleanup(w.Close)
	return w
}

// BenchmarkStartStop starts and stops a control plane, by turns with envtest's stock settings on the
// same binaries.
func BenchmarkStartStop(b *testing.B) {
	g := NewWithT(b)
	var own, stock []time.Duration
	for range 5 {
		began := time.Now()
		c, err := start(b.Context(), watchdog(b))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(c.Stop()).To(Succeed())
		own = append(own, time.Since(began))

		environment := stockEnvtest(g, watchdog(b))
		began = time.Now()
		g.Expect(environment.Start()).NotTo(BeNil())
		g.Expect(environment.Stop()).To(Succeed())
		stock = append(stock, time.Since(began))
	}
	b.ReportMetric(median(own), "s-settle")
	b.ReportMetric(median(stock), "s-stock")
	b.ReportMetric(median(stock)/median(own), "x")
}

// BenchmarkProxy times one client's writes by turns directly and through the recording proxy. The
// changes of both are recorded and judged.
func BenchmarkProxy(b *testing.B) {
	g, ctx := NewWithT(b), b.Context()
	c, err := start(ctx, watchdog(b))
	g.Expect(err).NotTo(HaveOccurred())
	file, err := record.Create(filepath.Join(b.TempDir(), "trace"), record.NewSecrets())
	g.Expect(err).NotTo(HaveOccurred())
	defer func() { g.Expect(file.Close()).To(Succeed()) }()
	tape := record.NewTape(trace.Header{Bounds: trace.DefaultBounds()}, verdict.NewJudge(new(verdict.EndStates)).Observe, file.Append)
	tape.Append(trace.Event{Scenario: &trace.Scenario{}})
	tape.Append(trace.Event{Step: &trace.Step{Kind: trace.Action}})
	watcher, err := watch.Start(ctx, c.Config, tape, watch.Options{})
	g.Expect(err).NotTo(HaveOccurred())
	defer watcher.Stop()
	pair, err := pki.New()
	g.Expect(err).NotTo(HaveOccurred())
	proxy, err := proxy.Serve(ctx, proxy.ServerOptions{Config: c.Config, Traffic: proxy.NewTraffic(watcher), Certificate: pair})
	g.Expect(err).NotTo(HaveOccurred())
	defer proxy.Close()

	admin, meta := kubernetes.NewForConfigOrDie(c.Config), metav1.ObjectMeta{Name: "bench"}
	g.Expect(admin.CoreV1().ServiceAccounts("kube-system").Create(ctx, &corev1.ServiceAccount{ObjectMeta: meta}, metav1.CreateOptions{})).NotTo(BeNil())
	g.Expect(admin.RbacV1().ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: "kube-system", Name: meta.Name}},
	}, metav1.CreateOptions{})).NotTo(BeNil())
	token, err := admin.CoreV1().ServiceAccounts("kube-system").CreateToken(ctx, meta.Name, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	g.Expect(err).NotTo(HaveOccurred())
	connect := func(host string, authority []byte) kubernetes.Interface {
		return kubernetes.NewForConfigOrDie(&rest.Config{
			Host: host, BearerToken: token.Status.Token, QPS: -1, TLSClientConfig: rest.TLSClientConfig{CAData: authority},
		})
	}
	clients := []kubernetes.Interface{connect(c.Config.Host, c.Config.CAData), connect(proxy.URL, pair.Cert)}

	for _, size := range [][2]int{{1, 6000}, {2000, 1000}} {
		keys, writes := size[0], size[1]
		var took [2][]time.Duration
		for i := range writes {
			object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("bench-", keys, "-", i)}, Data: map[string]string{}}
			for key := range keys {
				object.Data[fmt.Sprint("key-", key)] = "a value of a common length"
			}
			began := time.Now()
			_, err := clients[i%2].CoreV1().ConfigMaps("kube-system").Create(ctx, object, metav1.CreateOptions{})
			took[i%2] = append(took[i%2], time.Since(began))
			g.Expect(err).NotTo(HaveOccurred())
		}
		b.ReportMetric(median(took[0])*1000, fmt.Sprint("ms-direct-", keys))
		b.ReportMetric(100*(median(took[1])/median(took[0])-1), fmt.Sprint("%-added-", keys))
	}
}
