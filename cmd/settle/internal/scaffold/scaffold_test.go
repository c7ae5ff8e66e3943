package scaffold_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/cmd/settle/internal/scaffold"
	"github.com/settle-harness/settle/harness/profile"
)

func TestScaffold(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Scaffold")
}

const (
	projectFile = "projectName: shop\nresources:\n- {kind: Cart, api: {crdVersion: v1}, webhooks: {defaulting: true}}\n"
	newMain     = `package main
func main() {
	flag.StringVar(&metrics, "metrics-bind-address", "0", "")
	flag.StringVar(&probes, "health-probe-bind-address", ":8081", "")
	flag.BoolVar(&secure, "metrics-secure", true, "")
	port := flag.Int("webhook-port", 9443, "")
	mgr := ctrl.NewManager()
	mgr.AddReadyzCheck("ready", ping)
}`
	oldMain = `package main
func main() {
	flag.StringVar(&metrics, "metrics-addr", ":8080", "")
	// flag.IntVar(&port, "webhook-port", 9443, "")
	ctrl.NewManager()
}`
	crd = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: carts.example.com}
spec:
  group: example.com
  names: {kind: Cart, plural: carts}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        required: [spec]
        properties:
          spec:
            type: object
            required: [size, tier, owner, mode]
            properties:
              size: {type: integer, minimum: 3}
              tier: {type: string, enum: [gold, silver]}
              owner: {type: string, maxLength: 4}
              mode: {type: string, default: fast}
`
	emptySample = "apiVersion: example.com/v1\nkind: Cart\nmetadata: {name: one}\nspec:\n"
	fullSample  = emptySample + "  {size: 5, tier: gold, owner: me}\n"

	crdPath, samplePath = "config/crd/bases/carts.yaml", "config/samples/cart.yaml"
)

func newProject() map[string]string {
	return map[string]string{
		"PROJECT": projectFile, "cmd/main.go": newMain, crdPath: crd, samplePath: fullSample,
		"config/webhook/manifests.yaml": "apiVersion: admissionregistration.k8s.io/v1\nkind: MutatingWebhookConfiguration\nmetadata: {name: m}\n",
	}
}

func writeAll(dir string, files map[string]string) error {
	tree := fstest.MapFS{}
	for name, content := range files {
		tree[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return os.CopyFS(dir, tree)
}

var _ = Describe("Init", func() {
	var dir string
	var files map[string]string
	BeforeEach(func() { dir, files = GinkgoT().TempDir(), newProject() })

	run := func() ([]string, error) {
		Expect(writeAll(dir, files)).To(Succeed())
		return scaffold.Init(dir)
	}
	load := func() *profile.Profile {
		GinkgoHelper()
		Expect(run()).To(ContainElement(filepath.Join(dir, "settle.yaml")))
		loaded, err := profile.Load(filepath.Join(dir, "settle.yaml"), nil)
		Expect(err).NotTo(HaveOccurred())
		return loaded
	}
	read := func(name string) string {
		data, err := os.ReadFile(filepath.Join(dir, name))
		Expect(err).NotTo(HaveOccurred())
		return string(data)
	}

	It("asks for a Pod, with the environment of the project's Deployment", func() {
		files["config/manager/kustomization.yaml"] = "resources: [manager.yaml]"
		files["config/manager/manager.yaml"] = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: m}, spec: {template: {spec: {containers: [
  {name: sidecar, env: [{name: OTHER, value: x}]},
  {name: manager, env: [
    {name: NS, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}, {name: ME, valueFrom: {fieldRef: {fieldPath: metadata.name}}},
    {name: URL, value: "a.$(NS): ${x}"}, {name: KUBECONFIG, value: /elsewhere}, {name: POD_NAME, value: other},
    {name: KEY, valueFrom: {secretKeyRef: {name: s, key: k}}}, {name: DSN, value: "$(KEY)@db"}]}]}}}}`
		operator := load().Operator
		Expect(operator.Pod.Isolation).To(Equal(profile.IsolationPreferred))
		Expect(operator.Env).To(Equal(map[string]string{"NS": operator.Pod.Namespace, "ME": operator.Pod.Name, "URL": "a.default: $${x}"}))
	})

	It("puts a current project on free ports", func() {
		loaded := load()
		Expect(loaded.Operator.Build).To(Equal([]string{"go", "build", "-o", "${BUILD_DIR}/manager", "./cmd"}))
		Expect(loaded.Operator.Command[1:]).To(Equal([]string{
			"--metrics-bind-address=127.0.0.1:${METRICS_PORT}", "--health-probe-bind-address=127.0.0.1:${HEALTH_PORT}", "--webhook-port=${WEBHOOK_PORT}",
		}))
		Expect(loaded.Operator).To(And(
			HaveField("Metrics", HavePrefix("https://127.0.0.1:")), HaveField("Health", HaveSuffix("/readyz")),
			HaveField("Webhooks.Configurations", HaveLen(1)), HaveField("FixedPorts", false),
		))
		Expect(loaded.Components).To(ConsistOf(HaveField("Target.Name", "one")))
		Expect(read("features/shop.feature")).To(ContainSubstring("| cart "))
		Expect(filepath.Join(dir, "features/samples")).NotTo(BeADirectory())
	})

	It("passes an older project only the flags that it defines", func() {
		delete(files, "cmd/main.go")
		files["main.go"], files["cmd/tool/main.go"] = oldMain, "package main\nfunc main() {}"
		operator := load().Operator
		Expect(operator.Build).To(ContainElement("."))
		Expect(operator.Command[1:]).To(Equal([]string{"--metrics-addr=127.0.0.1:${METRICS_PORT}"}))
		Expect(operator).To(And(HaveField("Metrics", HavePrefix("http://")), HaveField("Health", ""), HaveField("Webhooks.Port", "9443")))
	})

	DescribeTable("supplies what the CRD requires", func(change func()) {
		change()
		Expect(load().Components[0].Manifest[0].Object["spec"]).To(Equal(map[string]any{"size": int64(3), "tier": "gold", "owner": "exam"}))
	},
		Entry("to an empty sample", func() { files[samplePath] = emptySample }),
		Entry("without a sample", func() { delete(files, samplePath) }),
	)

	It("leaves out a sample that it cannot complete or read, and says so", func() {
		files[samplePath], files[crdPath] = emptySample, strings.Replace(crd, "maxLength: 4", "pattern: '^[0-9]+$'", 1)
		files["config/samples/patch.yaml"] = "- op: add"
		Expect(load().Components).To(BeEmpty())
		Expect(read("settle.yaml")).To(And(ContainSubstring("Set spec.owner in the manifest"), ContainSubstring("patch.yaml")))
	})

	It("keeps apart samples of one object, and creates their namespace", func() {
		files[samplePath] = strings.Replace(fullSample, "name: one", "name: one, namespace: shops", 1)
		files["config/samples/more.yaml"] = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n---\n" + files[samplePath]
		loaded := load()
		Expect(loaded.Components[1]).To(And(HaveField("Conflicts", ConsistOf("cart")), HaveField("Target.Kind", "Cart")))
		Expect(loaded.Setup.Objects).To(ConsistOf(HaveField("GetName()", "shops")))
	})

	DescribeTable("asks for what is not generated", func(missing string) {
		delete(files, missing)
		Expect(run()).Error().To(MatchError(ContainSubstring("make manifests")))
		Expect(filepath.Join(dir, "settle.yaml")).NotTo(BeAnExistingFile())
	}, Entry(nil, crdPath), Entry(nil, "config/webhook/manifests.yaml"))

	It("never overwrites", func() {
		files["features/shop.feature"] = "mine"
		Expect(run()).To(ConsistOf(filepath.Join(dir, "settle.yaml")))
		Expect(read("features/shop.feature")).To(Equal("mine"))
		Expect(scaffold.Init(dir)).Error().To(MatchError(ContainSubstring("already exists")))
	})

	It("writes a template elsewhere", func() {
		files = nil
		Expect(load().Operator.Command).To(Equal([]string{"./bin/manager"}))
	})
})

// FuzzInit checks that whatever Init writes for a project can be loaded.
func FuzzInit(f *testing.F) {
	f.Add(projectFile, newMain, fullSample)
	f.Add("projectName: \"../a\\nb\"", oldMain, emptySample)
	f.Fuzz(func(t *testing.T, project, main, sample string) {
		dir, files := t.TempDir(), newProject()
		files["PROJECT"], files["cmd/main.go"], files[samplePath] = project, main, sample
		if err := writeAll(dir, files); err != nil {
			t.Fatal(err)
		}
		if _, err := scaffold.Init(dir); err != nil {
			return
		}
		if _, err := profile.Load(filepath.Join(dir, "settle.yaml"), nil); err != nil {
			t.Error(err)
		}
	})
}
