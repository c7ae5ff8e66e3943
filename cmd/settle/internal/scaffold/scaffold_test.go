package scaffold_test

import (
	"context"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/cmd/settle/internal/scaffold"
	"github.com/settle-harness/settle/cmd/settle/internal/scaffold/gobuild"
	"github.com/settle-harness/settle/cmd/settle/internal/scaffold/survey"
	"github.com/settle-harness/settle/harness/profile"
)

func TestScaffold(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Scaffold")
}

const (
	mainSource = `package main
import ctrl "sigs.k8s.io/controller-runtime"
func main() { flag.String("metrics-bind-address", "0", ""); flag.Bool("metrics-secure", true, ""); ctrl.NewManager() }`
	cartSchema = `{type: object, required: [spec], properties: {spec: {type: object, required: [size, tier, owner, mode], properties: {
  size: {type: integer, minimum: 3}, tier: {type: string, enum: [gold, silver]}, owner: {type: string, maxLength: 4},
  mode: {type: string, default: fast}, secretName: {type: string}}}}}`
	deployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: shop-operator}
spec: {template: {spec: {serviceAccountName: shop, containers: [{name: manager, image: "shop:1.2.3", args: [--leader-elect], env: []}]}}}
`
	rbac = `apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: shop}
rules: [{apiGroups: [shop.example.com], resources: ["*"], verbs: [list, watch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: shop}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: shop}
subjects: [{kind: ServiceAccount, name: shop}]
`
	emptySample = "apiVersion: shop.example.com/v1\nkind: Cart\nmetadata: {name: one}\nspec:\n"
	fullSample  = emptySample + "  {size: 5, tier: gold, owner: me}\n"

	crdPath, samplePath, managerPath = "config/default/carts.yaml", "config/samples/cart.yaml", "config/default/manager.yaml"
	kustomizationPath                = "config/default/kustomization.yaml"
)

func crd(kind, scope, schema string) string {
	plural := strings.ToLower(kind) + "s"
	return "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: " + plural + ".shop.example.com}\n" +
		"spec: {group: shop.example.com, scope: " + scope + ", names: {kind: " + kind + ", plural: " + plural + "}, versions: [{name: v1, served: true, storage: true,\n" +
		"  subresources: {status: {}}, schema: {openAPIV3Schema: " + schema + "}}]}\n"
}

func newProject() map[string]string {
	return map[string]string{
		"go.mod": "module example.com/shop", "cmd/main.go": mainSource, samplePath: fullSample,
		crdPath: crd("Cart", "Namespaced", cartSchema), managerPath: deployment + "---\n" + rbac,
		kustomizationPath: "namespace: shops\nresources: [carts.yaml, manager.yaml]",
	}
}

func writeAll(dir string, files map[string]string) error {
	tree := fstest.MapFS{}
	for name, content := range files {
		tree[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return os.CopyFS(dir, tree)
}

var _ = Describe("Init, writing only", func() {
	var (
		o      scaffold.Options
		files  map[string]string
		result scaffold.Result
	)
	BeforeEach(func() {
		o, files = scaffold.Options{Dir: filepath.Join(GinkgoT().TempDir(), "shop"), WriteOnly: true}, newProject()
	})
	run := func() (err error) {
		Expect(writeAll(o.Dir, files)).To(Succeed())
		result, err = scaffold.Init(context.Background(), o)
		return err
	}
	load := func() *profile.Profile {
		GinkgoHelper()
		Expect(run()).To(Succeed())
		loaded, err := profile.Load(filepath.Join(o.Dir, "settle.yaml"), nil)
		Expect(err).NotTo(HaveOccurred())
		return loaded
	}
	read := func(name string) string { return string(survey.Text(filepath.Join(o.Dir, name))) }
	without := func(folder string) {
		maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasPrefix(name, folder) })
	}

	DescribeTable("points at a Kubebuilder project's kustomization", func(save func(string) string) {
		for name, text := range files {
			files[name] = save(text)
		}
		loaded := load()
		Expect(loaded.Operator.Build).To(Equal([]string{"go", "build", "-ldflags", "-s -w", "-o", "${BUILD_DIR}/manager", "./cmd"}))
		Expect(loaded.Operator.Command[1:]).To(Equal([]string{"--leader-elect=false", "--metrics-bind-address=127.0.0.1:${METRICS_PORT}", "--metrics-secure=false"}))
		Expect(loaded.Operator.RBAC.ServiceAccount).To(Equal("shops/shop"))
		Expect(loaded.Components).To(ConsistOf(HaveField("Target.Name", "one")))
		Expect(read("settle.yaml")).To(ContainSubstring("manifests: [config/default]"))
		Expect(read("features/shop.feature")).To(ContainSubstring("| cart "))
		Expect(filepath.Join(o.Dir, "features/samples")).NotTo(BeADirectory())
	},
		Entry("as it is", func(text string) string { return text }),
		Entry("saved on Windows", func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") }),
	)

	It("takes a chart, and turns its CRDs on", func() {
		files["charts/shop/Chart.yaml"], files["charts/shop/values.yaml"] = "{apiVersion: v2, name: shop, version: 1.0.0}", "crds: {enabled: false}"
		files["charts/shop/templates/crds.yaml"] = "{{ if .Values.crds.enabled }}\n" + files[crdPath] + "{{ end }}"
		files["charts/shop/templates/all.yaml"] = files[managerPath]
		without("config/default")
		Expect(load()).To(And(HaveField("Setup.CRDs", HaveLen(1)), HaveField("Operator.Pod.Namespace", "operator-system"), HaveField("Components", HaveLen(1))))
	})

	It("puts plain files together, finds their CRDs elsewhere, and passes over the webhook's Deployment", func() {
		files["deploy/operator.yaml"] = strings.ReplaceAll(deployment, "shop-operator", "shop-webhook") + "---\n" + deployment
		files["deploy/rbac.yaml"], files["api/crds/carts.yaml"] = rbac, files[crdPath]
		without("config/default")
		Expect(load()).To(And(HaveField("Setup.CRDs", HaveLen(1)), HaveField("Operator.Pod.Name", HavePrefix("shop-operator-"))))
	})

	It("takes a binary, and the manifests that it is given", func() {
		files["other/all.yaml"] = strings.Replace(files[managerPath], "--leader-elect", "serve", 1)
		o.From, o.Binary = []string{filepath.Join(o.Dir, "other/all.yaml")}, "/bin/sh"
		without("cmd")
		Expect(load().Operator).To(And(HaveField("Build", BeEmpty()), HaveField("Command", []string{"/bin/sh", "serve"})))
	})

	It("makes do with CRDs where nothing installs the operator", func() {
		delete(files, managerPath)
		delete(files, kustomizationPath)
		Expect(load().Components).To(HaveLen(1))
		Expect(result.Needs).To(ContainElement(ContainSubstring("--from")))
	})

	It("builds and starts the program as its Dockerfile and Makefile do", func() {
		files["cmd/tool/main.go"], files["cmd/shop/main.go"], files["templates/a.txt"], files["LICENSE"] = mainSource, mainSource, "a", "l"
		without("cmd/main.go")
		files["Makefile"] = "PKG := example.com/shop/v\nV ?= 7\nX = $(shell cat x)\nFLAGS = -X $(PKG).Version=$(V) \\\n  -X $(PKG).X=$(X) -X $(PKG).buildDate=1\n" +
			"build: fmt\n\t@CGO_ENABLED=0 go build -ldflags \"$(FLAGS)\" -o bin/$@ cmd/shop/main.go\n"
		files["Dockerfile"] = "FROM golang AS builder\nARG TAGS=fast\nWORKDIR /src\nCOPY . .\nRUN go build -a -tags ${TAGS} \\\n  -o /shopd ./cmd/shop\n" +
			"FROM scratch\nENV MODE=prod PATH=/bin\nCOPY --from=builder /src/templates /opt/templates\nCOPY LICENSE /licenses/\nENTRYPOINT [\"/shopd\", \"manager\"]\n"
		operator := load().Operator
		Expect(operator.Build).To(Equal([]string{"go", "build", "-ldflags", "-s -w -X example.com/shop/v.Version=7", "-tags", "fast", "-o", "${BUILD_DIR}/manager", "./cmd/shop"}))
		Expect(operator.Command[1]).To(Equal("manager"))
		Expect(operator.Env).To(Equal(map[string]string{"MODE": "prod"}))
		Expect(operator.Copy).To(Equal(map[string]string{"/opt/templates": filepath.Join(o.Dir, "templates")}))
		Expect(result.Needs).To(ContainElement(HaveSuffix("-X example.com/shop/v.X")))
	})

	It("runs a Makefile's commands only when asked to", func(ctx SpecContext) {
		if _, err := exec.LookPath("make"); err != nil {
			Skip("there is no make")
		}
		files["Makefile"] = "V = \"$(shell touch ran; echo '\\#' >/dev/null; echo 9)\"\nbuild:\n\tgo build -ldflags \"-X main.version=$(V)\" ./cmd\n"
		Expect(run()).To(Succeed())
		Expect(filepath.Join(o.Dir, "ran")).NotTo(BeAnExistingFile())
		project, err := survey.Read(o.Dir)
		Expect(err).NotTo(HaveOccurred())
		program := gobuild.Find(project, gobuild.Wanted{})
		program.AskMake(ctx)
		Expect(program.Build().Flags).To(ContainElement("-s -w -X main.version=9"))
	})

	It("takes the version for ko's flags from the image", func() {
		files[".ko.yaml"] = "builds: [{main: ./cmd, ldflags: ['-X main.version={{.Git.Tag}}']}]"
		Expect(load().Operator.Build).To(ContainElement("-s -w -X main.version=1.2.3"))
	})

	DescribeTable("supplies what the CRD requires", func(change func()) {
		change()
		Expect(load().Components[0].Manifest[0].Object["spec"]).To(Equal(map[string]any{"size": int64(3), "tier": "gold", "owner": "exam"}))
	},
		Entry("to an empty sample", func() { files[samplePath] = emptySample }),
		Entry("without a sample", func() { delete(files, samplePath) }),
	)

	It("prefers a sample that the CRD takes, with what it names, in the namespace that is watched", func() {
		files[samplePath] = strings.Replace(fullSample, "size: 5", "size: 1", 1)
		files["examples/a/cart.yaml"] = strings.Replace(fullSample, "owner: me", "owner: me, secretName: key", 1)
		files["examples/a/key.yaml"] = "apiVersion: v1\nkind: Secret\nmetadata: {name: key}"
		files[managerPath] = strings.Replace(files[managerPath], "env: []", "env: [{name: WATCH_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}]", 1)
		Expect(load().Components).To(ConsistOf(And(
			HaveField("Target", profile.Target{APIVersion: "shop.example.com/v1", Kind: "Cart", Namespace: "shops", Name: "one"}),
			HaveField("Manifest", HaveExactElements(HaveField("GetKind()", "Secret"), HaveField("GetKind()", "Cart"))),
		)))
	})

	It("reads a sample in the manual where there is no other", func() {
		delete(files, samplePath)
		files["README.md"] = "Try:\n```yaml\n" + fullSample + "```\n"
		Expect(load().Components).To(ConsistOf(HaveField("Target.Name", "one")))
	})

	It("says which sample it cannot complete", func() {
		files[samplePath], files[crdPath] = emptySample, strings.Replace(files[crdPath], "maxLength: 4", "pattern: '^[0-9]+$'", 1)
		Expect(load().Components).To(BeEmpty())
		Expect(result.Needs).To(ContainElement(HaveSuffix("cart.yaml: it needs spec.owner")))
	})

	DescribeTable("works out what a sample requires", func(spec string, requires []string) {
		files[crdPath] += "---\n" + crd("Item", "Namespaced", "{type: object, x-kubernetes-preserve-unknown-fields: true}")
		files[samplePath] = strings.Replace(fullSample, "name: one", "name: one, labels: {a: b}", 1) + "---\n{apiVersion: shop.example.com/v1, kind: Item, metadata: {name: i}, spec: " + spec + "}"
		item, _ := load().Component("item")
		Expect(item).To(And(HaveField("Requires", requires), HaveField("Manifest", HaveLen(1))))
	},
		Entry("from a name", "{cartRef: {name: one}}", []string{"cart"}),
		Entry("from a selector", "{instanceSelector: {matchLabels: {a: b}}}", []string{"cart"}),
		Entry("but not from a word that happens to be equal", "{title: one, secretRef: {name: one}}", nil),
	)

	It("makes components of a top-level resource's switches", func() {
		const state = "{type: object, properties: {managementState: {type: string, enum: [Managed, Removed, Unmanaged]}}}"
		files[crdPath] = crd("Mall", "Cluster", "{type: object, properties: {spec: {type: object, properties: {components: {type: object, properties: {"+
			"cafe: "+state+", lift: {type: object, properties: {enabled: {type: boolean}}}}}}}}}")
		files[samplePath] = "{apiVersion: shop.example.com/v1, kind: Mall, metadata: {name: m}, spec: {components: {cafe: {managementState: Managed}}}}"
		loaded := load()
		Expect(loaded.Components).To(HaveExactElements(
			HaveField("Unmanaged", MatchJSON(`{"spec":{"components":{"cafe":{"managementState":"Unmanaged"}}}}`)),
			HaveField("Install", MatchJSON(`{"spec":{"components":{"lift":{"enabled":true}}}}`)),
		))
		Expect(read("features/samples/mall.yaml")).To(ContainSubstring("managementState: Removed"))
	})

	It("asks for what is not generated", func() {
		files["opt/manifests/other/all.yaml"] = files[managerPath] + "---\n" + files[crdPath]
		delete(files, crdPath)
		files[managerPath] = deployment
		Expect(run()).To(MatchError(ContainSubstring("make manifests")))
		Expect(filepath.Join(o.Dir, "settle.yaml")).NotTo(BeAnExistingFile())
	})

	It("refuses a path that is not there", func() {
		o.From = []string{"nowhere"}
		Expect(run()).To(MatchError(HavePrefix("--from: stat nowhere")))
	})

	It("never overwrites", func(ctx SpecContext) {
		files["features/shop.feature"] = "mine"
		Expect(run()).To(Succeed())
		Expect(result.Written).To(ConsistOf(filepath.Join(o.Dir, "settle.yaml")))
		Expect(read("features/shop.feature")).To(Equal("mine"))
		Expect(scaffold.Init(ctx, o)).Error().To(MatchError(ContainSubstring("already exists")))
	})

	It("writes a template elsewhere", func() {
		files = map[string]string{"README.md": ""}
		Expect(load().Operator.Command).To(Equal([]string{"./bin/manager"}))
	})
})

// FuzzInit checks that whatever Init writes for a project can be loaded.
func FuzzInit(f *testing.F) {
	f.Add("FROM a\nENV A=\"${B} $\"\nENTRYPOINT a b\\$c", "A = $(A)$(A)\nb:\n\tgo build -ldflags '-X a.b=$${c} $(A)' ./cmd", fullSample)
	f.Add("COPY . /", "include Makefile", strings.Replace(fullSample, "name: one", `name: "a\n${b}"`, 1))
	f.Add("RUN bash <(curl a)\nCMD <(a)", "b:\n\tdiff <(go build .) a", fullSample)
	f.Add("RUN echo {1..9999999999}\nCMD {1..9999999999}", "\v:\n\tgo build", fullSample)
	f.Add("ENV A=a\n"+strings.Repeat("ENV A=$A$A\n", 64), "A = a\n"+strings.Repeat("A := $(A)$(A)\n", 64)+"b:\n\tgo build $(A)", fullSample)
	f.Add("RUN A=a; "+strings.Repeat("A=$A$A; ", 64), "A = "+strings.Repeat("$(A)", 4000)+"$(B)\nB = $(A)\nb:\n\tgo build $(B)", fullSample)
	f.Fuzz(func(t *testing.T, dockerfile, makefile, sample string) {
		dir, files := t.TempDir(), newProject()
		files["Dockerfile"], files["Makefile"], files[samplePath] = dockerfile, makefile, sample
		if err := writeAll(dir, files); err != nil {
			t.Fatal(err)
		}
		if _, err := scaffold.Init(t.Context(), scaffold.Options{Dir: dir, WriteOnly: true}); err != nil {
			return
		}
		if _, err := profile.Load(filepath.Join(dir, "settle.yaml"), nil); err != nil {
			t.Error(err)
		}
	})
}
