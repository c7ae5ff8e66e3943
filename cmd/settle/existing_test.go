package main

import (
	"regexp"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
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
		kubeconfig string
		existing   []string
		client     kubernetes.Interface
		lister     metadata.Interface
		before     []string
		w          *workspace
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
		host := newWorkspace()
		host.usePoller("--suffix=copy", "")
		host.write("a.feature", scenario("Then the cluster settles"))
		kept := host.start("run", "a.feature", "--keep")
		DeferCleanup(func() { kept.Interrupt().Wait() })
		Eventually(kept).Should(gbytes.Say(`KUBECONFIG=\S+\n`))
		kubeconfig = regexp.MustCompile(`KUBECONFIG=(\S+)`).FindStringSubmatch(string(kept.Out.Contents()))[1]
		file, err := clientcmd.LoadFromFile(kubeconfig)
		Expect(err).NotTo(HaveOccurred())
		existing = []string{"--backend", "existing", "--context", file.CurrentContext}
		config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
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
		w.env = []string{"KUBECONFIG=" + kubeconfig}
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

	It("refuses a context that the kubeconfig lacks, instead of taking the current one", func() {
		Expect(w.settle(2, "run", "--backend", "existing", "--context", "other")).To(ContainSubstring(`no context "other"`))
	})
})
