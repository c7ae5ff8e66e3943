package profile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/settle-harness/settle/harness/trace"
)

func TestProfile(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Profile")
}

const (
	header = "apiVersion: settle/v1\nkind: Profile\n"
	// minimal has four lines, and ends inside operator.
	minimal = header + "operator:\n  command: [./manager]\n"
)

// loadText loads a profile that lies beside the test manifests.
func loadText(text string, vars map[string]string) (*Profile, error) {
	dir := GinkgoT().TempDir()
	Expect(os.CopyFS(dir, os.DirFS("testdata"))).To(Succeed())
	Expect(os.WriteFile(filepath.Join(dir, "p.yaml"), []byte(text), 0o600)).To(Succeed())
	return Load(filepath.Join(dir, "p.yaml"), vars)
}

func mustLoad(text string, vars map[string]string) *Profile {
	GinkgoHelper()
	profile, err := loadText(text, vars)
	Expect(err).NotTo(HaveOccurred())
	return profile
}

func names(objects []Object) []string {
	var all []string
	for _, object := range objects {
		all = append(all, object.GetName())
	}
	return all
}

var _ = Describe("A full profile", func() {
	var profile *Profile
	BeforeEach(func() {
		var err error
		profile, err = Load("testdata/settle.yaml", nil)
		Expect(err).NotTo(HaveOccurred())
	})

	It("keeps arguments and variables as they are written", func() {
		Expect(profile.Operator.Command).To(Equal([]string{"${BUILD_DIR}/manager", "--workers", "010", "--metrics=127.0.0.1:${METRICS_PORT}"}))
		Expect(profile.Operator.Env).To(Equal(map[string]string{"DEBUG": "true", "RELEASE": "1.10", "GREETING": "grüß dich"}))
		Expect(profile.Operator.Copy).To(Equal(map[string]string{"manifests/old.yaml": filepath.Join(profile.Dir, "old.yaml")}))
		Expect(profile.Operator.Processes).To(ConsistOf(HaveField("Name", "sidecar")))
		Expect(profile.Operator.FixedPorts).To(BeFalse())
	})

	It("takes from a bundle only what each field is for", func() {
		Expect(names(profile.Setup.CRDs)).To(Equal([]string{"platforms.example.com", "gateways.gateway.networking.k8s.io"}))
		Expect(names(profile.Operator.Webhooks.Configurations)).To(Equal([]string{"defaults"}))
		Expect(profile.Operator.RBAC.Objects).To(HaveLen(2))
		Expect(profile.Operator.RBAC.ServiceAccount).To(Equal("system/manager"))
	})

	It("serves all versions of a stub from one CRD", func() {
		stub := profile.Setup.CRDs[1].DeepCopy()
		versions, _, _ := unstructured.NestedSlice(stub.Object, "spec", "versions")
		Expect(versions).To(HaveExactElements(HaveKeyWithValue("storage", true), HaveKeyWithValue("storage", false)))
		Expect(stub.GetAnnotations()).To(HaveKey("api-approved.kubernetes.io"))
	})

	It("completes each version from the current one", func() {
		old, current := profile.Operator.Versions["v1.0"], profile.Operator.Versions[Current]
		Expect(old.Command).To(Equal(current.Command))
		Expect(old.Env).To(Equal(map[string]string{"DEBUG": "true", "RELEASE": "1.0", "GREETING": "grüß dich"}))
		Expect(names(old.CRDs)).To(Equal(names(current.CRDs)))
		Expect(old.CRDs[0].GetLabels()).To(HaveKey("release"))
		Expect(current.CRDs[0].GetLabels()).To(BeEmpty())
	})

	It("resolves the components in the file's order", func() {
		web := profile.Components[0]
		Expect(web.Target).To(Equal(Target{"example.com/v1", "Platform", "apps", "main"}))
		Expect(web.Install).To(MatchJSON(`{"spec":{"web":{"enabled":true,"replicas":2,"since":"2026-01-02"}}}`))
		Expect(web.Uninstall).To(MatchJSON(`{"spec":{"web":null}}`))
		Expect(web.Ready.String()).To(Equal(`object.status.web == "${literal}"`))
		cache, _ := profile.Component("cache")
		Expect(cache.Target).To(Equal(Target{"example.com/v1", "Cache", "caches", "small"}))
	})

	It("tells where each component and object was written", func() {
		cache, _ := profile.Component("cache")
		Expect(cache.Origin).To(MatchRegexp(`^testdata/settle.yaml:\d+: components.cache$`))
		Expect(profile.Origin(cache.Manifest[0])).To(Equal("testdata/cache.yaml:1"))
		Expect(profile.Origin(profile.Setup.CRDs[1])).To(MatchRegexp(`^testdata/settle.yaml:\d+: setup.stubCRDs$`))
	})

	It("reads bounds and accepted findings", func() {
		Expect(profile.Bounds).To(Equal(trace.Bounds{SettleWithin: 2 * time.Minute, QuietFor: 10 * time.Second, MaxChanges: 9, MaxNoOpRate: 0.5}))
		Expect(profile.Accept).To(Equal([]trace.Accept{{
			Class: trace.Leak, Object: "ConfigMap/*", Field: "data.*", Reason: "kept on purpose", Expires: time.Date(2030, 1, 31, 0, 0, 0, 0, time.UTC),
		}}))
	})
})

var _ = Describe("Load", func() {
	It("reads a deployed operator", func() {
		deploy := mustLoad(header+"operator: {deploy: {manifests: bundle.yaml, metricsPort: 8080}}", nil).Operator.Deploy
		Expect(deploy).To(And(HaveField("Deployment", "system/manager"), HaveField("MetricsScheme", "http"), HaveField("Objects", HaveLen(5))))
	})

	It("follows anchors and merges, and skips empty documents", func() {
		profile := mustLoad("\uFEFF---\n---\n"+minimal+"components:\r\n  a: &a {manifest: cache.yaml, ready: 'true'}\r\n  b: {<<: *a, ready: 'false'}\n---\n", nil)
		Expect(profile.Components[1].Manifest).To(HaveLen(2))
		Expect(profile.Components[1].Ready.String()).To(Equal("false"))
	})

	It("keeps the saved status of a setup object only where no controller could write one", func() {
		profile := mustLoad(minimal+`setup: {objects: saved.yaml, stubCRDs: [{group: config.example.com, version: v1, kind: Ingress}]}
components: {a: {manifest: saved.yaml, userObjects: saved.yaml}}`, nil)
		withStatus := HaveField("Object", HaveKey("status"))
		Expect(profile.Setup.Objects).To(HaveExactElements(withStatus, Not(withStatus)))
		Expect(append(profile.Components[0].Manifest, profile.Components[0].UserObjects...)).To(HaveEach(Not(withStatus)))
		Expect(profile.Setup.Objects).To(HaveEach(HaveField("GetUID()", BeEmpty())))
	})

	It("reads booleans in a patch as kubectl does", func() {
		profile := mustLoad(minimal+"components: {a: {manifest: cache.yaml, unmanaged: {x: yes, z: 'no'}}}", nil)
		Expect(profile.Components[0].Unmanaged).To(MatchJSON(`{"x":true,"z":"no"}`))
	})

	It("keeps the default quiet window inside a short deadline", func() {
		Expect(mustLoad(minimal+"bounds: {settleWithin: 8s}", nil).Bounds.QuietFor).To(Equal(4 * time.Second))
	})

	It("prefers given variables to the environment", func() {
		GinkgoT().Setenv("FIRST", "environment")
		GinkgoT().Setenv("SECOND", "environment")
		GinkgoT().Setenv("METRICS_PORT", "1")
		profile := mustLoad(minimal+"  env:\n    A: ${FIRST} ${SECOND} ${METRICS_PORT} ${DB_PORT}\nbounds:\n  maxChanges: ${DB_PORT}", map[string]string{"FIRST": "given", "DB_PORT": "7"})
		Expect(profile.Operator.Env["A"]).To(Equal("given environment ${METRICS_PORT} 7"))
		Expect(profile.Bounds.MaxChanges).To(Equal(7))
	})

	DescribeTable("derives fixed ports", func(text string) {
		Expect(mustLoad(minimal+text, nil).Operator.FixedPorts).To(BeTrue())
	},
		Entry("from metrics", "  metrics: http://127.0.0.1:8080/metrics"),
		Entry("from the default webhook port", "  webhooks: {}"),
		Entry("from another process", "  processes: {b: {command: [b], health: 'http://localhost:81/'}}"),
	)

	DescribeTable("makes plurals", func(kind, want string) { Expect(plural(kind)).To(Equal(want)) },
		Entry(nil, "Ingress", "ingresses"), Entry(nil, "Policy", "policies"), Entry(nil, "Prometheus", "prometheuses"),
		Entry(nil, "SecurityContextConstraints", "securitycontextconstraints"),
	)

	DescribeTable("names the line, the field and the cause", func(text, want string) {
		_, err := loadText(minimal+text, nil)
		Expect(err).To(MatchError(ContainSubstring("p.yaml:" + want)))
	},
		Entry(nil, "  metric: x", `5: operator.metric: unknown field; did you mean "metrics"?`),
		Entry(nil, "  command: [x]", "5: operator.command: duplicate key, first set on line 4"),
		Entry(nil, "  build: go build", "5: operator.build: expected a list"),
		Entry(nil, "  build: [go, ~]", "5: operator.build[1]: the item is empty"),
		Entry(nil, "  build: [go, ${X}]", "5: invalid YAML: did not find expected ',' or ']'; inside [ ] or { }, put quotes"),
		Entry(nil, "  env:\n    A: !x", "6: operator.env.A: YAML reads !x as a tag"),
		Entry(nil, "  env:\n    A: *x", "6: invalid YAML: no such anchor"),
		Entry(nil, "  env:\n    A: ${SETTLE_TEST_UNSET}", "6: operator.env.A: the variable SETTLE_TEST_UNSET is not set"),
		Entry(nil, "  env: {NAMESPACES: a,b}", "5: operator.env: a key has no value"),
		Entry(nil, "components: {a: {install: {enabled:true}}}", "5: components.a.install: a key has no value"),
		Entry(nil, "  health:\u00a0x\n  metrics: x", "5: invalid YAML: could not find expected ':'; a colon is followed by a no-break space"),
		Entry(nil, "  env: {KUBECONFIG: x}", "5: operator.env.KUBECONFIG: cannot be set"),
		Entry(nil, "  versions: {v1: {env: {KUBERNETES_SERVICE_HOST: x}}}", "5: operator.versions.v1.env.KUBERNETES_SERVICE_HOST: cannot be set"),
		Entry(nil, "  versions: {current: {}}", `5: operator.versions.current: the name "current" is reserved`),
		Entry(nil, "  metrics: localhost:8080", "5: operator.metrics: expected an http or https URL"),
		Entry(nil, "  webhooks: {port: 70000}", `5: operator.webhooks.port: "70000" is neither a port`),
		Entry(nil, "  copy: {../x: old.yaml}", "5: operator.copy.../x: the key must be a relative path"),
		Entry(nil, "  rbac: {manifests: bundle.yaml, serviceAccount: manager}", "5: operator.rbac.serviceAccount: the manifests hold no ServiceAccount"),
		Entry(nil, "  deploy: {manifests: bundle.yaml}", "4: operator.command: cannot be combined with deploy"),
		Entry(nil, "  processes: {b: {}}", "5: operator.processes.b.command: missing"),
		Entry(nil, "setup:\n  crds: ${SCRATCH}/x", "6: setup.crds[0]: ${SCRATCH} is only known at run time"),
		Entry(nil, "setup: {crds: cache.yaml}", "5: setup.crds: found no CustomResourceDefinition"),
		Entry(nil, "setup: {crds: [bundle.yaml, old.yaml]}", "5: setup.crds: the CRD platforms.example.com is defined twice"),
		Entry(nil, "setup: {stubCRDs: [{group: a.b, kind: C}]}", "5: setup.stubCRDs[0].version: missing"),
		Entry(nil, "setup: {stubCRDs: [{group: a.b, version: v1, kind: C, scope: cluster}]}", `5: setup.stubCRDs[0].scope: unknown value "cluster"; did you mean "Cluster"?`),
		Entry(nil, "components: {'a, b': {manifest: cache.yaml}}", "5: components.a, b: a name has"),
		Entry(nil, "components: {a: {manifest: cache.yaml, ready: object.x ==}}", "5: components.a.ready: the CEL does not compile"),
		Entry(nil, "components: {a: {manifest: cache.yaml, ready: 1 + 1}}", "5: components.a.ready: the CEL yields int"),
		Entry(nil, "components: {a: {manifest: cache.yaml, requires: b}}", `5: components.a.requires[0]: unknown component "b"`),
		Entry(nil, "components:\n  a: {manifest: cache.yaml, requires: b}\n  b: {manifest: cache.yaml, requires: a}", "6: components.a.requires: a cycle: a requires b requires a"),
		Entry(nil, "components:\n  a: {manifest: cache.yaml, requires: b}\n  b: {manifest: cache.yaml, conflicts: a}", "6: components.a: can never be installed"),
		Entry(nil, "components: {a: {target: {apiVersion: v1, kind: K, name: x}, install: {a: 1}, uninstall: {a: 2}}}", "5: components.a.target: K x (v1) is not among setup.objects"),
		Entry(nil, "bounds: {quietFor: 10}", `5: bounds.quietFor: "10" is not a duration`),
		Entry(nil, "bounds: {quietFor: 2m}", "5: bounds.quietFor: must be shorter than settleWithin"),
		Entry(nil, "bounds: {maxChanges: 0}", "5: bounds.maxChanges: must be above zero"),
		Entry(nil, "accept: [{class: leek, object: x, reason: r}]", `5: accept[0].class: unknown class "leek"; did you mean "leak"?`),
		Entry(nil, "accept: [{class: leak, object: x, reason: r, expires: 01/02/2030}]", `5: accept[0].expires: "01/02/2030" is not a date`),
		Entry(nil, "---\nkind: Profile", "6: a second document"),
	)

	It("tells a missing file by its type", func() {
		_, err := loadText(minimal+"setup:\n  objects:\n    - cache.yaml\n    - gone.yaml", nil)
		Expect(err).To(MatchError(fs.ErrNotExist))
		mistake, _ := errors.AsType[*Error](err)
		Expect(mistake).To(And(HaveField("Line", 8), HaveField("Field", "setup.objects[1]")))
	})

	It("refuses what is beyond a limit", func() {
		bomb, crowd := "l0: &l0 [x, x]\n", "components:\n"
		for i := range MaxComponents + 1 {
			bomb += fmt.Sprintf("l%d: &l%[1]d [*l%d, *l%[2]d]\n", i+1, i)
			crowd += fmt.Sprintf("  c%d: {manifest: cache.yaml}\n", i)
		}
		for text, want := range map[string]string{
			bomb:                               "with aliases expanded",
			crowd:                              "limit of 64",
			"a: &a [*a]":                       "nested deeper",
			"#" + strings.Repeat("x", MaxSize): "larger than the limit",
			"components: {a: {manifest: cache.yaml, ready: " + strings.Repeat("true||", 1000) + "true}}": "exceeds limit",
		} {
			Expect(loadText(minimal+text, nil)).Error().To(MatchError(ContainSubstring(want)))
		}
	})
})

func FuzzParse(f *testing.F) {
	full, err := os.ReadFile("testdata/settle.yaml")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(full)
	f.Add([]byte(minimal + "components: {a: &a {install: {x: [1, *a]}}, b: {<<: [*a]}}"))
	f.Fuzz(func(t *testing.T, data []byte) {
		src, doc := parse("p.yaml", data, nil)
		if src.err() == nil && (doc.APIVersion != "settle/v1" || doc.Kind != "Profile") {
			t.Errorf("accepted %q of kind %q", doc.APIVersion, doc.Kind)
		}
	})
}
