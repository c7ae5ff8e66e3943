package bench

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/settle-harness/settle/fixtures"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/scenarios"
)

// component is what an expert would assert of one component of the reference operator.
type component struct{ name, field, condition, deployment string }

var components = []component{
	{"kserve", "kserve", "KserveReady", "kserve-controller-manager"},
	{"modelmesh", "modelmeshserving", "ModelMeshServingReady", "modelmesh-controller"},
	{"modelregistry", "modelregistry", "ModelRegistryReady", "model-registry-operator"},
}

// peerTimeout is how long a peer waits for one assertion.
const peerTimeout = 10 * time.Second

// tour returns the states along settle's own tour of all 56 transitions.
func tour(b *testing.B) (states [][]string) {
	b.Helper()
	g := NewWithT(b)
	var model []scenarios.Component
	for _, c := range components {
		model = append(model, scenarios.Component{Name: c.name})
	}
	m, err := scenarios.NewModel(model, nil, true)
	g.Expect(err).NotTo(HaveOccurred())
	routes, err := m.Cover(m.Transitions(), scenarios.CoverOptions{})
	g.Expect(routes, err).To(HaveLen(1))
	transitions, err := m.Walk(routes[0])
	g.Expect(transitions, err).To(HaveLen(56))
	for _, t := range transitions {
		states = append(states, t.To.Names())
	}
	return states
}

func specFor(components []component, state []string) string {
	var fields []string
	for _, c := range components {
		wanted := map[bool]string{true: "Managed", false: "Removed"}[slices.Contains(state, c.name)]
		fields = append(fields, fmt.Sprintf(`%q: {"managementState": %q}`, c.field, wanted))
	}
	return `{"components": {` + strings.Join(fields, ", ") + `}}`
}

// chainsaw walks the tour: it patches, asserts conditions and Deployments, and with a hold sleeps
// and asserts them again.
func chainsaw(b *testing.B, s stage, hold time.Duration) (passed bool) {
	b.Helper()
	const dsc = "apiVersion: datasciencecluster.opendatahub.io/v1, kind: DataScienceCluster, metadata: {name: default-dsc}"
	var test strings.Builder
	test.WriteString("apiVersion: chainsaw.kyverno.io/v1alpha1\nkind: Test\nmetadata: {name: tour}\nspec:\n  namespace: default\n  steps:\n")
	for _, state := range tour(b) {
		var conditions, checks []string
		for _, c := range components {
			operation, holding := "error", 0
			if slices.Contains(state, c.name) {
				operation, holding = "assert", 1
			}
			conditions = append(conditions, fmt.Sprintf(`"(length(conditions[?type == '%s' && status == 'True']))": %d`, c.condition, holding))
			checks = append(checks, fmt.Sprintf("    - %s: {resource: {apiVersion: apps/v1, kind: Deployment, metadata: {name: %s, namespace: opendatahub}}}\n",
				operation, c.deployment))
		}
		asserts := fmt.Sprintf("    - assert: {resource: {%s, status: {%s}}}\n%s", dsc, strings.Join(conditions, ", "), strings.Join(checks, ""))
		fmt.Fprintf(&test, "  - try:\n    - patch: {resource: {%s, spec: %s}}\n%s", dsc, specFor(components, state), asserts)
		if hold > 0 {
			fmt.Fprintf(&test, "    - sleep: {duration: %s}\n%s", hold, asserts)
		}
	}
	dir := b.TempDir()
	write(b, dir, "chainsaw-test.yaml", test.String())
	timeout := peerTimeout.String()
	cmd := exec.CommandContext(b.Context(), variable(b, "CHAINSAW"), "test", dir, "--assert-timeout", timeout, "--error-timeout", timeout)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+s.kubeconfig)
	output, err := cmd.CombinedOutput()
	NewWithT(b).Expect(string(output)).To(ContainSubstring("Tests Summary"))
	return err == nil
}

// switchTo patches the DataScienceCluster, and waits with Gomega until its conditions agree.
func switchTo(ctx context.Context, g Gomega, s stage, components []component, state []string, timeout time.Duration) {
	dsc := &unstructured.Unstructured{}
	dsc.SetAPIVersion("datasciencecluster.opendatahub.io/v1")
	dsc.SetKind("DataScienceCluster")
	dsc.SetName("default-dsc")
	g.Expect(s.client.Patch(ctx, dsc, client.RawPatch(types.MergePatchType, []byte(`{"spec": `+specFor(components, state)+`}`)))).To(Succeed())
	g.Eventually(func(g Gomega) {
		g.Expect(s.client.Get(ctx, client.ObjectKeyFromObject(dsc), dsc)).To(Succeed())
		conditions, _, _ := unstructured.NestedSlice(dsc.Object, "status", "conditions")
		for _, c := range components {
			ready, _ := ContainElement(SatisfyAll(HaveKeyWithValue("type", c.condition), HaveKeyWithValue("status", "True"))).Match(conditions)
			err := s.client.Get(ctx, client.ObjectKey{Namespace: "opendatahub", Name: c.deployment}, &appsv1.Deployment{})
			g.Expect([]bool{ready, err == nil}).To(HaveEach(slices.Contains(state, c.name)))
		}
	}, timeout).Should(Succeed())
}

// plainGomega walks the tour with the same assertions as chainsaw.
func plainGomega(b *testing.B, s stage) (passed bool) {
	b.Helper()
	passed = true
	g := NewGomega(func(string, ...int) { passed = false })
	for _, state := range tour(b) {
		if switchTo(b.Context(), g, s, components, state, peerTimeout); !passed {
			break
		}
	}
	return passed
}

type peer struct {
	name string
	run  func(*testing.B, stage) bool
}

var quickPeers = []peer{
	{"chainsaw", func(b *testing.B, s stage) bool { return chainsaw(b, s, 0) }},
	{"gomega", plainGomega},
}

// BenchmarkTransitions times all 56 transitions of the correct reference operator.
func BenchmarkTransitions(b *testing.B) {
	g := NewWithT(b)
	own := settle(b, "explore", "--transitions-only")
	g.Expect([]int{own.code, own.report.Coverage.Transitions}).To(Equal([]int{0, 56}))
	b.ReportMetric(own.took.Seconds(), "s-settle")
	b.ReportMetric(settle(b, "explore", "--transitions-only", "--parallel", "1").took.Seconds(), "s-settle-one-cluster")
	for _, p := range append(quickPeers, peer{"chainsaw-held", func(b *testing.B, s stage) bool { return chainsaw(b, s, 5*time.Second) }}) {
		s := newStage(b, atRest)
		began := time.Now()
		g.Expect(p.run(b, s)).To(BeTrue(), p.name+" fails the correct operator")
		b.ReportMetric(time.Since(began).Seconds(), "s-"+p.name)
		b.ReportMetric(time.Since(began).Seconds()/own.took.Seconds(), "x-"+p.name)
		s.close()
	}
}

// BenchmarkPeerCatches counts the reference faults that make a peer's tour fail.
func BenchmarkPeerCatches(b *testing.B) {
	for _, p := range quickPeers {
		var caught []string
		for _, fault := range fixtures.Faults() {
			s := newStage(b, atRest, "--fault", fault.Name)
			if !p.run(b, s) {
				caught = append(caught, fault.Name)
			}
			s.close()
		}
		b.Logf("%s catches %v", p.name, caught)
		b.ReportMetric(float64(len(caught)), "caught-"+p.name)
	}
}

// BenchmarkRealOperator times a verdict on enabling KServe and ModelMesh in opendatahub-operator,
// beside waiting until it is ready and then a minute. It needs the variables of that profile.
func BenchmarkRealOperator(b *testing.B) {
	variable(b, "ODH_BINARY")
	g := NewWithT(b)
	const config = "--config=../fixtures/upstream/opendatahub-operator/settle.yaml"
	own := settle(b, "run", feature(b, "", "When I install kserve and modelmesh"), config)
	scenario := own.report.Scenarios[0]
	install := slices.IndexFunc(scenario.Steps, func(step verdict.Step) bool { return step.Kind == trace.Action })
	g.Expect(install).To(BeNumerically(">", 0))
	took := scenario.At + scenario.Took - scenario.Steps[install].At
	for _, f := range own.report.Failing() {
		b.Logf("settle finds %s on %s", f.Class, f.Object)
	}

	s := newStage(b, atRest, config)
	defer s.close()
	began := time.Now()
	switchTo(b.Context(), g, s, components[:2], []string{"kserve", "modelmesh"}, 3*time.Minute)
	time.Sleep(time.Minute)
	b.ReportMetric(took.Seconds(), "s-settle")
	b.ReportMetric(time.Since(began).Seconds(), "s-window")
	b.ReportMetric(time.Since(began).Seconds()/took.Seconds(), "x")
}
