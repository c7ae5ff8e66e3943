package cli_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/settle-harness/settle/cmd/settle/internal/cli"
	"github.com/settle-harness/settle/fixtures"
	"github.com/settle-harness/settle/harness"
	"github.com/settle-harness/settle/harness/cluster"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/reports"
)

var _ = Describe("settle watch", Ordered, ContinueOnFailure, func() {
	const crd = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
	var (
		ctx     = context.Background()
		server  *cluster.Cluster
		admin   *kubernetes.Clientset
		out     string
		printed *gbytes.Buffer
		// interrupt is Ctrl-C to the latest watch.
		interrupt context.CancelFunc
	)

	// watch starts the command as a user who can only get, list and watch, and returns its exit code to come.
	watch := func(args ...string) <-chan int {
		running, cancel := context.WithCancel(ctx)
		buffer, exit := gbytes.NewBuffer(), make(chan int, 1)
		printed, interrupt = buffer, cancel
		args = append([]string{"watch", "--kubeconfig", server.Kubeconfig, "--as", "reader"}, args...)
		var wg sync.WaitGroup
		wg.Go(func() { exit <- cli.Main(running, args, buffer, buffer) })
		DeferCleanup(func() {
			cancel()
			wg.Wait()
			GinkgoWriter.Println(string(buffer.Contents()))
		})
		return exit
	}
	says := func(pattern string) {
		GinkgoHelper()
		Eventually(printed, 20*time.Second).Should(gbytes.Say(pattern))
	}
	label := func(path, manager, value string) {
		GinkgoHelper()
		patch := fmt.Appendf(nil, `{"metadata":{"labels":{"part-of":%q}}}`, value)
		Expect(admin.RESTClient().Patch(types.MergePatchType).AbsPath(path).Param("fieldManager", manager).Body(patch).Do(ctx).Error()).To(Succeed())
	}
	fight := func(path string) {
		GinkgoHelper()
		for range 5 {
			label(path, "left", "kserve")
			label(path, "right", "model-mesh")
		}
	}
	// proxy stands before the API server. Intercept may answer a request in its place.
	proxy := func(intercept func(http.ResponseWriter, *http.Request) bool) *httptest.Server {
		target, err := url.Parse(server.Config.Host)
		Expect(err).NotTo(HaveOccurred())
		forward := httputil.NewSingleHostReverseProxy(target)
		forward.Transport, err = rest.TransportFor(server.Config)
		Expect(err).NotTo(HaveOccurred())
		forward.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
		front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !intercept(w, r) {
				forward.ServeHTTP(w, r)
			}
		}))
		DeferCleanup(front.Close)
		return front
	}

	BeforeAll(func() {
		path, err := fixtures.Extract(GinkgoT().TempDir())
		Expect(err).NotTo(HaveOccurred())
		p, err := profile.Load(path, nil)
		Expect(err).NotTo(HaveOccurred())
		run, err := harness.NewRun(ctx, harness.Options{Profile: p})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(run.Close)
		h, err := run.Start(ctx) // With no scenario, the operator never starts.
		Expect(err).NotTo(HaveOccurred())
		server = h.Cluster()
		admin = kubernetes.NewForConfigOrDie(server.Config)

		for user, resource := range map[string]string{"reader": "*", "narrow": "configmaps"} {
			name := metav1.ObjectMeta{Name: user}
			Expect(admin.RbacV1().ClusterRoles().Create(ctx, &rbacv1.ClusterRole{ObjectMeta: name, Rules: []rbacv1.PolicyRule{
				{APIGroups: []string{"*"}, Resources: []string{resource}, Verbs: []string{"get", "list", "watch"}},
			}}, metav1.CreateOptions{})).Error().To(Succeed())
			Expect(admin.RbacV1().ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{
				ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: user}, Subjects: []rbacv1.Subject{{Kind: "User", Name: user}},
			}, metav1.CreateOptions{})).Error().To(Succeed())
		}
		for namespace, names := range map[string][]string{"default": {"a", "b"}, "kube-public": {"a"}} {
			for _, name := range names {
				object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"name": name}}}
				Expect(admin.CoreV1().ConfigMaps(namespace).Create(ctx, object, metav1.CreateOptions{})).Error().To(Succeed())
			}
		}
		Expect(admin.RESTClient().Post().AbsPath(crd).SetHeader("Content-Type", "application/json").Body([]byte(`{
			"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "widgets.example.com"},
			"spec": {"group": "example.com", "scope": "Cluster", "names": {"plural": "widgets", "kind": "Widget"},
				"versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}}]}
		}`)).Do(ctx).Error()).To(Succeed())
	})

	BeforeEach(func() {
		out = GinkgoT().TempDir()
		GinkgoT().Setenv("GITHUB_STEP_SUMMARY", "")
	})

	It("names a fight over a CRD, and settle check agrees", func() {
		exit := watch("--for", "1m", "--out", out)
		says("watching customresourcedefinitions")
		fight(crd + "/widgets.example.com")
		says(`changed CustomResourceDefinition/widgets.example.com changes=\d+ managers=left,right fields=metadata.labels.part-of`)
		says("fight CustomResourceDefinition/widgets.example.com")
		interrupt()
		Expect(<-exit).To(Equal(1))

		again := GinkgoT().TempDir()
		Expect(cli.Main(ctx, []string{"check", out, "--out", again}, GinkgoWriter, GinkgoWriter)).To(Equal(1))
		first, err := reports.Read(out)
		Expect(err).NotTo(HaveOccurred())
		Expect(first.Findings).To(ConsistOf(HaveField("Class", trace.Fight)))
		Expect(reports.Read(again)).To(HaveField("Findings", ConsistOf(HaveField("Finding", first.Findings[0].Finding))))
	})

	It("passes an idle cluster with all kinds, by GET alone and with no cache", func() {
		home := GinkgoT().TempDir()
		GinkgoT().Setenv("HOME", home)
		var others atomic.Int32
		front := proxy(func(_ http.ResponseWriter, r *http.Request) bool {
			if r.Method != http.MethodGet {
				others.Add(1)
			}
			return false
		})
		Expect(<-watch("all", "--for", "1s", "--out", out, "--server", front.URL)).To(Equal(0))
		Expect(reports.Read(out)).To(HaveField("Unchecked", BeEmpty()))
		Expect(others.Load()).To(BeZero())
		Expect(os.ReadDir(home)).To(BeEmpty())
		Expect(cli.Main(ctx, []string{"check", out, "--out", GinkgoT().TempDir()}, GinkgoWriter, GinkgoWriter)).To(Equal(0))
	})

	It("keeps to its namespaces and selector, and writes no file without --for", func() {
		GinkgoT().Setenv("ARTIFACTS", out)
		exit := watch("cm", "-n", "default", "-l", "name=a")
		says("watching cm in default with name=a")
		fight("/api/v1/namespaces/kube-public/configmaps/a")
		fight("/api/v1/namespaces/default/configmaps/b")
		label("/api/v1/namespaces/default/configmaps/a", "left", "once")
		says("changed ConfigMap/default/a changes=1")
		interrupt()
		Expect(<-exit).To(Equal(0))
		Expect(os.ReadDir(out)).To(BeEmpty())
	})

	It("names the kinds that it may not read, and gives no verdict if that is all of them", func() {
		Expect(<-watch("configmaps,secrets", "--as", "narrow", "--for", "100ms", "--out", out)).To(Equal(0))
		says("unread secrets: not allowed to list and watch")
		Expect(<-watch("secrets", "--as", "narrow", "--for", "1h", "--out", out)).To(Equal(4))
		says("none of the kinds could be read")
	})

	It("gives no verdict if it is cut short", func() {
		exit := watch("--for", "1h", "--out", out)
		says("watching")
		interrupt()
		Expect(<-exit).To(Equal(4))
		Expect(filepath.Join(out, "report.html")).To(BeARegularFile())
	})

	DescribeTable("survives a lost connection", func(expire bool, code int) {
		var down, expired atomic.Bool
		front := proxy(func(w http.ResponseWriter, r *http.Request) bool {
			if down.Load() {
				panic(http.ErrAbortHandler)
			}
			gone := r.URL.Query().Has("watch") && expired.Swap(false)
			if gone {
				w.WriteHeader(http.StatusGone)
			}
			return gone
		})
		exit := watch("configmaps", "--server", front.URL)
		says("watching")
		down.Store(true)
		front.CloseClientConnections()
		says("reconnecting")
		label("/api/v1/namespaces/default/configmaps/a", "meanwhile", fmt.Sprint(expire))
		expired.Store(expire)
		down.Store(false)
		says("changed ConfigMap/default/a changes=1 managers=meanwhile")
		interrupt()
		Expect(<-exit).To(Equal(code))
	},
		Entry("with nothing missed", false, 0),
		Entry("and calls an expired watch a gap", true, 4),
	)

	It("gives no verdict if the server stays away, and cannot start without it", func() {
		front := proxy(func(http.ResponseWriter, *http.Request) bool { return false })
		exit := watch("--server", front.URL)
		says("watching")
		Expect(front.Config.Close()).To(Succeed())
		says("reconnecting")
		interrupt()
		Expect(<-exit).To(Equal(4))
		says("the last changes may have been missed")
		Expect(<-watch("--server", front.URL)).To(Equal(3))
	})

	DescribeTable("refuses bad usage", func(message string, args ...string) {
		Expect(<-watch(args...)).To(Equal(2))
		says(message)
	},
		Entry("an unknown kind", "no such kind: nonsense", "nonsense"),
		Entry("all and more", "name no other", "all", "pods"),
		Entry("no time", "--for must be above zero", "--for", "0s"),
		Entry("a selector", "--selector", "-l", "a b"),
		Entry("a namespace", "--namespace", "-n", "a/b"),
		Entry("a context", "nowhere", "--context", "nowhere"),
	)
})
