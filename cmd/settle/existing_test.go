package main

import (
	"path/filepath"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/settle-harness/settle/harness/trace"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/clientcmd"
)

var _ = Describe("on somebody else's cluster", Ordered, func() {
	var (
		config   *rest.Config
		existing []string
		client   kubernetes.Interface
		lister   metadata.Interface
		before   []string
		w        *workspace
	)

	// census names the version of every object of the kinds that a run writes.
	census := func(ctx SpecContext) (versions []string) {
		GinkgoHelper()
		for _, name := range []string{
			"configmaps.v1.", "namespaces.v1.", "secrets.v1.", "serviceaccounts.v1.", "services.v1.", "deployments.v1.apps",
			"customresourcedefinitions.v1.apiextensions.k8s.io", "mutatingwebhookconfigurations.v1.admissionregistration.k8s.io",
			"clusterroles.v1.rbac.authorization.k8s.io", "clusterrolebindings.v1.rbac.authorization.k8s.io",
		} {
			resource, _ := schema.ParseResourceArg(name)
			list, err := lister.Resource(*resource).List(ctx, metav1.ListOptions{})
			Expect(err).NotTo(HaveOccurred())
			for _, item := range list.Items {
				versions = append(versions, name+" "+item.Namespace+"/"+item.Name+" "+item.ResourceVersion)
			}
		}
		return versions
	}

	BeforeAll(func(ctx SpecContext) {
		var err error
		config, err = clientcmd.BuildConfigFromFlags("", shared().kubeconfig)
		Expect(err).NotTo(HaveOccurred())
		config.QPS = -1
		client, lister = kubernetes.NewForConfigOrDie(config), metadata.NewForConfigOrDie(config)

		Expect(client.CoreV1().ConfigMaps("default").Create(ctx, &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Name: "theirs"}, Data: map[string]string{"a": "b"},
		}, metav1.CreateOptions{})).NotTo(BeNil())
		before = census(ctx)
	})

	BeforeEach(func() {
		w = newWorkspace()
		existing = w.onSharedCluster()
	})

	AfterEach(func(ctx SpecContext) { Expect(census(ctx)).To(ConsistOf(before)) })

	It("finds an embedded API server that names its release", func() {
		Expect(client.Discovery().ServerVersion()).To(HaveField("GitVersion", MatchRegexp(`^v1\.\d+\.\d+$`)))
	})

	It("leaves everything as it was after a run that passes", func() {
		w.write("a.feature", scenario(both+"\nAnd I uninstall kserve\nScenario: Again\n"+meshFirst))
		w.settle(0, append([]string{"run", "a.feature"}, existing...)...)
	})

	It("does so after a run that fails", func() {
		w.write("a.feature", scenario(both))
		w.settle(1, append([]string{"run", "a.feature", "--fault", "shared-crd-loop"}, existing...)...)
		Expect(w.classes("settle-out")).To(ConsistOf("fight"))
	})

	It("does so after a run that is interrupted", func() {
		Eventually(w.midStep(existing...).Interrupt()).Should(gexec.Exit(4))
	})

	It("does not let a scenario delete what the run did not make", func() {
		w.write("a.feature", scenario(`When I delete the ConfigMap "default/theirs"`))
		Expect(w.settle(1, append([]string{"run", "a.feature"}, existing...)...)).To(ContainSubstring("is not this run's"))
	})

	It("refuses a cluster that holds the profile's objects already", func() {
		w.usePoller("--suffix=copy", "")
		w.write("job.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: theirs}}")
		Expect(w.settle(3, append([]string{"explore"}, existing...)...)).To(ContainSubstring("already holds objects of the profile, and settle changes only what it made: ConfigMap/default/theirs"))
	})

	Describe("with an operator that adopts an object", func() {
		var stray *corev1.ConfigMap
		BeforeEach(func(ctx SpecContext) {
			configMaps := client.CoreV1().ConfigMaps("default")
			var err error
			stray, err = configMaps.Create(ctx, &corev1.ConfigMap{
				ObjectMeta: metav1.ObjectMeta{Name: "stray"}, Data: map[string]string{"a": "b"},
			}, metav1.CreateOptions{})
			Expect(err).NotTo(HaveOccurred())
			w.usePoller("--adopt=stray", "")
			w.write("settle.yaml", strings.Replace(w.read("settle.yaml"), "job.yaml}", "job.yaml, ready: has(object.data.adopted)}", 1))
		})
		AfterEach(func(ctx SpecContext) {
			configMaps := client.CoreV1().ConfigMaps("default")
			Expect(configMaps.Get(ctx, "stray", metav1.GetOptions{})).To(SatisfyAll(HaveField("UID", stray.UID), HaveField("OwnerReferences", BeEmpty())))
			Expect(configMaps.Delete(ctx, "stray", metav1.DeleteOptions{})).To(Succeed())
		})

		It("leaves it alive through an uninstall, a reset and the clean-up, and records no content of the others", func() {
			w.write("a.feature", "@no-probe\n"+scenario("When I install job\nAnd I uninstall job\nAnd I install job\nScenario: Again\nWhen I install job"))
			w.settle(0, append([]string{"run", "a.feature", "--quiet-for", "300ms"}, existing...)...)
			withContent := map[string]bool{}
			for e, err := range trace.File(w.path("settle-out/traces/cluster-1.jsonl.gz")) {
				Expect(err).NotTo(HaveOccurred())
				if e.Change != nil && len(e.Change.Fields) > 0 {
					withContent[e.Change.Object.Name] = true
				}
			}
			Expect(withContent).To(SatisfyAll(HaveKey("job"), Not(HaveKey("theirs")), Not(HaveKey("cluster-admin"))))
		})

		It("leaves no rights behind after SIGKILL, and the next run removes the rest", func(ctx SpecContext) {
			w.write("a.feature", scenario("When I install job"))
			killed := w.start(append([]string{"run", "a.feature", "--quiet-for", "5m", "--settle-within", "10m"}, existing...)...)
			Eventually(w.processes).Should(ContainElement(ContainSubstring(pollerCommand)))
			files, _ := filepath.Glob(w.tmp + "/*/operator-*/home/.kube/config")
			operator, err := clientcmd.BuildConfigFromFlags("", files[0])
			Expect(err).NotTo(HaveOccurred())
			// The quiet window keeps the run in its first step, so the job is made here, through the proxy.
			configMaps := kubernetes.NewForConfigOrDie(operator).CoreV1().ConfigMaps("default")
			Expect(configMaps.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "job"}}, metav1.CreateOptions{})).NotTo(BeNil())
			Eventually(func() (*corev1.ConfigMap, error) { return configMaps.Get(ctx, "job", metav1.GetOptions{}) }).Should(HaveField("Data", HaveKey("adopted")))
			killed.Kill().Wait()
			w.expectNothingLeft()

			direct := rest.AnonymousClientConfig(config)
			direct.BearerToken = operator.BearerToken
			_, err = kubernetes.NewForConfigOrDie(direct).CoreV1().Secrets("").List(ctx, metav1.ListOptions{})
			Expect(err).To(MatchError(apierrors.IsForbidden, "is forbidden"))

			w.write("a.feature", "@no-probe\n"+scenario("Then the cluster settles"))
			Expect(w.settle(0, append([]string{"run", "a.feature", "--quiet-for", "300ms"}, existing...)...)).To(MatchRegexp(`removed \d+ objects that the killed run settle-\w+ left`))
		})
	})

	It("refuses a context that the kubeconfig lacks, instead of taking the current one", func() {
		Expect(w.settle(2, "run", "--backend", "existing", "--context", "other")).To(ContainSubstring(`no context "other"`))
	})
})
