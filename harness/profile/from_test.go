package profile

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"
)

const (
	shippedDeployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  template:
    metadata: {labels: {app: shop}}
    spec:
      serviceAccountName: shop
      volumes: [{name: settings, configMap: {name: settings}}]
      containers:
      - {name: kube-rbac-proxy}
      - name: shop
        command: [/shop, serve]
        args: [--level, info, --in=$(NS), "--price=$$(NS) ${5} $(UNSET)"]
        ports: [{name: hooks, containerPort: 9444}]
        resources: {limits: {cpu: 1500m}}
        volumeMounts: [{name: settings, mountPath: /etc/shop/}]
        envFrom: [{prefix: ALL_, configMapRef: {name: settings}}]
        env:
        - {name: NS, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
        - {name: CPUS, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
        - {name: SIZE, valueFrom: {configMapKeyRef: {name: settings, key: size}}}
        - {name: ABSENT, valueFrom: {secretKeyRef: {name: none, key: k}}}
        - {name: URL, value: "shop.$(NS)"}
        - {name: KUBECONFIG, value: /elsewhere}
`
	shippedRest = `---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {size: "3"}}
---
{apiVersion: v1, kind: Service, metadata: {name: hooks}, spec: {selector: {app: shop}, ports: [{port: 443, targetPort: hooks}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: other}, spec: {selector: {app: other}, ports: [{port: 443}]}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: shop}, subjects: [{kind: ServiceAccount, name: shop, namespace: shops}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: shop}
webhooks: [{name: own, clientConfig: {service: {name: hooks}}}, {name: foreign, clientConfig: {service: {name: other}}}]
`
	shippedCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: carts.example.com}, spec: {group: example.com, names: {kind: Cart}}}`
	shippedCSV = `apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata: {name: shop.v1}
spec:
  installModes: [{type: AllNamespaces, supported: true}]
  install:
    spec:
      permissions: [{serviceAccountName: shop, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}]
      deployments:
      - name: shop
        spec: {template: {metadata: {labels: {app: shop}}, spec: {serviceAccountName: shop, containers: [{name: manager, env: [
          {name: WATCH_NAMESPACE, valueFrom: {fieldRef: {fieldPath: "metadata.annotations['olm.targetNamespaces']"}}}]}]}}}
  webhookdefinitions:
  - {type: ValidatingAdmissionWebhook, generateName: v.example.com, deploymentName: shop, targetPort: 9444, webhookPath: /v}
  - {type: ConversionWebhook, generateName: c.example.com, deploymentName: shop, targetPort: 9444, conversionCRDs: [carts.example.com], admissionReviewVersions: [v1]}
`
)

var _ = Describe("operator.from", func() {
	loadFrom := func(lines string) (*Profile, error) {
		dir, tree := GinkgoT().TempDir(), fstest.MapFS{}
		for name, text := range map[string]string{
			"all.yaml": shippedDeployment + shippedRest + "---\n" + shippedCRD, "more.yaml": strings.Replace(shippedDeployment, "{name: shop}", "{name: ui}", 1),
			"bundle/manifests/shop.clusterserviceversion.yaml": shippedCSV, "bundle/manifests/crd.yaml": shippedCRD,
			"chart/Chart.yaml": "{apiVersion: v2, name: shop, version: 1.0.0}", "chart/values.yaml": "{a: own, b: own, c: own}", "chart/crds/crd.yaml": shippedCRD,
			"chart/templates/NOTES.txt": "Thank you.", "values.yaml": "{b: file, c: file}",
			"chart/templates/test.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: t, annotations: {helm.sh/hook: test}}}",
			"chart/templates/all.yaml": "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: {{ .Release.Name }}, labels: {a: b, a: b}}\n" +
				`spec: {template: {spec: {containers: [{name: m, args: [{{ .Values.a }}, {{ .Values.b }}, {{ required "set c" .Values.c }}, {{ .Release.Namespace }}]}]}}}`,
		} {
			tree[name] = &fstest.MapFile{Data: []byte(text)}
		}
		Expect(os.CopyFS(dir, tree)).To(Succeed())
		return Parse(filepath.Join(dir, "p.yaml"), []byte(minimal+lines), nil)
	}
	must := func(lines string) *Profile {
		GinkgoHelper()
		p, err := loadFrom(lines)
		Expect(err).NotTo(HaveOccurred())
		return p
	}

	It("takes the container's arguments and variables, as a kubelet resolves them", func() {
		operator := must("  from: {manifests: all.yaml}").Operator
		Expect(operator.Command).To(Equal([]string{"./manager", "serve", "--level", "info", "--in=shops", "--price=$$(NS) $${5} $$(UNSET)"}))
		Expect(operator.Env).To(Equal(map[string]string{"NS": "shops", "CPUS": "2", "SIZE": "3", "ALL_size": "3", "URL": "shop.shops"}))
		Expect(operator.Pod.Volumes).To(ConsistOf(HaveField("Path", "/etc/shop")))
		Expect(operator.RBAC.ServiceAccount).To(Equal("shops/shop"))
	})

	It("puts the profile's own over them, also for an older version", func() {
		operator := must("  from: {manifests: all.yaml}\n  args: [--level=debug, -v]\n  env: {NS: mine}\n  versions: {old: {command: [./old]}}").Operator
		Expect(operator.Env).To(HaveKeyWithValue("URL", "shop.mine"))
		Expect(operator.Versions["old"].Command).To(HaveExactElements("./old", "serve", "--level=debug", "--in=mine", HavePrefix("--price"), "-v"))
	})

	It("routes only the webhooks that lead to the container, and says what is left out", func() {
		operator := must("  from: {manifests: [all.yaml, more.yaml], deployment: shop}").Operator
		Expect(operator.Webhooks.Port).To(Equal("9444"))
		Expect(operator.Webhooks.Configurations).To(ConsistOf(HaveField("Object", HaveKeyWithValue("webhooks", ConsistOf(HaveKeyWithValue("name", "own"))))))
		Expect(operator.LeftOut).To(ConsistOf(ContainSubstring("Deployment ui"), HaveSuffix(": foreign")))
		Expect(names(operator.Pod.Objects)).To(ConsistOf("shop", "settings", "hooks", "other", "shop"))
	})

	It("runs without what it is told to ignore", func() {
		Expect(must("  from: {manifests: all.yaml, ignore: [rbac, webhooks]}").Operator).To(And(HaveField("RBAC", BeNil()), HaveField("Webhooks", BeNil()), HaveField("LeftOut", HaveLen(2))))
	})

	It("renders a chart", func() {
		p := must("  from: {manifests: chart, namespace: here, valuesFiles: values.yaml, values: {c: inline}}")
		Expect(p.Operator.Command).To(Equal([]string{"./manager", "own", "file", "inline", "here"}))
		Expect(names(p.Operator.Pod.Objects)).To(ConsistOf("shop"))
		Expect(names(p.Setup.CRDs)).To(ConsistOf("carts.example.com"))
	})

	It("installs a bundle as OLM does", func() {
		p := must("  from: {manifests: bundle, namespace: here}")
		Expect(p.Operator.Env).To(Equal(map[string]string{"WATCH_NAMESPACE": ""}))
		Expect(p.Operator.Webhooks).To(And(HaveField("Port", "9444"), HaveField("Configurations", ConsistOf(HaveField("GetKind()", "ValidatingWebhookConfiguration")))))
		Expect(ofKind(p.Operator.RBAC.Objects, "ClusterRole", "ClusterRoleBinding")).To(HaveLen(2))
		Expect(p.Setup.CRDs[0].Object["spec"]).To(HaveKeyWithValue("conversion", HaveKeyWithValue("strategy", "Webhook")))
	})

	DescribeTable("refuses", func(from, message string) {
		Expect(loadFrom("  from: " + from)).Error().To(MatchError(ContainSubstring(message)))
	},
		Entry("two Deployments", "{manifests: [all.yaml, more.yaml]}", "p.yaml:5: operator.from.deployment: missing; choose from shop, ui"),
		Entry("no Deployment", "{manifests: chart/crds}", "hold no Deployment"),
		Entry("an unknown container", "{manifests: all.yaml, container: shopp}", `did you mean "shop"`),
		Entry("values without a chart", "{manifests: all.yaml, values: {a: b}}", "none of its manifests is a Helm chart"),
		Entry("a chart that fails", "{manifests: chart, values: {c: null}}", "templates/all.yaml:4"),
		Entry("an unknown part", "{manifests: all.yaml, ignore: crds}", "unknown part"),
	)

	It("leaves any argument without a reference as it is", func() {
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			text := strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{"$a", "${b}", "{", "}", "$(c)", "-"})).Draw(t, "parts"), "")
			expanded, err := Expand(substitute(text, nil), nil)
			if err != nil || expanded != text || !slices.Equal(withArgs([]string{text}, nil), []string{text}) {
				t.Fatalf("%q became %q: %v", text, expanded, err)
			}
		})
	})
})
