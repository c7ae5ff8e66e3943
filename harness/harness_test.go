package harness_test

import (
	"context"
	"os/exec"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"go.uber.org/goleak"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/settle-harness/settle/harness"
	"github.com/settle-harness/settle/harness/cluster"
	"github.com/settle-harness/settle/harness/explore"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/internal/example"
	"github.com/settle-harness/settle/internal/testenv"
	"github.com/settle-harness/settle/reports"
	"github.com/settle-harness/settle/scenarios"
	"github.com/settle-harness/settle/steps"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m, testenv.GinkgoGoroutines()...) }

func TestHarness(t *testing.T) { testenv.Run(t, "harness") }

func newRun(ctx context.Context, options harness.Options) *harness.Run {
	GinkgoHelper()
	run, err := harness.NewRun(ctx, options)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(run.Close)
	return run
}

var _ = Describe("A harness", Ordered, func() {
	const dsc, name = "DataScienceCluster", "default-dsc"
	var (
		h   *harness.Harness
		out string
	)
	BeforeAll(func(ctx SpecContext) {
		out = GinkgoT().TempDir()
		var err error
		h, err = newRun(ctx, harness.Options{Profile: example.Profile(GinkgoT().TempDir()), OutDir: out}).Start(ctx)
		Expect(err).NotTo(HaveOccurred())
	})
	BeforeEach(func() {
		h.Begin(trace.Scenario{Name: CurrentSpecReport().LeafNodeText, Tags: []string{harness.NoProbeTag}})
	})

	It("records the intent of each step", func(ctx SpecContext) {
		Expect(h.Install(ctx, "kserve", "modelmesh")).To(Succeed())
		Expect(h.Do(ctx, scenarios.Step{Action: scenarios.Unmanage, Component: "kserve"})).To(Succeed())
		Expect(h.Do(ctx, scenarios.Step{Action: scenarios.DeleteInBackground})).To(Succeed())
		Expect(h.Install(ctx, "kserve")).To(Succeed())
		var keys []string
		for _, step := range h.End(ctx, nil).Steps {
			keys = append(keys, step.Key())
		}
		Expect(keys).To(Equal([]string{"", "kserve+modelmesh", "kserve+modelmesh unmanaged=kserve", " top-level=deleted", "kserve"}))
	})

	It("judges what the operator changes between two steps", func(ctx SpecContext) {
		Expect(h.Install(ctx, "kserve")).To(Succeed())
		deployments := kubernetes.NewForConfigOrDie(h.Cluster().Config).AppsV1().Deployments
		all, err := deployments("").List(ctx, metav1.ListOptions{})
		Expect(err).NotTo(HaveOccurred())
		child := all.Items[0]
		Expect(deployments(child.Namespace).Delete(ctx, child.Name, metav1.DeleteOptions{})).To(Succeed())
		Eventually(deployments(child.Namespace).Get).WithContext(ctx).WithArguments(child.Name, metav1.GetOptions{}).
			Should(HaveField("Status.ReadyReplicas", Not(BeZero())))
		ended := h.End(ctx, nil)
		Expect(ended.Status).To(Equal(verdict.Pass))
		Expect(ended.Steps).To(HaveExactElements(HaveField("Kind", trace.Start), HaveField("Text", "I install kserve"), HaveField("Text", "the cluster settles")))
	}, SpecTimeout(time.Minute))

	It("makes a missing target anew", func(ctx SpecContext) {
		Expect(h.Edit(ctx, harness.Delete{Kind: dsc, Name: name})).To(Succeed())
		Expect(h.Get(ctx, dsc, name)).To(BeNil())
		Expect(h.Install(ctx, "kserve")).To(Succeed())
		Expect(h.End(ctx, nil).Status).To(Equal(verdict.Pass))
	})

	It("leaves an assertion to the verdict, so that its trace is judged again with other bounds", func(ctx SpecContext) {
		Expect(h.Install(ctx, "kserve")).To(Succeed())
		phase := trace.FieldCheck{Path: "status.phase", Comparison: trace.Is, Want: "Broken"}
		err := h.Expect(ctx, dsc, name, trace.Expectation{Text: "the phase", Fields: []trace.FieldCheck{phase}})
		Expect(err).To(MatchError("the phase: the field is Ready"))
		live := h.End(ctx, err)

		events := func(yield func(*trace.Event, error) bool) {
			for e, err := range trace.File(out + "/" + h.Trace()) {
				if err == nil && e.Expectation != nil {
					e.Expectation.Fields[0].Want = "Ready"
				}
				if !yield(e, err) {
					return
				}
			}
		}
		again, err := verdict.Check(events, new(verdict.EndStates), nil)
		Expect(err).NotTo(HaveOccurred())
		Expect(live.Status).To(Equal(verdict.Fail))
		Expect(again.Scenarios).To(ContainElement(SatisfyAll(HaveField("Name", live.Name), HaveField("Status", verdict.Pass))))
	})
})

var _ = It("A Go program explores on two clusters, and gets the shortest route to a finding", func(ctx SpecContext) {
	p := example.Profile(GinkgoT().TempDir(), "ownerless-webhook")
	p.Components = p.Components[:1]
	model, err := harness.Model(p)
	Expect(err).NotTo(HaveOccurred())
	plan := explore.NewPlan(model)
	plan.Parts, plan.Extras = []trace.Part{trace.Orders}, nil
	var report reports.Report
	shown, err := explore.Explore(ctx, explore.Options{Start: steps.Executors(newRun(ctx, harness.Options{Profile: p})), Parallel: 2}, plan, &report)
	Expect(err).NotTo(HaveOccurred())
	Expect(report.Failing()).To(HaveEach(HaveField("Class", trace.Leak)))
	Expect(shown[report.Failing()[0].Fingerprint][0].Route.String()).To(Equal("I install kserve; I uninstall kserve"))
})

var _ = DescribeTable("A backend that cannot run the profile says so before anything starts",
	func(options cluster.Options, cause string) {
		deployed := &profile.Profile{Operator: profile.Operator{Deploy: new(profile.Deploy)}}
		Expect(harness.Capabilities(deployed, options)).Error().To(MatchError(ContainSubstring(cause)))
		Expect(harness.Capabilities(deployed, cluster.Options{Backend: cluster.Kind})).To(HaveField("RunsPods", true))
	},
	Entry("no pods", cluster.Options{}, "needs a cluster that runs pods"),
	Entry("an unknown one", cluster.Options{Backend: "minikube"}, "unknown backend"),
)

var _ = It("Only the envtest backend links Kubernetes' servers", func(ctx SpecContext) {
	const module = "github.com/settle-harness/settle/harness"
	listed, err := exec.CommandContext(ctx, "go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./...").Output()
	Expect(err).NotTo(HaveOccurred())
	var linking []string
	for line := range strings.Lines(string(listed)) {
		if strings.Contains(line, " k8s.io/kubernetes/") {
			linking = append(linking, strings.TrimPrefix(strings.Fields(line)[0], module))
		}
	}
	// The harness itself names envtest as its default.
	Expect(linking).To(ConsistOf("", "/cluster/envtest",
		"/cluster/envtest/internal/embedded", "/cluster/envtest/internal/manager", "/cluster/envtest/internal/node"))
})
